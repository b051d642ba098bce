"""Learned solvers in a comparison, with a tiny one that a user might write."""

import json
import math
import shutil
from types import SimpleNamespace

import pytest

import bilevel
from benchmarks.planning import entrants
from benchmarks.reporting.chapters import slicing
from benchmarks.reporting.chapters.admission.findings import brief
from benchmarks.reporting.parts.findings import learned_against_baselines
from benchmarks.reporting.sections.learned import curves
from benchmarks.reporting.sections.learned.uses import Use
from benchmarks.statistics import payoff
from rl import jobs, models
from rl.training import VALIDATION
from tests.benchmarks.commands import CELL, page_of, rows, run, solver_file, words
from tests.benchmarks.scored import group, record

TINY = """\
import numpy as np
import bilevel
from rl import models
from rl.training import Learner
from solvers import Solver

def decide(problem, share):
    first = round(share * problem.subchannel_count)
    power_w = problem.file.total_power_w * 0.99 / problem.subchannel_count
    second = problem.subchannel_count - first
    return {"slice_of_subchannel": [0] * first + [1] * second,
            "slice_power_w": [first * power_w, second * power_w, 0]}

class Guessing(Learner):
    iterations = 5
    def __init__(self, problem): self.problem = problem
    def iterate(self, iteration, rng):
        self.share = rng.random()
        return {"share": self.share}
    def validate(self): return bilevel.referee(self.problem, decide(self.problem, self.share)).value
    def weights(self): return {"share": np.array([self.share])}
    state = weights
    def restore(self, state): self.share = state["share"][0]

class Tiny(Solver):
    name = "tiny"
    options = models.ModelOptions()
    def train(self, problem, training): return training.run(Guessing(problem))
    def prepare(self): self.share = models.load(self.options.model).weights["share"][0]
    def declines(self, problem): return "too wide" if problem.subchannel_count > 20 else None
    def solve(self, problem, run):
        if problem.subchannel_count != 20:
            run.details["model_differences"] = ["it has <fewer> sub-channels"]
        run.report(decide(problem, self.share))
"""

# Its one slice gives every sub-channel to one user. The other slice's response is invalid.
SLOPPY = """
count = problem.subchannel_count - 1
run.report({"slice_of_subchannel": [0] * count + [1], "slice_power_w": [0.2 * count, 0.2, 0],
            "user_of_subchannel": [0] * (count + 1), "subchannel_power_w": [0.12] * count + [0.8]})
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "tiny.py").write_text(TINY)
    for seed in (0, 1):
        jobs.train(str(folder / "tiny.py"), str(CELL), seed, folder / f"model-{seed}")
    return folder


@pytest.fixture(scope="module")
def compared(trained, tmp_path_factory):
    """The model's folder is deleted afterwards, and the report rebuilt without it."""
    folder = tmp_path_factory.mktemp("compared")
    shutil.copytree(trained / "model-0", folder / "m")
    lineup = [f"{trained / 'tiny.py'}:model=m", "equal", solver_file(folder / "sloppy.py", SLOPPY)]
    arguments = ["--problems", CELL, "paper-k10", "paper-k40", "--instances", 2, "--budget", 60]
    done = run("compare", *arguments, "--solvers", *lineup, "--out", "out", cwd=folder)
    assert done.returncode == 0, done.stderr
    shutil.rmtree(folder / "m")
    out = folder / "out"
    page = page_of(out)
    assert run("report", out).returncode == 0
    assert page_of(out) == page
    return SimpleNamespace(out=out, page=page, results=rows(out / "results.csv"))


def test_a_users_model_brings_its_cost_and_its_curves(compared, trained):
    model = json.loads((trained / "model-0" / "model.json").read_text())
    (row,) = rows(compared.out / "tables" / "learned-models.csv")
    assert (row["command"], float(row["training_seconds"])) == (
        model["command"],
        model["training_seconds"],
    )
    stored = models.read_record(trained / "model-0")
    validation, detailed = curves.figures([Use([stored], [])])
    drawn = [axes.lines[0].get_xydata().tolist() for axes in detailed.drawing.axes]
    assert drawn == [model["curves"]["share"]]
    assert validation.drawing.axes[0].lines[0].get_xydata().tolist() == model["curves"][VALIDATION]
    assert "Training curves of tiny:model=m" in compared.page


def test_seen_instances_and_model_differences_are_labelled(compared):
    seen = [
        row["instance"] for row in compared.results if row["trained_on_this_instance"] == "True"
    ]
    assert seen == ["cell-00"]
    for text in ("tiny:model=m ‡", "tiny:model=m §", "it has &lt;fewer&gt; sub-channels"):
        assert text in compared.page


