"""Training dctd3, matd3 and maddpg, and solving with what they learn."""

import json
from pathlib import Path

import numpy as np
import pytest

import bilevel
import solvers
from bilevel import InputError
from rl import jobs, models, train, training
from rl.slicing import instances
from rl.slicing.td3 import dctd3, loop, matd3, start
from rl.slicing.td3.settings import Dctd3Settings
from rl.slicing.td3.stored import read_followers
from rl.training import VALIDATION

ROOT = Path(__file__).parents[3]
REFERENCE = ROOT / "tests/data/slicing"
FOLLOWERS = models.SHIPPED / "dctd3/tuned"
TINY = "episodes=4,warm_up_episodes=4,replay=500"


@pytest.fixture(autouse=True)
def _less_work(monkeypatch):
    monkeypatch.setattr(loop, "_ITERATIONS", 8)
    monkeypatch.setattr(dctd3, "_VALIDATION_INSTANCES", 6)
    monkeypatch.setattr(matd3, "_VALIDATION_INSTANCES", 16)
    monkeypatch.setattr(start, "_FIRST_CANDIDATES", 200)
    monkeypatch.setattr(start, "_DEVIATIONS", [0.1, 0.1])
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_: None)


def weights(folder):
    return (folder / models.WEIGHTS_FILE).read_bytes()


def refereed(problem, solver):
    return bilevel.referee(problem, solvers.solve(problem, solver).solution)


def test_the_default_reaches_94_percent_of_the_best_known_values():
    best = json.loads((REFERENCE / "expected.json").read_text())
    verdicts = {n: refereed(bilevel.load(REFERENCE / f"instances/{n}.json"), "matd3") for n in best}
    assert np.mean([verdicts[name].value / best[name]["value"] for name in best]) >= 0.94
    assert all(verdict.claimed_value is not None for verdict in verdicts.values())


def test_the_default_is_the_shipped_model_that_validated_best():
    records = {path: models.read_record(path) for path in (models.SHIPPED / "matd3").iterdir()}
    best = max(records, key=lambda path: max(v for _, v in records[path].curves[VALIDATION]))
    assert solvers.solve(bilevel.load("paper"), "matd3").details["model"]["folder"] == str(best)


def test_the_shipped_followers_reach_90_percent_of_the_exact_ones_in_each_slice():
    problems = bilevel.instances("paper", 30, seed=7)
    _, followers = read_followers(FOLLOWERS, problems[0])
    assert min(dctd3.Yardstick(problems).shares(followers)) >= 0.9


def test_dctd3_learns(tmp_path):
    def share(episodes):
        spec = f"dctd3:episodes={episodes},warm_up_episodes=40"
        return jobs.train(spec, out=tmp_path / str(episodes))[1].curves[VALIDATION][-1][1]

    assert share(1) < 0.7 < 0.85 < share(160)


def test_matd3_learns_without_its_searched_start(tmp_path):
    def value(episodes):
        spec = f"matd3:episodes={episodes},warm_up_episodes=50,search_start=false,noise=0.4"
        _, record = jobs.train(f"{spec},followers={FOLLOWERS}", out=tmp_path / str(episodes))
        return record.curves[VALIDATION][-1][1]

    assert value(200) > value(1) + 3


def test_it_trains_on_a_users_objective(tmp_path):
    script = str(ROOT / "examples/energy_cost.py")
    folder, _ = jobs.train(f"matd3:{TINY},followers={FOLLOWERS}", script, out=tmp_path)
    problems = bilevel.instances(script, 6)
    own = np.mean([refereed(each, f"matd3:model={folder}").value for each in problems])
    assert own > np.mean([refereed(each, "matd3").value for each in problems]) + 3
    assert solvers.solve(problems[0], f"matd3:model={folder}").details["model_differences"] == []
    assert "change to the model" in str(solvers.solve(problems[0], "matd3").details)


