"""Studies that train their learned solvers."""

import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import bilevel
from benchmarks.planning import planner
from benchmarks.studies import file, points, trainer
from rl import models
from tests.benchmarks.commands import ADMISSION, CELL, Command, page_of, rows, run, solver_file

# Its model is the share of the power to spend, which its seed decides. It notes what it sees.
LEARNS = """
from rl import models
options = models.ModelOptions()

def train(self, problem, training):
    from rl.slicing.instances import training_instance, validation_instances
    cells = [problem, training_instance(problem, training.seed, 7)]
    cells += validation_instances(problem, 2)
    with open("trainings.txt", "a") as notes:
        print(*(f"{{cell.name}}@{{cell.file.total_power_w:g}}" for cell in cells), file=notes)
    {fault}
    return {{"share": __import__("numpy").random.uniform(0.5, 1)}}

def prepare(self):
    self.share = float(self.models.load(self.options.model).weights["share"])
"""
SPENDS = """
answer = even(problem)
run.report(answer | {"slice_power_w": [p * self.share for p in answer["slice_power_w"]]})
"""
STUDY = """\
problems = "paper"
solvers = ["mine.py", "equal"]
instances = 2
budget = 30
train = { seconds = 5, seeds = 2 }
sweep = { parameter = "total_power_w", values = [6, 9] }
"""


def learner_file(path, fault="pass"):
    return solver_file(path, SPENDS, members=LEARNS.format(fault=fault))


def compare(folder, *arguments, code=0):
    done = run("compare", "study.toml", "--out", "out", *arguments, cwd=folder)
    assert done.returncode == code, done.stderr
    return SimpleNamespace(
        said=done.stderr,
        results=rows(folder / "out" / "results.csv"),
        trainings=(folder / "trainings.txt").read_text().splitlines(),
    )


def planned(folder, text):
    (folder / "study.toml").write_text(text)
    study = file.read(folder / "study.toml")
    given = study.options()
    request = planner.Request([], given["problems"], 2, given["solvers"], [0], 1.0)
    return points.plan(request, study)


def test_each_point_and_seed_has_a_model_that_is_reused_until_the_solver_changes(tmp_path):
    learner_file(tmp_path / "mine.py")
    (tmp_path / "study.toml").write_text(STUDY)
    first = compare(tmp_path, "--jobs", 2)
    assert sorted(first.trainings) == sorted(
        f"paper-train-s0-000@{w} paper-train-s{seed}-007@{w} "
        f"paper-validation-s0-000@{w} paper-validation-s0-001@{w}"
        for w in (6, 9)
        for seed in (0, 1)
    )
    own = [row for row in first.results if row["solver"] == "mine"]
    assert [row["training_seed"] for row in own] == ["0", "1"] * 4
    assert own[0]["power_used_w"] != own[1]["power_used_w"]
    used = rows(tmp_path / "out" / "tables" / "learned-models.csv")
    assert [(row["models"], row["given_seconds"]) for row in used] == [("2", "5.0")] * 2
    page = page_of(tmp_path / "out")
    assert "mine cover 2 training seeds" in page
    assert "where it was given 5 s" in page
    assert "single model" not in page

    added = compare(tmp_path, "--solvers", "mine.py", "equal", "demand")
    assert "0 of 4 models to train" in added.said
    assert "4 of 16 trials to run" in added.said
    learner_file(tmp_path / "mine.py", "'edited'")
    assert len(compare(tmp_path).trainings) == 8


def test_a_failed_training_becomes_rows_and_is_not_tried_again(tmp_path):
    faults = "ctypes.string_at(0) if training.seed == 1 else 1 / (training.seed - 2)"
    learner_file(tmp_path / "mine.py", faults)
    (tmp_path / "study.toml").write_text(
        "problems = 'paper'\nsolvers = 'mine.py'\ninstances = 1\nbudget = 30\ntrain.seconds = 5"
    )
    first, again = compare(tmp_path, code=1), compare(tmp_path, code=1)
    assert [row["status"] for row in first.results] == ["ok", "crashed", "error"]
    assert "division by zero (in training, with seed 2)" in first.results[2]["message"]
    (scored,) = rows(tmp_path / "out" / "tables" / "slicing-paper-quality.csv")
    assert float(scored["value"]) == pytest.approx(float(first.results[0]["value"]) / 3)
    assert (again.results, len(again.trainings)) == (first.results, 3)
    (crash,) = (tmp_path / "out" / "trained").glob("*-s1.failure.json")
    assert "Segmentation fault" in json.loads(crash.read_text())["log"]


