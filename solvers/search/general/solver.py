"""The general `search`: restarts of a global method and a local descent on the leader."""

import contextlib
import itertools

from bilevel import BilevelProblem, Problem
from bilevel.variables import Floats
from solvers.base import FollowerUse, Solver
from solvers.rehearsal import rehearse_once
from solvers.run import Run
from solvers.search.general.annealing import anneal
from solvers.search.general.evolution import Evolution
from solvers.search.general.nested import BudgetSpentError, Nested

_MOST_ENUMERATED = 2000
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
            evolve = Evolution(nested, run)
            for restart in itertools.count():
                run.details["restarts"] = restart
                start = landscape.sample(run.rng, 1)[0]
                nested.audit(start)
                if landscape.real.any() and not landscape.whole.any():
                    evolve(start, min(restart, _MOST_DOUBLINGS))
                else:
                    _anneal(nested, run, start, restart)
                nested.recheck()
                if not landscape.real.any() and landscape.combinations <= _MOST_ENUMERATED:
                    for decision in run.rng.permutation(landscape.enumerate(run.rng)):
                        nested.audit(decision)
                    return


def _anneal(nested: Nested, run: Run, start: Floats, restart: int) -> None:
    """Every other cooling starts from the recommendation, and each pair is twice as long."""
    landscape = nested.landscape
    if landscape.width.any():
        rounds = _FIRST_ROUNDS_PER_ENTRY * len(start) << min(restart // 2, _MOST_DOUBLINGS)
        point = nested.best if restart % 2 else landscape.at(start)
        nested.descend(anneal(landscape, run.rng, point, rounds).position)
