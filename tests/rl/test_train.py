import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bilevel
import solvers
from bilevel import InputError
from rl import jobs, models, train, training

ROOT = Path(__file__).parents[2]

OWN_LEARNER = """
import numpy as np
from rl import models
from solvers import Policy

class Threshold(Policy):
    name = "threshold"
    options = models.ModelOptions()

    def train(self, problem, training):
        (instance,) = problem.instances(1, training.seed, "train")
        return {"limit": np.median(instance.trace.rows["bandwidth"]) - 1}

    def prepare(self):
        self.limit = models.load(self.options.model).weights["limit"]

    def decide(self, view):
        return view.bandwidth <= self.limit
"""


def weights(folder):
    return (folder / models.WEIGHTS_FILE).read_bytes()


def test_a_model_records_how_it_was_made_and_which_iteration_won(quick_model):
    _, spec, folder = quick_model
    record = models.load(folder).record
    assert record.command == f"python -m rl.train {spec} --problem scenario-1 --seed 1"
    validation = dict(record.curves[training.VALIDATION])
    assert validation[record.chosen_iteration] == max(validation.values())
    assert {path.name for path in folder.iterdir()} == {
        "model.json",
        "weights.safetensors",
        "curves.png",
    }


def test_an_interrupted_training_resumes_to_the_same_model(quick_model, tmp_path, monkeypatch):
    _, spec, folder = quick_model
    log, seen = training.History.log, []

    def interrupt_once(self, iteration, figures):
        seen.append(iteration)
        if seen == [1, 2, 3]:
            raise KeyboardInterrupt
        log(self, iteration, figures)

    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(training.History, "log", interrupt_once)
    command = [spec, "--problem", "scenario-1", "--seed", "1", "--out", str(tmp_path)]
    assert train.main(command) == 130
    assert train.main(command) == 0
    assert seen == [1, 2, 3, 3, 4]
    assert weights(tmp_path) == weights(folder)
    assert models.load(tmp_path).record.curves == models.load(folder).record.curves


def test_a_killed_command_holds_its_folder_only_while_it_lives(tmp_path):
    spec = "ppo-paper:iterations=100000"
    command = [sys.executable, "-m", "rl.train", spec, "--out", tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not (tmp_path / training.CHECKPOINT_FILE).exists():
                time.sleep(0.05)
            with pytest.raises(InputError, match="another training"):
                jobs.train(spec, out=tmp_path)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "history" in models.decode((tmp_path / training.CHECKPOINT_FILE).read_bytes())
    with pytest.raises(InputError, match="differs in seed"):
        jobs.train(spec, seed=1, out=tmp_path)


def test_another_seed_gives_another_model_and_overwrites_none(quick_model, tmp_path, capsys):
    _, spec, folder = quick_model
    before = weights(folder)
    assert train.main([spec, "--seed", "2", "--out", str(folder)]) == 2
    assert "differs in seed" in capsys.readouterr().err
    assert train.main([spec, "--seed", "2", "--out", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)["model"] == str(tmp_path)
    assert weights(folder) == before != weights(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["random"], "expected a learned solver"),
        (["ppo", "--problem", "smd1"], "does not learn smd problems"),
        (["ppo:iterations=0"], "iterations"),
        (["ppo"], "new or empty folder"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(arguments, message, tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("mine")
    assert train.main([*arguments, "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.safetensors", lambda content: content[:-9], "damaged"),
        ("weights.safetensors", lambda content: content[:-1] + bytes([content[-1] ^ 1]), "damaged"),
        ("model.json", lambda content: content[:50], "not valid JSON"),
        ("model.json", lambda content: content.replace(b'"format":1', b'"format":2', 1), "upgrade"),
        (
            "model.json",
            lambda content: content.replace(b'"solver":"', b'"solver":"x'),
            "a model of",
        ),
    ],
)
def test_a_damaged_model_is_bad_input(quick_model, tmp_path, name, damage, message):
    solver, _, folder = quick_model
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        solvers.solve(bilevel.load("scenario-1"), f"{solver}:model={tmp_path}")


def test_weights_of_the_wrong_shape_are_bad_input(quick_model, tmp_path):
    solver, _, folder = quick_model
    _, record, arrays = models.load(folder)
    fields = {key: value for key, value in record if key not in ("format", "weights_sha256")}
    models.save(
        tmp_path, {key: a[:, 1:] if a.ndim == 2 else a for key, a in arrays.items()}, **fields
    )
    with pytest.raises(InputError, match="of shape"):
        solvers.solve(bilevel.load("scenario-1"), f"{solver}:model={tmp_path}")


def test_a_users_file_trains_on_a_slicing_problem_and_solves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(OWN_LEARNER)
    folder, record = jobs.train("mine.py", "paper")
    assert folder == Path("models/threshold-paper-s0-000-s0")
    assert record.job.problem["kind"] == "admission"
    result = solvers.solve(bilevel.load("cell"), f"mine.py:model={folder}")
    assert 0 < bilevel.referee(bilevel.load("cell"), result.solution).metrics["acceptance"] < 1


def test_the_manuals_own_solver_trains_several_seeds_in_turn_and_solves(tmp_path):
    manual = (ROOT / "docs/training.md").read_text()
    (source := tmp_path / "favourite.py").write_text(manual.split("```python")[1].split("```")[0])
    trained = jobs.train_seeds(str(source), "paper", range(2), tmp_path / "out")
    assert [record.job.seed for _, record in trained] == [0, 1]
    result = solvers.solve(bilevel.load("paper"), f"{source}:model={trained[1][0]}")
    assert set(result.solution["slice_of_subchannel"]) == {0}  # It has the highest price.


def test_a_diverging_training_says_so_and_stores_no_model(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rl.admission.ppo.PpoLearner.iterate", lambda *_: {"loss": float("nan")})
    assert train.main(["ppo:iterations=2", "--out", str(tmp_path)]) == 1
    assert "diverged: loss is nan in iteration 1" in capsys.readouterr().err
    assert not (tmp_path / models.RECORD_FILE).exists()
