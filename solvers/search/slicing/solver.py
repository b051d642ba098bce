"""`search` for the slicing model as it stands in docs/slicing.md."""

from bilevel import Problem
from bilevel.slicing import SlicingProblem
from solvers.base import Solver
from solvers.programming.exact.boxes import OutOfReachError
from solvers.programming.exact.proof import Proof, warm_up
from solvers.run import Run
from solvers.search.slicing.rounds import MOST_SLICES, Rounds

_RESPONSES_UNAIDED = 70_000
"""About a second on the paper's cell. The windows that guesses have missed by then are rare."""
_PROVED_GAP = 5e-7


class Search(Solver):
    """Samples of each slice alone, joined by a dynamic program and annealed."""

    name = "search"
    family = "search"
    accepts = (SlicingProblem,)
    needs_standard_model = True
    follower_use = "exact in solving"

    def declines(self, problem: Problem) -> str | None:
        if isinstance(problem, SlicingProblem) and problem.slice_count > MOST_SLICES:
            return f"search's method for slicing takes at most {MOST_SLICES} slices"
        return super().declines(problem)

    def prepare(self) -> None:
        warm_up()

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        rounds = Rounds(problem, run)
        if not rounds.market.usable:
            return
        while run.remaining and run.evaluations < _RESPONSES_UNAIDED:
            rounds.play()
        try:
            scout = Proof(problem, run, rounds) if run.remaining else None
        except OutOfReachError:
            scout = None
        while run.remaining and not (scout and scout.gap <= _PROVED_GAP * rounds.value):
            # What `exact` cannot rule out is where a better decision would be.
            steps_due = scout.steps + run.evaluations // 20 if scout else 0
            while scout and run.remaining and scout.steps < steps_due and scout.advance():
                pass
            rounds.play()