@pytest.mark.parametrize(
    "spec",
    [
        f"matd3:{TINY},followers={FOLLOWERS}",
        "maddpg:config=paper,episodes=1,warm_up_episodes=1,follower_episodes=1,follower=dctd3",
    ],
    ids=["tuned", "paper"],
)
def test_a_seed_gives_the_same_model_alone_or_with_others(spec, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(Dctd3Settings.changes["paper"], "warm_up_episodes", 1)
    assert train.main([spec, "--seed", "3", "--seeds", "2", "--out", str(tmp_path)]) == 0
    printed = [json.loads(line)["model"] for line in capsys.readouterr().out.splitlines()]
    assert printed == [str(tmp_path / "s3"), str(tmp_path / "s4")]
    alone, again = (jobs.train(spec, seed=4, out=tmp_path / name)[0] for name in "ab")
    assert weights(alone) == weights(again) != weights(tmp_path / "s3")
    assert models.read_record(tmp_path / "s4").command.endswith("--seed 3 --seeds 2")
    stacked = models.load(tmp_path / "s4").weights
    for name, array in models.load(alone).weights.items():
        np.testing.assert_allclose(stacked[name], array, atol=2e-3)


@pytest.mark.parametrize("iterations_before", [2, 6], ids=["in dctd3", "in matd3"])
def test_interrupted_seeds_resume_to_the_same_models(iterations_before, tmp_path, monkeypatch):
    monkeypatch.setitem(Dctd3Settings.changes["tuned"], "warm_up_episodes", 4)
    monkeypatch.setitem(Dctd3Settings.changes["tuned"], "replay", 500)
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 0)
    command = [f"matd3:{TINY},follower_episodes=4,search_start=false", "--seeds", "2", "--out"]
    assert train.main([*command, str(tmp_path / "whole")]) == 0
    iterate, seen = loop.Td3Stack.iterate, []

    def interrupt_once(self, iteration, rngs):
        seen.append(iteration)
        if len(seen) == iterations_before + 1:
            raise KeyboardInterrupt
        return iterate(self, iteration, rngs)

    monkeypatch.setattr(loop.Td3Stack, "iterate", interrupt_once)
    assert train.main([*command, str(tmp_path)]) == 130
    assert train.main([command[0], "--seeds", "3", "--out", str(tmp_path)]) == 2
    assert train.main([*command, str(tmp_path)]) == 0
    assert len(seen) == 4 + 4 + 1
    for seed in ("s0", "s1"):
        resumed, whole = models.load(tmp_path / seed), models.load(tmp_path / "whole" / seed)
        assert resumed.record.weights_sha256 == whole.record.weights_sha256
        assert resumed.record.curves == whole.record.curves
        assert {"reward", "critic loss, power", "dctd3: reward, slice 2"} < {*whole.record.curves}
        assert not list((tmp_path / seed).glob("*checkpoint*"))


def test_results_on_a_training_instance_are_labelled(tmp_path):
    file = REFERENCE / "instances/cell-00.json"
    folder, _ = jobs.train(f"maddpg:{TINY},followers={FOLLOWERS}", str(file), out=tmp_path)

    def seen(problem, solver):
        return solvers.solve(problem, solver).details["trained_on_this_instance"]

    paper = bilevel.load("paper")
    assert seen(bilevel.load(file), f"maddpg:model={folder}")
    assert not seen(paper, f"maddpg:model={folder}")
    assert seen(instances.training_instance(paper, 0, 5), "matd3")
    assert not seen(paper, "matd3")


def test_a_problem_of_another_size_is_unsupported_with_the_command_that_trains_for_it():
    result = solvers.solve(bilevel.load("paper-k10"), "matd3")
    assert result.status == "unsupported"
    assert "python -m rl.train matd3:" in result.message
    assert "--problem paper-k10" in result.message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dctd3", "--device", "toaster"], "device: expected one that torch can use"),
        (["matd3", "--device", "cuda:99"], "device: expected one that torch can use"),
        (["dctd3", "--device", "meta"], "device: expected one that torch can use"),
        (["ppo", "--device", "cuda"], "trains only on the cpu"),
        (["dctd3:replay=10000000000"], "memory"),
        ([f"matd3:followers={FOLLOWERS}", "--problem", "paper-k10"], "for 10 sub-channels"),
        ([f"matd3:config=paper,followers={FOLLOWERS}"], "of config=paper"),
        ([f"matd3:followers={models.SHIPPED}/matd3/tuned-exact"], "expected a model of dctd3"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(arguments, message, tmp_path, capsys):
    assert train.main([*arguments, "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        lambda arrays: arrays.pop("leader.bias1"),
        lambda arrays: arrays["followers.weight0"].fill(np.nan),
        lambda arrays: arrays.update({"leader.weight0": arrays["leader.weight0"][:, 1:]}),
        dict.clear,
    ],
)
def test_weights_that_do_not_make_a_model_are_bad_input(damage, tmp_path):
    _, record, arrays = models.load(models.SHIPPED / "matd3/tuned-exact")
    damage(arrays)
    fields = {key: value for key, value in record if key not in ("format", "weights_sha256")}
    models.save(tmp_path, arrays, **fields)
    with pytest.raises(InputError, match="damaged"):
        solvers.solve(bilevel.load("paper"), f"matd3:model={tmp_path}")
