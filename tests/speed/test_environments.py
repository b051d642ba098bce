"""Each environment's steps, resets included, beside those of the simplest in Gymnasium."""

import itertools
import time

import gymnasium
import pettingzoo
import pytest

import rl.environments  # noqa: F401

_TIMED_S, _ACTIONS = 0.4, 64


def microseconds_a_step(env, sample, ended):
    actions = itertools.cycle([sample() for _ in range(_ACTIONS)])
    env.reset(seed=2027)
    env.step(next(actions))
    env.reset()
    steps, start_s = 0, time.perf_counter()
    while time.perf_counter() - start_s < _TIMED_S:
        steps += 1
        if ended(*env.step(next(actions))[2:4]):
            env.reset()
    return 1e6 * (time.perf_counter() - start_s) / steps


def gymnasium_step_us(name, **arguments):
    env = gymnasium.make(name, **arguments)
    env.action_space.seed(0)
    return microseconds_a_step(env, env.action_space.sample, lambda *ends: any(ends))


def pettingzoo_step_us(name, **arguments):
    env = pettingzoo.make("parallel", name, **arguments)

    def sample():
        return {agent: env.action_space(agent).sample() for agent in env.possible_agents}

    return microseconds_a_step(env, sample, lambda *_: not env.agents)


def show(benchmark, summary, step_us, name, **arguments):
    summary.floor(
        f"{name}, {', '.join(arguments.values())}",
        "Pendulum-v1",
        ours=benchmark.pedantic(step_us, (f"slicebench/{name}",), arguments),
        least=gymnasium_step_us("Pendulum-v1"),
        unit="µs a step",
    )


@pytest.mark.parametrize("problem", ["scenario-1", "scenario-2"])
def test_admission(benchmark, summary, problem):
    show(benchmark, summary, gymnasium_step_us, "Admission-v0", problem=problem)


@pytest.mark.parametrize(
    ("problem", "config"), [("paper", "paper"), ("paper", "tuned"), ("large", "paper")]
)
@pytest.mark.parametrize(
    ("name", "step_us"), [("Follower-v0", gymnasium_step_us), ("Leader-v0", pettingzoo_step_us)]
)
def test_slicing(benchmark, summary, name, step_us, problem, config):
    show(benchmark, summary, step_us, name, problem=problem, config=config)
