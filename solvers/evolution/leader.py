"""NBLEA's upper level, as a pymoo problem and a pymoo algorithm on flat arrays."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population
from pymoo.core.problem import Problem

from bilevel import BilevelProblem, Followers
from bilevel.problem import sign
from bilevel.variables import Floats
from solvers.evolution import steps
from solvers.run import Run

Respond = Callable[[Floats, Floats | None], Floats]
"""Gives the followers' rows for leader rows, and for rows to start from if there are any."""

_CONVERGED_ALPHA = 1e-4
_MINIMISE = sign("min")


class NestedProblem(Problem):
    """The leader's problem with the followers folded in.

    F is the leader's cost, G the violation at both levels together, and Y the response.
    """

    def __init__(self, bilevel: BilevelProblem, run: Run, respond: Respond) -> None:
        space = bilevel.leader.space
        super().__init__(
            n_var=space.size,
            n_ieq_constr=1,
            xl=space.lower,
            xu=space.upper,
            replace_nan_values_by=math.inf,
        )
        self.bilevel = bilevel
        self._run = run
        self._respond = respond

    def _evaluate(self, leader: Floats, out: dict[str, Floats], starts: Floats | None) -> None:
        out["Y"] = self._respond(leader, starts)
        result = self._run.evaluate(leader, out["Y"])
        out["F"] = -sign(self.bilevel.sense) * result.value
        out["G"] = result.violation + result.follower_violation.sum(axis=1)


class SteadyStateLeader(Algorithm):
    """Each iteration evaluates three decisions: first members, or else children.

    It makes no infills, pymoo's way for an algorithm to evaluate for itself, since a `Population`
    costs more than an exact follower does. `opt` is the best decision of all restarts.
    """

    def __init__(self, *, size: int, **settings: Any) -> None:
        super().__init__(**settings)
        self._size = size
        self._best = (math.inf, math.inf)
        self.restarts = 0

    def _initialize_advance(self, infills: None = None) -> None:
        self._start_afresh()
        self._advance()

    def _advance(self, infills: None = None) -> None:
        if self._evaluated < self._size:
            self._evaluate_first_members()
        else:
            self._breed()
        if not self._state.running.item():
            self.restarts += 1
            self._start_afresh()

    def _set_optimum(self) -> None:
        """`_evaluate` keeps it up to date."""

    def _start_afresh(self) -> None:
        problem = self.problem.bilevel
        space = problem.leader.space
        everything = Followers(
            np.zeros((1, space.size), np.int64), space.lower[np.newaxis], space.upper[np.newaxis]
        )
        self._state = steps.populate(problem.leader, everything, self._size, self.random_state)
        self._responses = np.empty((self._size, problem.follower.space.size))
        self._first_results = np.empty((2, self._size, 1))
        self._evaluated = 0

    def _evaluate_first_members(self) -> None:
        batch = slice(self._evaluated, self._evaluated + steps.CHILDREN)
        *results, self._responses[batch] = self._evaluate(self._state.members[0, batch], None)
        self._first_results[:, batch] = results
        self._evaluated = batch.stop
        if self._evaluated >= self._size:
            cost, violation = self._first_results
            steps.begin(self._state, cost, violation, _MINIMISE)

    def _breed(self) -> None:
        state = self._state
        steps.ask(state)
        starts = self._responses[steps.nearest_members(state)]
        cost, violation, responses = self._evaluate(state.children[0], starts)
        steps.tell(state, cost, violation, _MINIMISE)
        for response, member in zip(responses, state.placed[0, 0].tolist(), strict=True):
            if member != steps.DISCARDED:
                self._responses[member] = response
        steps.stop_converged(state, _CONVERGED_ALPHA)

    def _evaluate(self, leader: Floats, starts: Floats | None) -> tuple[Floats, Floats, Floats]:
        self.problem.bilevel.repair_leader(leader)
        cost, violation, responses = self.problem.evaluate(
            leader, starts, return_values_of=["F", "G", "Y"]
        )
        self.evaluator.n_eval += len(leader)
        for row, rank in enumerate(zip(violation[:, 0].tolist(), cost[:, 0].tolist(), strict=True)):
            if rank < self._best:
                self._best = rank
                self.opt = Population.new(
                    X=leader[[row]], F=cost[[row]], G=violation[[row]], Y=responses[[row]]
                )
        return cost, violation, responses