def test_a_killed_study_trains_only_what_is_missing(tmp_path):
    learner_file(
        tmp_path / "mine.py", "training.seed and os.path.exists('hold') and time.sleep(600)"
    )
    (tmp_path / "study.toml").write_text(STUDY.replace("[6, 9]", "[6]"))
    (tmp_path / "hold").touch()
    (notes := tmp_path / "trainings.txt").touch()
    command = Command("compare", "study.toml", "--jobs", 1, "--out", "out", cwd=tmp_path)
    while command.process.is_alive() and len(notes.read_text().splitlines()) < 2:
        time.sleep(0.05)
    command.process.kill()
    command.finish()
    (tmp_path / "hold").unlink()
    done = compare(tmp_path)
    assert "1 of 2 models to train" in done.said
    assert {row["status"] for row in done.results} == {"ok"}


def test_a_full_disk_is_no_failure_of_the_solver(tmp_path):
    learner_file(tmp_path / "mine.py", "(training.folder / 'big').write_bytes(bytes(200_000))")
    (tmp_path / "study.toml").write_text(STUDY.replace("[6, 9]", "[6]"))
    full = run("compare", "study.toml", "--out", "out", cwd=tmp_path, largest_file_bytes=100_000)
    assert (full.returncode, "cannot be written" in full.stderr) == (2, True)
    assert {row["status"] for row in compare(tmp_path).results} == {"ok"}


@pytest.mark.usefixtures("in_tmp_path")
def test_a_hung_training_is_stopped(tmp_path, monkeypatch):
    learner_file(tmp_path / "mine.py", "time.sleep(600)")
    plan, problems = planned(tmp_path, STUDY.replace("seconds = 5", "seconds = 0.01"))
    monkeypatch.setattr(trainer, "SETUP_LIMIT_S", 0)
    entrant = plan.retrained[0]
    outcome = trainer._supervise(entrant, problems[entrant.training.problem_key], Path("m"), 1, "")
    assert outcome["status"] == "timeout"


def test_our_own_learner_is_retrained_for_a_link_that_no_shipped_model_fits(tmp_path):
    (tmp_path / "study.toml").write_text(
        "problems = 'scenario-1'\nsolvers = ['ppo:steps=256,rows=2000', 'fifo']\ninstances = 2\n"
        "set.capacity = 13\ntrain = { seconds = 0.5, seeds = 1 }"
    )
    (tmp_path / "trainings.txt").touch()
    assert {row["status"] for row in compare(tmp_path).results} == {"ok"}
    (folder,) = (tmp_path / "out" / "trained").iterdir()
    job = models.read_record(folder).job
    assert (job.seconds, job.options["steps"], job.problem["capacity"]) == (0.5, 256, 13)
    assert job.problem["trace"]["purpose"] == "train"
    assert "are from a single model" in page_of(tmp_path / "out")
    assert "ppo:steps=256,rows=2000 °" in page_of(tmp_path / "out")


def test_only_what_changes_a_model_gets_another_training(tmp_path):
    def keys(solvers="'policy'", rest="", seconds=5):
        text = f"problems = 'paper'\nsolvers = [{solvers}]\n{rest}\ntrain.seconds = {seconds}"
        return {each.training.key for each in planned(tmp_path, text)[0].retrained}

    plain = keys()
    assert len(plain) == 3
    assert keys("'policy', 'policy:samples=0', 'fixed'") == plain
    assert keys(rest="sweep = {parameter = 'budget', values = [1, 2]}") == plain
    assert keys("'policy', 'matd3'", "train.solvers = 'policy'") == plain
    for other in keys("'policy:width=8'"), keys(rest="set.users = 5"), keys(seconds=6):
        assert not other & plain


