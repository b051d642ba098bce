import copy
import json

import numpy as np
import pytest
import torch

import bilevel
import solvers
from rl import jobs
from rl.admission.ppo import Batch, PpoLearner
from rl.admission.ppo_paper import PaperLearner
from rl.admission.settings import PaperSettings, PpoSettings
from rl.admission.traffic import Traffic
from rl.training import VALIDATION
from tests.bilevel.admission.oracle import variant
from tests.solvers.admission.cases import link, slice_class, write_trace

LEARNERS = pytest.mark.parametrize(
    ("learner", "settings"),
    [(PpoLearner, PpoSettings(steps=512, rows=20_000)), (PaperLearner, PaperSettings())],
)


def gain_over_fifo(problems, solver):
    def value(problem, solution):
        return bilevel.referee(problem, solution).value

    ours = sum(value(p, solvers.solve(p, solver).solution) for p in problems)
    return ours / sum(value(p, p.solution(np.ones(len(p.trace), bool))) for p in problems) - 1


def shaken(network):
    """Weights large enough that every layer shows in the output."""
    generator = torch.Generator().manual_seed(0)
    for tensor in network.state_dict().values():
        tensor.normal_(0, 0.3, generator=generator)
    return network


@torch.no_grad()
def test_the_compiled_actor_equals_torchs():
    learner = PpoLearner(bilevel.load("scenario-2"), PpoSettings(steps=500), 0)
    networks = shaken(learner.networks)
    experience, _ = learner.collect(1, np.random.default_rng(0))
    logits = networks.actor(torch.from_numpy(experience.observations) - networks.centre)[:, 0]
    assert logits.std() > 0.1
    np.testing.assert_allclose(experience.steps["logit"], logits, atol=1e-4)


def test_the_written_gradients_equal_autograds_on_the_textbook_loss():
    learner = PpoLearner(bilevel.load("scenario-1"), PpoSettings(), 0)
    networks = copy.deepcopy(shaken(learner.networks)).requires_grad_()
    networks.zero_grad()
    generator = torch.Generator().manual_seed(1)
    observations = torch.randn(500, networks.actor[0].in_features, generator=generator) / 3
    links = observations[:, : networks.critic[0].in_features]
    targets, shifts, advantages, weights = torch.randn(4, 500, generator=generator)
    logits = networks.actor(observations)[:, 0]
    batch = Batch(observations, links, targets, logits.detach() + shifts / 2, advantages, weights)
    learner.find_gradients(batch)

    new, old = (torch.stack([x, -x]).sigmoid() for x in (logits, batch.old_logits))
    worth = torch.stack([advantages, 0 * advantages])
    gains, ratios = worth - (old * worth).sum(0), new / old
    clipped = torch.minimum(ratios * gains, ratios.clamp(0.8, 1.2) * gains)
    assert 0.1 < (clipped < ratios * gains).float().mean() < 0.9
    objective = (old * clipped - weights * new * new.log()).sum(0)
    ((networks.critic(links)[:, 0] - targets) ** 2 - objective).mean().backward()
    for ours, theirs in zip(learner.networks.parameters(), networks.parameters(), strict=True):
        np.testing.assert_allclose(ours.grad, theirs.grad, atol=1e-5)


@torch.no_grad()
def test_the_compiled_gru_equals_torchs():
    learner = PaperLearner(bilevel.load("scenario-1"), PaperSettings(), 0)
    network = shaken(learner.network)
    _, lists, batch = learner.collect(np.random.default_rng(0))
    assert {0, 1, 2, 3} <= set(batch.serving.tolist())
    logits = network(lists, batch.first, batch.serving, batch.own)
    assert logits.std() > 0.1
    np.testing.assert_allclose(batch.old_logits, logits, atol=1e-4)


def test_ppo_learns_to_beat_the_best_policy_that_ignores_durations(tmp_path):
    jobs.train("ppo:iterations=25", "scenario-1", out=tmp_path)
    steady = bilevel.load("scenario-1").drawn(0, duration=20_000)
    assert gain_over_fifo([steady], f"ppo:model={tmp_path}") > 4.904728 / 4.340565 - 1


