"""Study files and their sweeps."""

import json

import numpy as np
import pytest

import bilevel
from benchmarks.studies import file, parameters
from tests.benchmarks.commands import ADMISSION, CELL, page_of, rows, run, solver_file

STUDY = """\
problems = ["paper"]
solvers = ["equal", { name = "mine.py", options = { share = 0.9 } }, "silent.py"]
instances = 2
budget = 30

[[sweep]]
parameter = "total_power_w"
values = [6, 12.0]

[[sweep]]
solver = "mine.py"
parameter = "share"
values = [0.5, 1]
"""
FIXED = """\
problems = "umi"
solvers = "equal"
instances = 1
budget = 30
sweep = { parameter = "follower_objective", values = ["paper", "max-min"] }

[set]
subchannels = 4
max_spectral_efficiency = "none"
"slices[0].price" = 4
slices = [{ name = "v", users = 2, price = 1, min_rate_mbps = 1, max_desired_rate_mbps = 2 }]
"""
OPTIONS = "class Own(Options):\n    share: float = 1\noptions = Own()"
SPENDS = """
answer = even(problem)
run.report(answer | {"slice_power_w": [p * self.options.share for p in answer["slice_power_w"]]})
"""


def test_sweeps_are_paired_and_show_every_metric(tmp_path):
    solver_file(tmp_path / "mine.py", SPENDS, members=OPTIONS)
    solver_file(tmp_path / "silent.py", "pass")
    (study := tmp_path / "study.toml").write_text(STUDY, "utf-8-sig", newline="\r\n")
    done = run("compare", study, "--out", out := tmp_path / "out")
    assert done.returncode == 0, done.stderr

    def values(group, solver):
        own = (r for r in rows(out / "results.csv") if (r["group"], r["solver"]) == (group, solver))
        return [float(row["value"]) for row in own]

    # The paper's own power leaves its cells as they are, and half of it is half the share.
    assert values("paper, total_power_w=12.0", "equal") == values("paper", "equal")
    assert values("paper, total_power_w=6", "equal") < values("paper", "equal")
    power, share = (
        {(row["at"], row["solver"]): row for row in rows(out / "tables" / f"sweep{n}.csv")}
        for n in (1, 2)
    )
    assert float(share["0.5", "mine"]["value"]) == pytest.approx(
        np.mean(values("paper", "mine:share=0.5"))
    )
    assert float(power["6", "equal"]["power_used_w"]) == pytest.approx(6)
    assert (power["6", "silent"]["failures"], power["6", "silent"]["covered_users"]) == ("2", "0.0")
    metrics = ["value", "covered_users", "total_rate_mbps", "jain_index", "power_used_w"]
    for metric in [*metrics, "fifth_percentile_rate_mbps", "seconds"]:
        assert (out / "figures" / f"sweep1-{metric}.pdf").exists()
    assert "paper against share of mine" in page_of(out)


def test_the_command_line_overrides_a_study_and_budgets_are_swept(tmp_path):
    (study := tmp_path / "study.toml").write_text(
        "instances = 9\nproblems = ['paper', 'scenario-1']\n"
        "sweep = [{parameter = 'budget', values = [20, 30]}, {parameter = 'load', values = [1, 3]}]"
    )
    out = tmp_path / "out"
    done = run("compare", "--out", out, "--instances", 1, "--solvers", "equal", "fifo", study)
    assert done.returncode == 0, done.stderr
    results = rows(out / "results.csv")
    budgets = [
        r["budget_seconds"] for r in results if (r["solver"], r["status"]) == ("equal", "ok")
    ]
    assert budgets == ["20.0", "30.0"]
    assert page_of(out).count("Policies have no budget, so") == 2  # One link derives from paper.
    light, heavy = (r for r in results if "load" in r["group"] and r["solver"] == "fifo")
    assert float(light["acceptance"]) > float(heavy["acceptance"])
    metrics = ["income", "penalty", "utilisation", "seconds_per_decision", "acceptance"]
    for metric in [*metrics, "acceptance_static", "acceptance_elastic", "acceptance_scale"]:
        assert (out / "figures" / f"sweep4-{metric}.pdf").exists()


def test_too_many_trials_are_refused_before_any_is_listed(tmp_path):
    options = "--problems", "paper", "--solvers", "equal", "--instances", 51, "--seeds", 100_000
    done = run("compare", *options, "--out", tmp_path / "out")
    assert (done.returncode, "at most 5,000,000 trials" in done.stderr) == (2, True)


def test_a_smaller_cell_is_part_of_a_larger_one():
    def cell(parameter, value):
        return parameters.varied(bilevel.load("paper"), {parameter: value}, "", 0, 0, "test")

    few, many = cell("users", 9), cell("users", 18)
    assert (list(few.users_per_slice), list(many.users_per_slice)) == ([2, 3, 4], [4, 6, 8])
    assert many.file.slices[2].users[:4] == few.file.slices[2].users
    wide = cell("subchannels", 50)
    assert wide.subchannel_count == 50
    assert np.array_equal(wide.cell.snr_per_w[:, :20], few.cell.snr_per_w)
    drawn = bilevel.catalog.generator(wide)(0, 1, "train")
    assert (drawn.subchannel_count, list(drawn.users_per_slice)) == (50, [2, 3, 4])


