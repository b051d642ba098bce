"""NBLEA's lower level: one evolution for each follower of each leader decision, side by side."""

import functools

import numpy as np

from bilevel import BilevelProblem
from bilevel.problem import sign
from bilevel.variables import Floats
from solvers.evolution import steps
from solvers.run import Run

_CONVERGED_ALPHA = 1e-5
_CHECK_EVERY = 10
"""Generations. Measuring a population's spread costs as much as making its children."""
_PAIRS_OF_RUNS = 4
_FAR_APART = 0.05
"""As a share of an entry's range."""
_EQUALLY_GOOD = 1e-5
"""As a share of the objective's spread."""
_SPREAD_SAMPLES = 15
_LEANING = 0.05
"""The weight of the leader's objective beside the follower's, each in units of its spread."""


class EvolvedFollowers:
    """Answers leader decisions. A lone follower with several optima leans towards the leader.

    Otherwise chance would choose among those optima, and the leader would see only that noise.
    """

    def __init__(self, problem: BilevelProblem, run: Run, *, size: int, generations: int) -> None:
        self._problem, self._run = problem, run
        self._evolve = functools.partial(
            evolve_followers, problem, run, size=size, generations=generations
        )
        self._has_ties = None if problem.follower.parties == 1 else False

    def __call__(self, leader: Floats, starts: Floats | None) -> Floats:
        if self._has_ties is None:
            twice = np.repeat(leader, 2 * _PAIRS_OF_RUNS, axis=0)
            self._has_ties = self._disagree(twice, self._evolve(twice, None))
        return self._evolve(leader, starts, leaning=self._has_ties)

    def _disagree(self, twice: Floats, answers: Floats) -> bool:
        """Whether two independent runs on some decision ended far apart and equally well."""
        space = self._problem.follower.space
        values, violation = (
            part.reshape(-1, 2) for part in self._run.evaluate_followers(twice, answers)
        )
        apart = np.abs(answers[::2] - answers[1::2]) > _FAR_APART * (space.upper - space.lower)
        size = _SPREAD_SAMPLES
        sampled, _ = self._run.evaluate_followers(
            np.repeat(twice[:1], size, axis=0), space.sample(self._run.rng, size)
        )
        equal = np.abs(values[:, 0] - values[:, 1]) <= _EQUALLY_GOOD * _spread(sampled, size)
        return bool((apart.any(axis=1) & equal & ~violation.any(axis=1)).any())


def evolve_followers(
    problem: BilevelProblem,
    run: Run,
    leader: Floats,
    starts: Floats | None,
    *,
    size: int,
    generations: int,
    leaning: bool = False,
) -> Floats:
    """The best response found to each leader row. A row of `starts` joins each first population."""
    direction = sign(problem.follower.sense)
    state = steps.populate(problem.follower, problem.followers(leader), size, run.rng)
    if starts is not None:
        state.members[:, 0] = np.clip(starts, state.lower, state.upper)

    weight = None

    def evaluate(leader: Floats, rows: Floats, count: int) -> tuple[Floats, Floats]:
        nonlocal weight
        problem.repair_follower(leader, rows)
        if not leaning:
            return run.evaluate_followers(leader, rows, count)
        both = run.evaluate(leader, rows)
        run.count(follower_evaluations=count)
        liking = (sign(problem.sense) * both.value - both.violation)[:, np.newaxis]
        if weight is None:
            weight = (
                direction * _LEANING * _spread(both.follower_values, size) / _spread(liking, size)
            )
        return both.follower_values + weight * liking, both.follower_violation

    members = state.members.reshape(len(leader) * size, -1)
    first = evaluate(np.repeat(leader, size, axis=0), members, size * int(state.running.sum()))
    steps.begin(state, *first, direction)

    leader_of_child = np.repeat(leader, steps.CHILDREN, axis=0)
    children = state.children.reshape(len(leader_of_child), -1)
    for generation in range(1, generations + 1):
        if run.remaining == 0 or not (count := steps.ask(state)):
            break
        steps.tell(state, *evaluate(leader_of_child, children, count), direction)
        if generation % _CHECK_EVERY == 0:
            steps.stop_converged(state, _CONVERGED_ALPHA)
    response = state.lower.copy()
    steps.copy_best(state, response)
    return response


def _spread(values: Floats, size: int) -> float:
    """How far a typical first member lies from its population's median, or 1 if none does."""
    populations = values.reshape(-1, size)
    deviation = np.median(np.abs(populations - np.median(populations, axis=1, keepdims=True)))
    return float(deviation) if 0 < deviation < np.inf else 1.0
