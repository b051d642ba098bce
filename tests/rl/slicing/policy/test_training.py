"""Training `policy`, and loading what it wrote."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import bilevel
import solvers
from bilevel import InputError
from rl import jobs, models
from rl.slicing.policy import lessons, solver
from rl.slicing.policy.decoding import Decoder
from rl.slicing.policy.learner import PolicyLearner
from rl.slicing.policy.settings import Settings
from tests.benchmarks.commands import run
from tests.solvers.cells import EDGE_CASES, variant

TINY = {"iterations": 2, "cells": 2, "width": 8, "validation_instances": 2}
TINY_SPEC = "policy:" + ",".join(f"{key}={value}" for key, value in TINY.items())
ENERGY_COST = Path(__file__).parents[4] / "examples" / "energy_cost.py"


def test_training_learns(tmp_path):
    settings = {"iterations": 12, "cells": 16, "minibatch": 64, "width": 32}
    spec = "policy:validation_instances=10," + ",".join(f"{k}={v}" for k, v in settings.items())
    folder, record = jobs.train(spec, "paper", 1, tmp_path)
    untrained = PolicyLearner(
        bilevel.load("paper"), Settings(**settings, validation_instances=1), 1
    )
    unseen = bilevel.instances("paper", 20)

    def mean_value(weights):
        decisions = [p.solution(Decoder(weights, p.cell).best()) for p in unseen]
        return np.mean([each.value for each in map(bilevel.referee, unseen, decisions)])

    assert mean_value(models.load(folder).weights) > 1.1 * mean_value(untrained.weights())
    losses = [loss for _, loss in record.curves["cover loss"]]
    assert losses[-1] < 0.5 * losses[0]
    assert solvers.solve(unseen[0], f"policy:model={folder},samples=0", 600).status == "ok"


def test_a_restored_learner_goes_on_to_the_same_weights():
    whole, resumed = (PolicyLearner(bilevel.load("paper"), Settings(**TINY), 5) for _ in range(2))
    whole.iterate(1, np.random.default_rng(1))
    resumed.restore(models.decode(models.encode(whole.state())))
    for learner in whole, resumed:
        learner.iterate(2, np.random.default_rng(2))
    assert models.encode(whole.weights()) == models.encode(resumed.weights())


def test_training_fits_the_network_that_solving_runs():
    """The loss from torch, against the same loss of NumPy's forecast."""
    weights, problem = models.load(solver.SHIPPED).weights, variant()
    learner = PolicyLearner(
        problem, Settings(width=weights["in"].shape[1], validation_instances=1), 0
    )
    learner.network.load_state_dict({key: torch.tensor(weights[key]) for key in learner.network})
    decoder = Decoder(weights, problem.cell)
    taught = lessons.draw(decoder, problem.follower_objective, np.random.default_rng(0))
    known = decoder.inputs.features
    user, step = np.transpose([np.argwhere((known == row).all(2))[0] for row in taught.features])
    logit = decoder.forecast.cover_logit[user[:, None], step[:, None], taught.level]
    expected = np.mean(np.logaddexp(0, logit) - taught.covered * logit)
    losses = learner.losses(taught, np.arange(len(taught.members)))
    assert losses[0].item() == pytest.approx(expected, rel=1e-3)


def _saved(problem, folder):
    (path := folder / "cell.json").write_text(json.dumps(problem.document()))
    return str(path)


@pytest.mark.parametrize("case", [case for case in EDGE_CASES if "no " not in case] + ["no signal"])
def test_odd_cells_train(case):
    learner = PolicyLearner(variant(**EDGE_CASES[case]), Settings(**TINY), 0)
    assert np.isfinite([*learner.iterate(1, np.random.default_rng(0)).values()]).all()
    assert all(np.isfinite(array).all() for array in learner.weights().values())


def test_a_result_on_the_training_file_is_labelled(tmp_path):
    folder, _ = jobs.train(TINY_SPEC, _saved(variant(), tmp_path), 0, tmp_path / "model")
    results = [solvers.solve(variant(i), f"policy:model={folder},samples=0", 600) for i in (0, 1)]
    assert [result.details["trained_on_this_instance"] for result in results] == [True, False]


def test_a_cell_with_no_power_is_refused(tmp_path):
    with pytest.raises(InputError, match="nothing to learn"):
        jobs.train(TINY_SPEC, _saved(variant(total_power_w=0.1), tmp_path), 0, tmp_path / "model")


def test_the_energy_cost_example_trains_and_is_validated_by_its_own_objective(tmp_path):
    curves = [
        jobs.train(TINY_SPEC, source, 0, tmp_path / name)[1].curves
        for name, source in [("cost", str(ENERGY_COST)), ("plain", "paper")]
    ]
    with_cost, plain = (each["validation value"][-1][1] for each in curves)
    assert 0 < with_cost < plain


def _rewritten(change):
    """Damage that comes with a matching checksum."""

    def damage(folder):
        _, record, weights = models.load(folder)
        fields = {key: value for key, value in record if key not in ("format", "weights_sha256")}
        models.save(folder, change(weights), **fields)

    return damage


DAMAGE = {
    "cut short": lambda folder: (folder / models.WEIGHTS_FILE).write_bytes(b"\x08\x00"),
    "no weights": lambda folder: (folder / models.WEIGHTS_FILE).unlink(),
    "broken record": lambda folder: (folder / models.RECORD_FILE).write_text("{"),
    "missing layer": _rewritten(lambda w: {key: w[key] for key in w if key != "own1"}),
    "wrong shape": _rewritten(lambda w: w | {"out": w["out"][:, 1:]}),
    "not a number": _rewritten(lambda w: w | {"in": w["in"] * np.nan}),
    "huge": _rewritten(lambda w: w | {"in": w["in"] * 1e30}),
    "wrong type": _rewritten(lambda w: w | {"in": w["in"] > 0}),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_exits_2(tmp_path, damage):
    folder = shutil.copytree(solver.SHIPPED, tmp_path / "model")
    DAMAGE[damage](folder)
    done = run("solve", "paper", "--solver", f"policy:model={folder}")
    assert done.returncode == 2
    assert str(folder) in done.stderr
    assert "Traceback" not in done.stderr


def test_another_solvers_model_is_refused():
    other = next((models.SHIPPED / "ppo").iterdir())
    with pytest.raises(InputError, match="expected a model of policy"):
        solvers.solve(variant(), f"policy:model={other}")
