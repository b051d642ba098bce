"""`exact` for the slicing model as it stands in docs/slicing.md."""

from typing import Annotated

from pydantic import Field

from bilevel import Problem
from bilevel.slicing import SlicingProblem
from solvers.base import Options, Solver
from solvers.programming import milp
from solvers.programming.exact import fair
from solvers.programming.exact.boxes import OutOfReachError
from solvers.programming.exact.proof import Proof, warm_up
from solvers.programming.limits import Limits
from solvers.run import Run
from solvers.search.slicing.rounds import MOST_SLICES, Rounds

_FIRST_ROUNDS = 3
_RELAXATION_SHARE = 0.6
_CUTS_OVER_RELAXATION = 2
"""HiGHS looks at its clock seldom, so cuts need this many times the relaxation's time left."""


class ExactOptions(Options):
    gap: Annotated[float, Field(ge=1e-7, lt=1)] = 5e-7
    """Stop once the bound is this close to the best value, relative."""


class Exact(Solver):
    """A bound that respects the followers' optimality, with `search`'s decision."""

    name = "exact"
    family = "mathematical programming"
    accepts = (SlicingProblem,)
    needs_standard_model = True
    follower_use = "exact in solving"
    options: ExactOptions = ExactOptions()

    def declines(self, problem: Problem) -> str | None:
        if isinstance(problem, SlicingProblem) and problem.slice_count > MOST_SLICES:
            return f"exact takes at most {MOST_SLICES} slices; milp gives a bound"
        return super().declines(problem)

    def prepare(self) -> None:
        warm_up()
        milp.Milp().prepare()

    def solve(self, problem: SlicingProblem, run: Run) -> None:
        rounds, bound = Rounds(problem, run), Limits(problem).bound()
        run.bound(bound)

        def is_open(bound: float) -> bool:
            is_loose = bound > rounds.value * (1 + self.options.gap)
            return is_loose and run.remaining > 0 and rounds.market.usable > 0

        for _ in range(_FIRST_ROUNDS):
            if is_open(bound) and run.remaining > _RELAXATION_SHARE * run.budget:
                rounds.play()
        start_s, source = run.elapsed, "the high-point one"
        if is_open(bound):
            bound = milp.prove(problem, run, milp.MilpOptions().gap, reports=False)
        has_time = run.remaining > _CUTS_OVER_RELAXATION * (run.elapsed - start_s)
        if is_open(bound) and has_time and problem.file.follower_objective != "paper":
            if (with_cuts := fair.prove(problem, run)) < bound:
                bound, source = with_cuts, "the high-point one with that follower's cuts"
            run.bound(bound)
        if not is_open(bound):
            return
        try:
            proof = Proof(problem, run, rounds)
        except OutOfReachError as reason:
            run.details["not_proved_because"] = f"{reason}, so its bound is {source}"
            while is_open(bound):
                rounds.play()
        else:
            while is_open(min(bound, proof.bound)):
                proof.advance()
                run.bound(proof.bound)
            run.details["boxes_refined"] = proof.steps