@pytest.mark.parametrize("source", ["paper", "uma"])
def test_one_slice_grows_and_the_others_stay(source):
    def cell(changes):
        return parameters.varied(bilevel.load(source), changes, "", 0, 0, "test")

    assert "slices[1].users" in parameters.names(bilevel.load(source))
    few, many = cell({"slices[1].users": 1}), cell({"slices[1].users": 20})
    assert list(many.users_per_slice) == [2, 20, 4]
    assert many.file.slices[::2] == few.file.slices[::2]
    assert many.file.slices[1].users[:1] == few.file.slices[1].users
    assert list(bilevel.catalog.generator(many)(0, 1, "train").users_per_slice) == [2, 20, 4]
    assert list(cell({"slices[1].users": 1, "users": 18}).users_per_slice) == [4, 1, 8]
    with pytest.raises(bilevel.InputError, match=r"slices\[1\]\.users"):
        cell({"slices[1].users": 0})


def test_a_parameter_of_a_generator_redraws_the_same_cell():
    cell = bilevel.instances("uma", 2, 5)[1]
    assert "carrier_power_dbm" in parameters.names(cell)
    weaker = parameters.varied(cell, {"carrier_power_dbm": 39}, "", 5, 1, "test")
    assert weaker.file.total_power_w == pytest.approx(cell.file.total_power_w / 10)
    assert weaker.file.slices[0].users[0].gain_db == cell.file.slices[0].users[0].gain_db


def test_a_path_sets_one_entry_or_all():
    def prices(parameter):
        changed = parameters.varied(bilevel.load(CELL), {parameter: 7}, "")
        return [each.price for each in changed.file.slices]

    assert prices("slices.price") == [7, 7, 7]
    assert prices("slices[1].price") == [0.5, 7, 0.2]


def test_fixed_values_hold_at_every_point_of_a_sweep_over_text(tmp_path):
    (study := tmp_path / "study.toml").write_text(FIXED)
    done = run("compare", study, "--out", out := tmp_path / "out")
    assert done.returncode == 0, done.stderr
    cells = [json.loads(line)["document"] for line in (out / "instances.jsonl").open()]
    assert [cell.get("follower_objective") for cell in cells] == [None, "max-min"]
    for cell in cells:
        assert [(s["name"], len(s["users"]), s["price"]) for s in cell["slices"]] == [("v", 2, 4)]
        assert len(cell["slices"][0]["users"][0]["gain_db"]) == 4
        assert cell.get("max_spectral_efficiency") is None
    page = page_of(out)
    assert "At follower_objective=max-min, only equal" in page
    assert "subchannels = 4" in page


def test_load_is_the_offered_share_of_the_capacity():
    problem = bilevel.load("scenario-1")  # It offers 2 + 5 + 5 on a link of 10.
    classes = parameters.varied(problem, {"load": 0.6}, "").scenario.classes
    assert [each.arrival_rate for each in classes] == pytest.approx([0.5] * 3)
    assert "load" not in parameters.names(problem.with_trace(ADMISSION / "scenario-1.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found none"),
        ("instnces = 3", "did you mean 'instances'"),
        ("format = 2\nnew = 1", "this file has format 2"),
        ("suite = ['slicng']", "did you mean 'slicing'"),
        ("solvers = ['serch']", "did you mean 'search'"),
        ("budget = nan", "budget: expected a finite number"),
        ("[set]\nbudget = 2", "move it above the first table"),
        ("seeds = ", "line 1|end of document"),
        ("[[sweep]]\nparameter = 'users'\nvalue = [3]", "did you mean 'values'"),
        ("[[sweep]]\nparameter = 'users'\nvalues = [3, 3]", "each value once"),
        ("[[sweep]]\nparameter = 'budget'\nvalues = [0]", "positive seconds"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, text, message):
    (study := tmp_path / "study.toml").write_text(text)
    with pytest.raises(bilevel.InputError, match=rf"study\.toml: .*({message})"):
        file.read(study)


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("parameter = 'total_power', values = [1]", "did you mean 'total_power_w'"),
        ("parameter = 'total_power_w', values = [1, -1]", "total_power_w=-1"),
        ("parameter = 'power', values = [1]", "did you mean 'total_power_w'"),
        ("parameter = 'users', values = [2]", "from 3 to 144"),
        ("parameter = 'x', solver = 'equal', values = [2]", "unknown option 'x'"),
    ],
)
def test_a_bad_sweep_writes_nothing(tmp_path, sweep, message):
    (study := tmp_path / "study.toml").write_text(f"sweep = [{{{sweep}}}]")
    options = "--problems", "paper", "--solvers", "equal", "--instances", 1
    done = run("compare", study, *options, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "study.toml: sweep[0]" in done.stderr
    assert message in done.stderr
    assert not (tmp_path / "out").exists()