def test_recorded_traffic_is_learned_from_its_training_stretch(tmp_path):
    document = json.loads((ADMISSION / "scenario-1.json").read_text())
    lines = (ADMISSION / "scenario-1.csv").read_text().splitlines(keepends=True)
    document["traces"] = {
        purpose: [f"{purpose}.csv"] for purpose in ("train", "validation", "test")
    }
    (tmp_path / "link.json").write_text(json.dumps(document))

    def trained_on(**lengths):
        for purpose, length in lengths.items():
            (tmp_path / f"{purpose}.csv").write_text("".join(lines[:length]))
        plan, problems = planned(tmp_path, "problems='link.json'\nsolvers='ppo'\ntrain.seconds=1")
        return (key := plan.instances[0].training_key), problems[key]

    key, problem = trained_on(train=21, validation=31, test=41)
    assert len(problem.trace) == 20
    assert trained_on(test=51)[0] == key != trained_on(validation=36)[0]


def test_a_recording_is_learned_from_its_training_blocks_and_counted_in_blocks(tmp_path):
    (folder := tmp_path / "drive").mkdir()
    for index, cell in enumerate(bilevel.instances("paper-k10", 8)):
        purpose = ["train", "validation", "test", "test"][block := index // 2]
        mark = {"recording": {"name": "drive", "block": block, "purpose": purpose}}
        document = cell.document() | mark | {"name": f"{purpose}{index}"}
        (folder / f"{purpose}-block{block}-{index}.json").write_text(json.dumps(document))
    learner_file(tmp_path / "mine.py")
    study = STUDY.replace('"paper"', '"drive"').replace("[6, 9]", "[5]")
    (tmp_path / "study.toml").write_text(study)
    done = compare(tmp_path)
    seen = {name for line in done.trainings for name in line.split()}
    assert seen - {"train0@5", "train1@5"} == {"validation2@5", "validation3@5"}
    assert {row["instance"][:5] for row in done.results} == {f"test{i}" for i in range(4, 8)}
    assert "4 snapshots in 2 blocks" in (page := page_of(tmp_path / "out"))
    assert "not enough data to name a winner: 2 blocks" in page

    key = planned(tmp_path, study)[0].instances[0].training_key
    (changed := folder / "validation-block1-3.json").write_text(changed.read_text() + " ")
    assert planned(tmp_path, study)[0].instances[0].training_key != key


def test_a_lone_cell_is_trained_for_on_other_cells(tmp_path):
    study = f"problems = '{CELL}'\nsolvers = 'policy'\nset.coverage_weight = 7\ntrain.seconds = 1\n"
    with pytest.raises(bilevel.InputError, match="no instances apart from the one that is tested"):
        planned(tmp_path, study)
    with pytest.raises(bilevel.InputError, match="expected one that is not tested"):
        planned(tmp_path, f"{study}train.problem = '{CELL}'")
    plan, problems = planned(tmp_path, f"{study}train.problem = 'uma'")
    drawn = bilevel.catalog.generator(problems[plan.instances[0].training_key])(3, 4, "train")
    assert (drawn.name, drawn.file.coverage_weight) == ("uma-train-s3-004", 7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("solvers = 'equal'\ntrain.seconds = 1", "expected a solver that has a train method"),
        ("solvers = 'policy'\ntrain = {seconds = 1, solvers = 'polcy'}", "did you mean 'policy'"),
        ("solvers = 'policy'\ntrain.seeds = 2", "train.seconds: this key is missing"),
        ("solvers = 'policy'\ntrain = {seconds = 1, problem = 'cell'}", "no admission problem"),
        ("solvers = 'bare.py'\ntrain.seconds = 1", "expected an option `model`"),
    ],
)
def test_a_table_that_cannot_train_is_refused(tmp_path, text, message):
    solver_file(tmp_path / "bare.py", members="def train(self, problem, training): pass")
    with pytest.raises(bilevel.InputError, match=message):
        planned(tmp_path, f"problems = 'paper'\n{text}")
