"""Which solvers run on which instances, and which instances are averaged together."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest

import bilevel
from benchmarks.planning import planner
from benchmarks.planning.suites import DEFAULT_SUITES, GENERAL_SOLVERS, SUITES
from solvers import registry
from tests.benchmarks.commands import ADMISSION, CELL, policy_file, solver_file

SCENARIOS = ("scenario-1", "scenario-2", "cell")


def plan(solvers, suites=DEFAULT_SUITES, problems=None, instances=2):
    texts = [problems and list(map(str, problems)), solvers and list(map(str, solvers))]
    return planner.plan(planner.Request(suites, texts[0], instances, texts[1], [0], 1.0))[0]


def trials(*arguments, **options):
    """How many there are of each suite, group and solver."""
    planned = plan(*arguments, **options).trials()
    return Counter((t.instance.suite, t.instance.group, t.entrant.label) for t in planned)


def test_by_default_hindsight_runs_on_the_first_ten_traces():
    made = plan(None, ["admission"], instances=12)
    assert [len(instance.solvers) for instance in made.instances] == ([9] * 10 + [8] * 2) * 3
    assert "hindsight" not in made.instances[-1].solvers
    assert set(trials(["hindsight"], instances=12).values()) == {12}


def test_a_kind_with_no_solvers_of_its_own_gets_the_general_ones():
    example = Path(__file__).parents[2] / "examples" / "pricing.py"
    assert trials(None, problems=[example]) == {
        ("custom", "pricing.py", name): 2 for name in GENERAL_SOLVERS
    }


@pytest.mark.parametrize("suite", SUITES)
def test_every_default_solver_takes_its_suite(suite):
    request = planner.Request([suite], None, 1, None, [0], 1.0)
    made, problems = planner.plan(request)
    assert all(each.entrant.form(problems[each.instance.key]) for each in made.trials())


def test_an_installed_solver_is_a_users_and_an_edit_outdates_it(tmp_path, monkeypatch):
    (info := tmp_path / "plug-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plug\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[slicebench.solvers]\nplugged = plugged:Mine\n")
    source = solver_file(tmp_path / "plugged.py")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "plug_ins", registry.plug_ins.__wrapped__)
    (before,) = plan(["plugged"], ["slicing"]).entrants
    source.write_text(source.read_text() + "# edited\n")
    (after,) = plan(["plugged"], ["slicing"]).entrants
    assert (before.label, before.built_in, before.key != after.key) == ("plugged", False, True)
    assert "plugged" not in sys.modules


def test_in_the_default_suites_a_named_solver_keeps_to_its_own(tmp_path):
    assert trials(["equal", "fifo", policy_file(tmp_path / "mine.py")]) == {
        ("slicing", "paper", "equal"): 2,
        **{("admission", name, label): 2 for name in SCENARIOS for label in ("fifo", "mine")},
    }
    assert trials(["equal"]) == {("slicing", "paper", "equal"): 2}


def test_a_solver_that_takes_no_suite_is_still_tried_so_that_it_can_say_why():
    assert trials(["equal"], ["admission"])["admission", "cell", "equal"] == 2


def test_a_policy_on_a_slicing_file_is_ranked_in_the_admission_suite():
    assert trials(["equal", "fifo"], problems=[CELL], instances=3) == {
        ("slicing", "files", "equal"): 1,
        ("admission", "cell-00", "fifo"): 3,
    }


def test_a_preset_gives_one_trace_of_each_derived_scenario():
    made = plan(["fifo", "peak"], ["slicing"], instances=3)
    assert [(i.suite, i.group, i.name, i.solvers) for i in made.instances] == [
        ("admission", "paper", f"paper-s0-00{index}-s0-00{index}", ("fifo", "peak"))
        for index in range(3)
    ]


def test_files_of_different_sizes_are_not_averaged_together(tmp_path):
    for index, source in enumerate(["paper-k10", "paper", CELL]):
        (tmp_path / f"{index}.json").write_text(json.dumps(bilevel.load(source).document()))
    assert trials(["equal"], problems=[tmp_path]) == {
        ("slicing", "files, 10 sub-channels, 3 slices, 9 users", "equal"): 1,
        ("slicing", "files, 20 sub-channels, 3 slices, 9 users", "equal"): 2,
    }


def test_a_folder_may_hold_other_json_and_linear_problems_are_not_averaged(tmp_path, capsys):
    for name in ("moore-bard-1990", "wen-yang-1990"):
        (tmp_path / f"{name}.json").write_text(json.dumps(bilevel.load(name).document()))
    (tmp_path / "expected.json").write_text('{"moore-bard-1990": -22}')
    assert list(trials(["random"], problems=[tmp_path]).values()) == [1, 1]
    assert "expected.json is left out" in capsys.readouterr().err


def test_scenarios_that_share_a_name_are_not_averaged_together(tmp_path):
    document = bilevel.load("scenario-1").document() | {"capacity": 12}
    (other := tmp_path / "other.json").write_text(json.dumps(document))
    groups = {group for _, group, _ in trials(["fifo"], problems=["scenario-1", other])}
    assert groups == {"scenario-1, scenario-1", f"scenario-1, {other}"}


def test_an_edited_training_trace_outdates_the_results(tmp_path):
    lines = (ADMISSION / "scenario-1.csv").read_text().splitlines(keepends=True)
    document = bilevel.load("scenario-1").document() | {"traces": {"train": ["train.csv"]}}
    (problem := tmp_path / "link.json").write_text(json.dumps(document))
    keys = []
    for count in (2, 3, 2):
        (tmp_path / "train.csv").write_text("".join(lines[:count]))
        keys.append(plan(["trunk"], problems=[problem]).instances[0].key)
    assert keys[0] == keys[2] != keys[1]