def test_ppo_learns_in_any_units_and_without_durations(tmp_path):
    document = bilevel.load("scenario-1").document()
    for entry in document["classes"]:
        entry |= {
            "levels": [1e6 * level for level in entry["levels"]],
            "price": entry["price"] / 1e3,
        }
        entry |= {"arrival_rate": 1 / 3600, "service_rate": 1 / 3600}
    document |= {"capacity": 1e7, "switch_rate": 50 / 3600, "durations_known": False}
    (tmp_path / "p.json").write_text(json.dumps(document))
    jobs.train("ppo:iterations=25", str(tmp_path / "p.json"), out=tmp_path / "m")
    assert (
        gain_over_fifo(bilevel.instances(tmp_path / "p.json", 20), f"ppo:model={tmp_path}/m") > 0.07
    )


def test_rare_slow_slices_set_the_time_scale_of_learning():
    problem = link(16, slice_class([4], 20, 10), slice_class([2], 1, 0.05), trace={"duration": 1e3})
    traffic = Traffic(problem, 0)
    offered, lives = np.array([8, 40]), np.array([0.1, 20])
    assert traffic.habits.turnover_time == pytest.approx(offered @ lives / offered.sum(), rel=0.3)
    episode = traffic.episode(0, traffic.steady_deployments(10**6, 10**6), steady=True)
    assert episode.trace.end > 100 * lives.max()


@LEARNERS
@pytest.mark.parametrize(
    "only_class", [slice_class([20]), slice_class([2, 4], price=0), slice_class([1], 1e-6)]
)
def test_a_link_with_nothing_to_learn_gives_finite_weights(learner, settings, only_class):
    learning = learner(link(10, only_class), settings, 0)
    for iteration in (1, 2):
        figures = learning.iterate(iteration, np.random.default_rng(iteration))
    assert np.isfinite([*figures.values(), learning.validate()]).all()


@LEARNERS
def test_a_restored_learner_goes_on_to_the_bit(learner, settings):
    first, second = (learner(bilevel.load("scenario-1"), settings, 0) for _ in range(2))
    first.iterate(1, np.random.default_rng(1))
    second.restore(first.state())
    for learning in (first, second):
        learning.iterate(2, np.random.default_rng(2))
    np.testing.assert_equal(first.weights(), second.weights())


def test_the_papers_ppo_learns_to_beat_fifo(tmp_path):
    jobs.train("ppo-paper", "scenario-1", out=tmp_path)
    assert gain_over_fifo(bilevel.instances("scenario-1", 20), f"ppo-paper:model={tmp_path}") > 0.01


@pytest.mark.parametrize("solver", ["ppo:steps=256,", "ppo-paper:"])
def test_recorded_traces_train_and_validate_and_test_traces_stay_shut(solver, tmp_path):
    problem = variant()
    problem.drawn(0, deployments=200).write_trace(tmp_path / "train.csv")
    validation = problem.drawn(1, deployments=30)
    validation.write_trace(tmp_path / "validation.csv")
    traces = {purpose: [f"{purpose}.csv"] for purpose in ("train", "validation", "test")}
    (tmp_path / "p.json").write_text(json.dumps(problem.document() | {"traces": traces}))
    folder, record = jobs.train(
        f"{solver}iterations=3", str(tmp_path / "p.json"), out=tmp_path / "m"
    )
    result = solvers.solve(validation, f"{record.job.solver}:model={folder}")
    best = max(value for _, value in record.curves[VALIDATION])
    assert bilevel.referee(validation, result.solution).value == pytest.approx(best, rel=1e-5)


@pytest.mark.parametrize("purpose", ["train", "validation"])
def test_recorded_traces_without_requests_are_refused(purpose, tmp_path):
    problem = link(10, slice_class([2]), traces={purpose: [str(write_trace(tmp_path / "t", []))]})
    with pytest.raises(bilevel.InputError, match=f"traces.{purpose}: expected at least one"):
        PpoLearner(problem, PpoSettings(), 0)


@pytest.mark.parametrize("setting", ["steps", "critic_width", "learning_rate"])
def test_a_setting_too_large_to_train_with_is_refused(setting, tmp_path):
    with pytest.raises(bilevel.InputError, match=f"{setting}: expected less than"):
        jobs.train(f"ppo:{setting}={10**11}", out=tmp_path)
