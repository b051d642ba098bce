"""The admission simulator, trained policies and PPO training, each beside its peer."""

import functools
import heapq
import itertools
import statistics

import numpy as np
import pytest

import bilevel
import solvers
from bilevel.admission import Trace, metrics, simulator
from solvers.admission.rules import Fifo
from tests.bilevel.admission.oracle import requests_of
from tests.speed.timing import cpu_timed

SCENARIOS = ["scenario-1", "scenario-2", "cell"]
PAPER_DECISION_US = 3000
ROWS_A_ROUND = 250_000


def heap_fifo(requests, capacity, prices):
    free, revenue, ends, accepted = capacity, 0.0, [], set()
    for row, (now, index, bandwidth, duration, parent) in enumerate(requests):
        if parent >= 0 and parent not in accepted:
            continue
        while ends and ends[0][0] <= now + 1e-9:
            free += heapq.heappop(ends)[1]
        if bandwidth <= free:
            free -= bandwidth
            heapq.heappush(ends, (now + duration, bandwidth))
            accepted.add(row)
            revenue += prices[index] * bandwidth * duration
        elif parent >= 0:
            revenue -= prices[index] * bandwidth * duration
    return revenue


def simpy_fifo(simpy, requests, capacity, prices):
    world, link = simpy.Environment(), {"free": capacity, "revenue": 0.0}

    def release(event):
        link["free"] += event.value

    def arrivals():
        accepted = set()
        for row, (now, index, bandwidth, duration, parent) in enumerate(requests):
            if parent >= 0 and parent not in accepted:
                continue
            yield world.timeout(max(now - world.now, 0))
            if bandwidth <= link["free"]:
                link["free"] -= bandwidth
                world.timeout(max(duration - 1e-9, 0), bandwidth).callbacks.append(release)
                accepted.add(row)
                link["revenue"] += prices[index] * bandwidth * duration
            elif parent >= 0:
                link["revenue"] -= prices[index] * bandwidth * duration

    world.run(world.process(arrivals()))
    return link["revenue"]


@pytest.mark.parametrize("name", SCENARIOS)
def test_simulator(benchmark, summary, peer, name):
    """Each trace is played once by each, so that no branch predictor has learned it."""
    peers = {"heap loop": heap_fifo, "SimPy": functools.partial(simpy_fifo, peer("simpy"))}
    loaded, policy = bilevel.load(name), Fifo()
    scenario, fitted, rng = loaded.scenario, policy.fit(loaded.scenario), np.random.default_rng(0)

    def play(trace):
        policy.play(state := simulator.start(scenario, trace), fitted, rng)
        return state

    benchmark.pedantic(play, (loaded.trace,), rounds=100, warmup_rounds=1)
    rates, count = {who: [] for who in ("ours", *peers)}, ROWS_A_ROUND // len(loaded.trace)
    for seed in range(1, 6):
        traces = [problem.trace for problem in loaded.instances(count, seed)]
        rows = sum(map(len, traces))
        seconds, states = cpu_timed(list, map(play, traces))
        rates["ours"].append(rows / seconds)
        values = [
            metrics.replay(scenario, trace, state.accepted).revenue
            for trace, state in zip(traces, states, strict=True)
        ]
        given = [(requests_of(one), scenario.capacity, scenario.price.tolist()) for one in traces]
        for who, simulate in peers.items():
            seconds, revenues = cpu_timed(list, itertools.starmap(simulate, given))
            rates[who].append(rows / seconds)
            assert revenues == pytest.approx(values, rel=1e-3)
    rate = {who: statistics.median(values) for who, values in rates.items()}
    fastest = max(peers, key=rate.get)
    summary.ratio(
        f"fifo, {name}",
        fastest,
        ours=rate["ours"],
        theirs=rate[fastest],
        unit="requests/s",
        more_is_better=True,
    )


def test_loading_a_trace(benchmark):
    """What the simulator's figures leave out: ordering rows and finding their ends, once."""
    rows = bilevel.load("scenario-2").trace.rows
    columns = [
        rows[name].copy() for name in ("time", "class_index", "bandwidth", "duration", "parent")
    ]
    trace = benchmark(Trace, np.arange(len(rows)), *columns)
    assert trace.rows.tolist() == rows.tolist()


@pytest.mark.parametrize("solver", ["ppo", "ppo-paper"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_decision(benchmark, summary, name, solver):
    problem = bilevel.load(name)
    result = benchmark.pedantic(solvers.solve, (problem, solver), rounds=3, warmup_rounds=1)
    ours_us = 1e6 * result.details["metrics"]["seconds_per_decision"]
    summary.ratio(
        f"{solver} decision, {name}",
        "as published",
        ours=ours_us,
        theirs=PAPER_DECISION_US,
        unit="µs",
    )
    value = bilevel.referee(problem, result.solution).value
    summary.value(solver, value=value, seconds=result.seconds, note=name)


@pytest.mark.parametrize("name", SCENARIOS[:2])
def test_ppo_training(benchmark, summary, peer, name):
    """Both learn from as many steps. Ours plays more, as it masks the requests that do not fit."""
    baselines = peer("stable_baselines3")
    import torch
    from stable_baselines3.common.env_util import make_vec_env

    from rl.admission.environment import AdmissionEnv
    from rl.admission.ppo import PpoLearner
    from rl.admission.settings import PpoSettings

    torch.set_num_threads(1)
    settings, rounds = PpoSettings(scales_per_deployment=1e9), 10
    learner, iterations = PpoLearner(bilevel.load(name), settings, 0), iter(range(1, 100))

    def iterate():
        figures = learner.iterate(next(iterations), np.random.default_rng(0))
        assert figures["decisions learned from"] == settings.steps
        played.append(figures["decisions played"])

    played = []
    iterate()
    ours_s, _ = cpu_timed(lambda: benchmark.pedantic(iterate, rounds=rounds))
    widths = {"pi": [settings.actor_width] * 2, "vf": [settings.critic_width] * 2}
    model = baselines.PPO(
        "MlpPolicy",
        make_vec_env(lambda: AdmissionEnv(name), 16, seed=0),
        n_steps=settings.steps // 16,
        batch_size=settings.minibatch,
        n_epochs=settings.epochs,
        policy_kwargs={"net_arch": widths, "activation_fn": torch.nn.ReLU},
        device="cpu",
    ).learn(settings.steps)
    steps = rounds * settings.steps
    theirs_s, _ = cpu_timed(lambda: model.learn(steps, reset_num_timesteps=False))
    for counted, ours in (("learned from", steps), ("played", sum(played[1:]))):
        summary.ratio(
            f"ppo training, {name}, steps {counted}",
            "Stable-Baselines3",
            ours=ours / ours_s,
            theirs=steps / theirs_s,
            unit="steps/s",
            more_is_better=True,
        )
