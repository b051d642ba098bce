"""`benchmarks.paper`: its verdicts, a tiny run that is resumed, and redrawing from data."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bilevel
import solvers
from benchmarks.paper import admission_claims, claims, schedules, slicing_claims, storage
from benchmarks.paper.schedules import FULL, matd3, ppo
from rl.slicing.td3.settings import Dctd3Settings, Matd3Settings
from solvers import registry
from tests.benchmarks import commands

COMMITTED = Path(__file__).parents[2] / "reports" / "paper"
TINY = """
import sys
from benchmarks import cli, paper
cli.use_one_thread()
import matplotlib.figure, torch
from benchmarks.paper import document, schedules
from benchmarks.reporting import formats
from rl import curves
from rl.slicing.td3 import dctd3, matd3, settings

schedules.SHORTENED = schedules.SHORTENED.model_copy(update={
    "runs": 2, "leader_episodes": 2, "follower_episodes": 2, "cells": 1, "nblea_evaluations": 3000,
    "search_evaluations": 50, "ppo_runs": 2, "ppo_iterations": 1, "traces": 1,
})
settings.Dctd3Settings.changes["paper"]["warm_up_episodes"] = 1
settings.Matd3Settings.changes["paper"]["warm_up_episodes"] = 1
dctd3._VALIDATION_INSTANCES = matd3._VALIDATION_INSTANCES = 2
curves.draw = lambda _: matplotlib.figure.Figure((1, 1))
formats.paper.render = lambda *_: b""
formats.drawings.files = lambda name, figure: {f"{name}.svg": figure.get_suptitle().encode()}
sys.exit(paper.main(sys.argv[1:]))
"""


def tiny(*arguments):
    command = [sys.executable, "-c", TINY, "--jobs", "2", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=900)


def series(*values):
    return pd.Series(values, dtype=float)


@pytest.mark.parametrize(
    ("orderings", "verdict"),
    [
        ([(series(5, 6, 7, 5, 6, 7), 4)], "held"),
        ([(8, series(5, 6, 7, 5, 6, 7))], "held"),
        ([(series(5, 6, 7, 5, 6, 7), 8)], "did not hold"),
        ([(series(5, 6, 7, 5, 6, 7), 6)], "not enough data"),
        ([(series(*range(6)), series(*range(6)))], "did not hold"),
        ([(series(5, 6, 7, 5, 6), 9)], "not enough data"),
        ([(series(5, 6, 7, 5, 6), 0)], "not enough data"),
        ([(series(*range(8)), series(*range(8)) - 0.01)], "held"),
        ([(series(5, 6, 7, 5, 6, 7), limit) for limit in (4, 6)], "not enough data"),
        ([(series(5, 6, 7, 5, 6, 7), limit) for limit in (4, 6, 8)], "did not hold"),
    ],
)
def test_a_claim_holds_only_if_the_data_show_every_part(orderings, verdict):
    assert claims.judge(orderings) == verdict


def test_the_last_tenths_of_a_curve():
    curve = pd.DataFrame([range(1, 21)])
    assert claims.last_part(curve)[0] == 19.5
    assert claims.last_change(curve)[0] == pytest.approx(19.5 / 17.5 - 1)


def test_the_full_schedule_trains_with_the_papers_settings():
    def options(course):
        return registry.create(course.solver)[0].options

    assert options(FULL.followers()).model_dump() == Dctd3Settings(config="paper").model_dump()
    leaders = [options(course) for course in FULL.leaders()]
    assert [each.learning_rate for each in leaders] == [1e-3, 1e-4, 1e-5, 1e-4]
    assert leaders[1].model_dump() == (
        Matd3Settings(config="paper", followers=FULL.followers().folder).model_dump()
    )
    assert {(each.episodes, course.runs) for each in leaders for course in FULL.leaders()} == {
        (2500, 10)
    }
    assert {options(course).iterations for course in FULL.policies()} == {200}


def test_the_own_layout_keeps_its_users_and_redraws_their_shadowing():
    cells = [each.cell for each in bilevel.instances(schedules.OWN_LAYOUT, 50, seed=3)]
    assert len({tuple(cell.desired_rate_mbps) for cell in cells}) == 1
    gains_db = 10 * np.log10([cell.snr_per_w for cell in cells])
    np.testing.assert_allclose(gains_db.std(axis=(0, 2)), 3, atol=0.3)


def test_a_run_is_labelled_refereed_and_resumed(tmp_path):
    done = tiny("--out", out := tmp_path / "a, b", "--seed", 7)
    assert done.returncode == 0, done.stderr
    assert "2 of 2,500 leader episodes" in done.stdout
    assert "not enough data  Fig. 5: NBLEA beats MATD3" in done.stdout
    passed_on = [*out.glob("figures/*.svg"), *out.glob("tables/*.tex")]
    assert ["Shortened run" in path.read_text() for path in passed_on] == [True] * (6 + 7)
    assert all("shortened" in path.read_text() for path in out.rglob("*.csv"))
    assert str(tmp_path) not in (out / "data.json").read_text()

    _, data = storage.Folder(out).load()
    cell = bilevel.instances("paper-layout", 2, seed=7)[1]
    (model := tmp_path / "model").symlink_to(out / "models/matd3-0.0001/s8")
    verdict = bilevel.referee(cell, solvers.solve(cell, f"matd3:model={model}").solution)
    assert data.by_run(matd3(), "value")[1] == verdict.value
    assert data.by_run(matd3(), "claimed_value")[1] == verdict.claimed_value

    kept = (model / "model.json").stat().st_mtime_ns
    shutil.rmtree(out / "models/maddpg")
    lines = (out / storage.TRIALS).read_bytes()
    (out / storage.TRIALS).write_bytes(lines[:-20])
    again = tiny("--out", out, "--seed", 7)
    assert again.returncode == 0, again.stderr
    assert (model / "model.json").stat().st_mtime_ns == kept
    resumed = storage.Folder(out).load()[1]
    assert [each.value for each in resumed.trials] == [each.value for each in data.trials]

    for other in (["--seed", 8], ["--seed", 7, "--full"]):
        refused = commands.run("paper", "--out", out, *other)
        assert refused.returncode == 2
        assert "another schedule or seed" in refused.stderr


def test_the_committed_tables_are_what_their_data_give(tmp_path):
    done = commands.run_afresh("paper", "--redraw", COMMITTED, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "hortened" not in commands.page_of(tmp_path)
    for table in sorted(COMMITTED.glob("tables/*.csv")):
        pd.testing.assert_frame_equal(
            *(pd.read_csv(f / "tables" / table.name) for f in (COMMITTED, tmp_path))
        )
    names = [{path.name for path in folder.glob("figures/*")} for folder in (COMMITTED, tmp_path)]
    assert names[0] == names[1] != set()

    trials = json.loads((COMMITTED / "data.json").read_text())["trials"]
    own = [t for t in trials if (t["label"], t["problem"]) == (matd3(), "paper-layout")]
    runs = np.array([trial["value"] for trial in own]).reshape(10, -1).mean(axis=1)
    rows = csv.DictReader((tmp_path / "tables/yu-table-2.csv").read_text().splitlines())
    row = next(each for each in rows if each["figure"].startswith("refereed"))
    ours = [float(row[key]) for key in ("best", "mean", "variance")]
    assert ours == pytest.approx([runs.max(), runs.mean(), runs.var(ddof=1)])


@pytest.mark.parametrize(("factor", "verdict"), [(10, "held"), (0.1, "did not hold")])
def test_verdicts_follow_the_data(factor, verdict):
    manifest, data = storage.Folder(COMMITTED).load()
    trials = [
        each.model_copy(update={"value": each.value * factor})
        if each.label in (matd3(), ppo(0.9))
        else each
        for each in data.trials
    ]
    changed = type(data)(**dict(data) | {"trials": trials})
    judged = [*slicing_claims.all_of(changed), *admission_claims.all_of(changed, manifest.schedule)]
    verdicts = {claim.text: claim.verdict for claim in judged}
    assert verdicts["it is accurate, which we read as earning within 5% of search"] == verdict
    assert verdicts["MATD3 beats MADDPG in refereed value"] == verdict
    assert verdicts["NBLEA beats MATD3 in refereed value"] not in (verdict, "not enough data")
    assert verdicts["PPO earns more than FIFO in scenario-1"] == verdict
    assert verdicts["γ = 0.9 earns most in scenario-1"] == verdict


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("data.json", lambda data: data["trials"].pop(), "trials: expected 10 in run 5 of mdp"),
        ("data.json", lambda data: data["trained"][3]["curves"].clear(), "with the curves"),
        ("data.json", lambda data: data["trials"][0].update(value="1"), "trials[0].value"),
        ("data.json", lambda data: data.update(format=2), "has format 2"),
        ("manifest.json", lambda data: data["schedule"].update(gammas=[0.3]), "gammas: expected"),
        ("manifest.json", lambda data: data.update(kind="comparison"), "expected the manifest"),
    ],
)
def test_damaged_data_is_named(name, damage, message, tmp_path):
    for each in ("data.json", "manifest.json"):
        document = json.loads((COMMITTED / each).read_text())
        if each == name:
            damage(document)
        (tmp_path / each).write_text(json.dumps(document))
    done = commands.run("paper", "--redraw", tmp_path)
    assert done.returncode == 2
    assert f"{name}: " in done.stderr
    assert message in done.stderr


def test_a_users_files_are_not_overwritten(tmp_path):
    (tmp_path / "data.json").write_text("mine")
    assert commands.run("paper", "--out", tmp_path).returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