def test_each_size_is_set_against_its_best_baseline(compared):
    table = rows(compared.out / "tables" / "learned-transfer.csv")
    assert [(row["size"][:2], row["layout"]) for row in table] == [
        ("20", "seen"),
        ("10", "not stated"),
        ("40", "no model fits"),
    ]
    totals = dict.fromkeys(["tiny:model=m", "equal", "sloppy"], 0)
    for row in compared.results:
        totals[row["solver"]] += float(row["value"]) if row["group"] == "paper-k10" else 0
    best = max(totals["equal"], totals["sloppy"])
    assert float(table[1]["margin"]) == pytest.approx(totals["tiny:model=m"] / best - 1)


def test_own_followers_are_measured_against_the_exact_ones(compared):
    (row,) = rows(compared.out / "tables" / "slicing-files-followers.csv")
    user = json.loads(CELL.read_text())["slices"][0]["users"][0]
    noise_w = 10 ** (-17.4 - 3) * 180e3
    gains = [10 ** (gain_db / 10) for gain_db in user["gain_db"][:19]]
    rate_mbps = sum(0.18 * math.log2(1 + 0.12 * gain / noise_w) for gain in gains)
    own = (rate_mbps / user["desired_rate_mbps"]) ** (0.12 / 0.2)
    decision = {"slice_of_subchannel": [0] * 19 + [1], "slice_power_w": [3.8, 0.2, 0]}
    exact = bilevel.referee(bilevel.load(CELL), decision).follower_values[0]
    assert float(row["slice_0"]) == pytest.approx(own / exact)
    assert (row["slice_2"], row["invalid"]) == ("", "1")


def test_a_retrained_model_is_another_solver(trained, tmp_path):
    def key(seed):
        shutil.copytree(trained / f"model-{seed}", tmp_path / "m", dirs_exist_ok=True)
        return entrants.inspect(f"{trained / 'tiny.py'}:model={tmp_path / 'm'}").key

    assert key(0) != key(1)
    assert key(0) == key(0)


def test_a_damaged_model_exits_2_before_anything_is_written(trained, tmp_path):
    shutil.copytree(trained / "model-0", tmp_path / "m")
    (tmp_path / "m" / "weights.safetensors").write_bytes(b"torn")
    done = run("compare", "--solvers", f"{trained / 'tiny.py'}:model=m", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("error: m/weights.safetensors: damaged")
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def learner(*reports, seconds=0.01):
    return record(*reports, seconds=seconds, details={"training_seconds": 90})


def payoffs(**solvers):
    (learned,) = [each for each in group(**solvers).standings if each.learned]
    return [payoff.payoff(learned, point) for point in payoff.points(learned)]


def test_break_even_is_against_the_fastest_baseline_of_the_same_quality():
    anytime = record((0.001, 5), (0.09, 8), (0.9, 10))
    poor, slow = record(7, seconds=1e-4), record((0.5, 20), seconds=0.5)
    (found,) = payoffs(learned=[learner(8)], anytime=[anytime], poor=[poor], slow=[slow])
    assert found == ("anytime", pytest.approx(0.1), pytest.approx(90 / (0.1 - 0.01), abs=1))


def test_training_never_pays_off_against_a_rule_that_is_as_good():
    assert payoffs(learned=[learner(8)], rule=[record(8, seconds=1e-4)]) == [
        ("rule", 1e-4, math.inf)
    ]


def test_running_a_little_less_far_past_the_budget_saves_nothing():
    (found,) = payoffs(learned=[learner(8, seconds=1.01)], search=[record((0.9, 8), seconds=1.02)])
    assert found.instances == math.inf


def test_a_quality_that_no_baseline_reaches_saves_at_least_the_budget():
    first, final = payoffs(learned=[learner((0.1, 9), (0.9, 10), seconds=1)], search=[8])
    assert first == (None, 1, 100)
    assert final[:2] == (None, 1)
    assert math.isnan(final.instances)


def test_the_finding_says_when_a_baseline_beats_a_learned_solver():
    def finding(learned):
        scored = group(learned=learned, good=[10] * 8, poor=[5] * 8)
        return words(learned_against_baselines(scored.standings))

    assert "learned is beaten by good by 2.00 (2.00 to 2.00), or 25.0%" in finding([8] * 8)
    assert "beats every solver that does not learn, good by 1.00" in finding([11] * 8)
    assert "0.500 ahead of good, which may be chance" in finding([5, 16] * 4)
    assert finding([None] * 8).startswith("learned has no answer.")
    assert finding([None, 11] * 4).startswith("learned, with no answer in 4 of 8 trials, is")


def test_matd3s_claim_stands_beside_the_papers_on_its_preset_only():
    scored = group(matd3=[41, 43], fixed=[45, 47])
    scored.standings[1].claims[:] = 49, 51
    assert not slicing.paper_claim(scored)
    scored.name = "paper"
    text = slicing.paper_claim(scored)
    assert all(part in text for part in ("47.97", "claims 50.00 and earns 42.00", "earns 46.00"))


def test_a_learned_winner_is_said_to_rest_on_one_model():
    text = words(brief(group(learned=[11] * 8, fifo=[10] * 8)))
    assert "learned is best" in text
    assert "The results of learned are from a single model" in text
