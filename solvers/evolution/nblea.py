"""NBLEA, the nested bi-level evolutionary algorithm of Sinha, Malo and Deb (2014)."""

from typing import Annotated, Any

from pydantic import Field, PositiveInt
from pymoo.core.termination import Termination

from bilevel import BilevelProblem
from solvers.base import FollowerUse, Options, Solver
from solvers.evolution.follower import EvolvedFollowers
from solvers.evolution.leader import NestedProblem, Respond, SteadyStateLeader
from solvers.rehearsal import rehearse_once
from solvers.run import Run

PopulationSize = Annotated[int, Field(ge=3, le=10_000)]


class LeaderOptions(Options):
    population: PopulationSize = 20
    """The leader's."""


class NestedOptions(LeaderOptions):
    follower_population: PopulationSize = 30
    follower_generations: PositiveInt = 400
    """At most, for each leader decision. A generation makes three children."""


class NbleaExact(Solver):
    """Evolves the leader, and asks the problem's own follower for each response."""

    name = "nblea-exact"
    family = "evolutionary"
    follower_use: FollowerUse = "exact in solving"
    options: LeaderOptions = LeaderOptions()

    def prepare(self) -> None:
        rehearse_once(NbleaExact, population=3, max_evaluations=100)

    def solve(self, problem: BilevelProblem, run: Run) -> None:
        first = problem.leader.space.sample(run.rng, 1)
        problem.repair_leader(first)
        run.report(problem.solution(first[0]))

        algorithm = SteadyStateLeader(
            size=self.options.population,
            termination=_OutOfTime(run),
            seed=run.rng.integers(2**63),
        )
        algorithm.setup(NestedProblem(problem, run, self.responder(problem, run)))
        reported = None
        while algorithm.has_next():
            algorithm.next()
            if algorithm.opt is not reported and run.remaining > 0:
                reported = algorithm.opt
                run.report(problem.solution(reported[0].X, reported[0].get("Y")))
        run.details.update(generations=algorithm.n_iter - 1, restarts=algorithm.restarts)

    def responder(self, problem: BilevelProblem, run: Run) -> Respond:
        return lambda leader, starts: run.respond(leader)


class Nblea(NbleaExact):
    """Evolves both levels. Its followers are not optimal, so it can claim more than it earns."""

    name = "nblea"
    follower_use = "own"
    options: NestedOptions = NestedOptions()

    def prepare(self) -> None:
        rehearse_once(Nblea, population=3, max_evaluations=2000, follower_generations=10)

    def responder(self, problem: BilevelProblem, run: Run) -> Respond:
        size, generations = self.options.follower_population, self.options.follower_generations
        return EvolvedFollowers(problem, run, size=size, generations=generations)


class _OutOfTime(Termination):
    """Stops when another generation like the last would not end within the budget."""

    def __init__(self, run: Run) -> None:
        super().__init__()
        self._run = run
        self._last_s = run.elapsed

    def _update(self, algorithm: Any) -> float:
        before_s, self._last_s = self._last_s, self._run.elapsed
        return float(self._run.remaining <= self._last_s - before_s)
