"""The general `search`: restarts of a global method and a local descent on the leader."""

import contextlib
import itertools

import numpy as np

from bilevel import BilevelProblem, Problem
from bilevel.numerical.descent import Descent
from bilevel.numerical.differences import Differences
from bilevel.numerical.landscape import Landscape
from bilevel.variables import Floats
from solvers.base import FollowerUse, Solver
from solvers.rehearsal import rehearse_once
from solvers.run import Run
from solvers.search.general.annealing import anneal
from solvers.search.general.cma import cma_es, default_population
from solvers.search.general.nested import BudgetSpentError, Nested

_WIDE = Differences(1e-4, 1e-7, central=True)
"""Wide enough that a response's own errors do not show in the leader's slopes."""
_NARROW = Differences(3e-7, 1e-9, central=True)
"""For the last steps into a kink, which wide differences blur."""
_MOST_ENUMERATED = 2000
_FIRST_STEP = 0.3
_FIRST_DESCENT = 8
"""The generation of CMA-ES from whose best point a descent starts. Then twice that, and so on."""
_MOST_DOUBLINGS = 6
_FIRST_ROUNDS_PER_ENTRY = 8


class Search(Solver):
    """CMA-ES or annealing on the leader, with local descents and a warm-started follower."""

    name = "search"
    family = "search"
    follower_use: FollowerUse = "own"

    def prepare(self) -> None:
        rehearse_once(Search, max_evaluations=600)

    def set_up(self, problem: Problem) -> None:
        is_exact = isinstance(problem, BilevelProblem) and problem.has_exact_follower
        self.follower_use = "exact in solving" if is_exact else "own"

    def solve(self, problem: BilevelProblem, run: Run) -> None:
        first = problem.leader.space.sample(run.rng, 1)
        problem.repair_leader(first)
        run.report(problem.solution(first[0]))
        with contextlib.suppress(BudgetSpentError):
            nested = Nested(problem, run)
            landscape = nested.landscape
            method = _evolve if landscape.real.any() and not landscape.whole.any() else _anneal
            for restart in itertools.count():
                run.details["restarts"] = restart
                start = landscape.sample(run.rng, 1)[0]
                nested.audit(start)
                method(nested, run.rng, start, restart)
                nested.recheck()
                if not landscape.real.any() and landscape.combinations <= _MOST_ENUMERATED:
                    for decision in run.rng.permutation(landscape.enumerate(run.rng)):
                        nested.audit(decision)
                    return


def _evolve(nested: Nested, rng: np.random.Generator, start: Floats, restart: int) -> None:
    landscape, latest = nested.landscape, start
    if dropped := nested.leader_constraint_count:
        latest = _descent(landscape).unhindered(landscape, start, dropped).position
    _descend(nested, latest)
    population = default_population(landscape) << min(restart, _MOST_DOUBLINGS)
    next_descent = _FIRST_DESCENT
    for generation, latest in enumerate(cma_es(landscape, rng, start, _FIRST_STEP, population), 1):
        if generation == next_descent:
            _descend(nested, latest)
            next_descent *= 2
    _descend(nested, latest)


def _anneal(nested: Nested, rng: np.random.Generator, start: Floats, restart: int) -> None:
    """Every other cooling starts from the recommendation, and each pair is twice as long."""
    landscape = nested.landscape
    if landscape.width.any():
        rounds = _FIRST_ROUNDS_PER_ENTRY * len(start) << min(restart // 2, _MOST_DOUBLINGS)
        point = nested.best if restart % 2 else landscape.at(start)
        _descend(nested, anneal(landscape, rng, point, rounds).position)


def _descent(landscape: Landscape, differences: Differences = _WIDE) -> Descent:
    return Descent(differences, most_steps=10 + 2 * int(landscape.real.sum()))


def _descend(nested: Nested, start: Floats) -> None:
    landscape, before = nested.landscape, nested.best
    _descent(landscape)(landscape, landscape.at(start))
    nested.settle()
    if nested.best.rank < before.rank:
        _descent(landscape, _NARROW)(landscape, landscape.at(nested.best.position))
        nested.settle()
