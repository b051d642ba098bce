"""`search` for the slicing model as it stands in docs/slicing.md."""

import functools

from bilevel.slicing import SlicingProblem
from solvers.base import Solver
from solvers.rehearsal import rehearse
from solvers.run import Run
from solvers.search.slicing.rounds import Rounds


class Search(Solver):
    """Samples of each slice alone, joined by a dynamic program and annealed."""

    name = "search"
    family = "search"
    accepts = (SlicingProblem,)
    needs_standard_model = True
    follower_use = "exact in solving"

    def prepare(self) -> None:
        _warm_up()

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        rounds = Rounds(problem, run)
        while run.remaining and rounds.market.usable:
            rounds.play()


@functools.cache
def _warm_up() -> None:
    rehearse(Search(max_evaluations=400))
