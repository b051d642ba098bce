"""The general `search`: restarts of a global method and a local descent on the leader."""

import contextlib
import functools
import itertools

import numpy as np

from bilevel import BilevelProblem
from bilevel.numerical.descent import Descent, Differences
from bilevel.numerical.landscape import Landscape, Point
from solvers.base import FollowerUse, Solver
from solvers.rehearsal import rehearse
from solvers.run import Run
from solvers.search.general.annealing import anneal
from solvers.search.general.cma import cma_es, default_population
from solvers.search.general.nested import BudgetSpentError, Nested

_THROUGH_THE_FOLLOWER = Differences(1e-4, 1e-7, central=True)
"""Wide enough that a response's own errors do not show in the leader's slopes."""
_MOST_ENUMERATED = 2000
_ENUMERATED_AT_ONCE = 8
_FIRST_STEP = 0.3
_FIRST_DESCENT = 8
"""The generation of CMA-ES from whose best point a descent starts. Then twice that, and so on."""
_MOST_DOUBLINGS = 6
_FIRST_ROUNDS_PER_ENTRY = 4


class Search(Solver):
    """CMA-ES or annealing on the leader, with local descents and a warm-started follower."""

    name = "search"
    family = "search"
    follower_use: FollowerUse = "exact in solving"

    def prepare(self) -> None:
        _warm_up()

    def solve(self, problem: BilevelProblem, run: Run) -> None:
        first = problem.leader.space.sample(run.rng, 1)
        problem.repair_leader(first)
        run.report(problem.solution(first[0]))
        with contextlib.suppress(BudgetSpentError):
            nested = Nested(problem, run)
            landscape = nested.landscape
            if not landscape.real.any() and landscape.combinations <= _MOST_ENUMERATED:
                _enumerate(nested, run.rng)
                return
            for restart in itertools.count():
                run.details["restarts"] = restart
                start = nested.start(landscape.sample(run.rng, 1)[0])
                method = _anneal if landscape.whole.any() else _evolve
                method(nested, run.rng, start, restart)
                nested.recheck()


def _enumerate(nested: Nested, rng: np.random.Generator) -> None:
    decisions = rng.permutation(nested.landscape.enumerate(rng))
    nested.start(decisions[0])
    for first in range(1, len(decisions), _ENUMERATED_AT_ONCE):
        nested.landscape.evaluate(decisions[first : first + _ENUMERATED_AT_ONCE])
        nested.settle()


def _evolve(nested: Nested, rng: np.random.Generator, start: Point, restart: int) -> None:
    landscape, middle = nested.landscape, start.position
    if len(landscape.tolerance):
        start = _descent(landscape).unhindered(landscape, start.position)
    _descend(nested, start)
    population = default_population(landscape) << min(restart, _MOST_DOUBLINGS)
    generations = cma_es(landscape, rng, middle, _FIRST_STEP, population)
    latest, next_descent = start, _FIRST_DESCENT
    for generation, latest in enumerate(generations, 1):
        if generation == next_descent:
            _descend(nested, latest)
            next_descent *= 2
    _descend(nested, latest)


def _anneal(nested: Nested, rng: np.random.Generator, start: Point, restart: int) -> None:
    """Every other cooling starts from the recommendation, and each pair is twice as long."""
    doublings = min(restart // 2, _MOST_DOUBLINGS)
    rounds = _FIRST_ROUNDS_PER_ENTRY * len(start.position) << doublings
    _descend(nested, anneal(nested.landscape, rng, nested.best if restart % 2 else start, rounds))


def _descent(landscape: Landscape) -> Descent:
    return Descent(_THROUGH_THE_FOLLOWER, most_steps=10 + 2 * int(landscape.real.sum()))


def _descend(nested: Nested, start: Point) -> None:
    _descent(nested.landscape)(nested.landscape, nested.landscape.at(start.position))
    nested.settle()


@functools.cache
def _warm_up() -> None:
    rehearse(Search(max_evaluations=600))
