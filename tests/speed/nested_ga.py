"""The peer of `nblea`: pymoo's plain GA at both levels, one follower GA for each slice.

It evaluates whole generations through our batch functions and uses our repairs, so the two differ
in the algorithm and its overhead alone. Whole-number entries are rounded, as pymoo's manual does.
"""

import math

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.core.repair import Repair
from pymoo.optimize import minimize

from bilevel.problem import sign
from solvers import Options, Solver


class NestedGaOptions(Options):
    population: int = 20
    generations: int = 20
    follower_generations: int = 20


class NestedGa(Solver):
    name = "nested-ga"
    follower_use = "own"
    options = NestedGaOptions()

    def solve(self, problem, run):
        space, best = problem.leader.space, (math.inf, math.inf)

        def evaluate(leader):
            nonlocal best
            responses = np.array([self._respond(problem, run, row) for row in leader])
            result = run.evaluate(leader, responses)
            cost = -sign(problem.sense) * result.value
            violation = result.violation + result.follower_violation.sum(axis=1)
            row = np.lexsort((cost, violation))[0]
            if (violation[row], cost[row]) < best:
                best = violation[row], cost[row]
                run.report(problem.solution(leader[row], responses[row]))
            return cost, violation

        level = _Level(space.lower, space.upper, space.whole, problem.repair_leader, evaluate)
        self._evolve(level, self.options.generations, run)

    def _respond(self, problem, run, leader):
        owner, lower, upper = (part[0] for part in problem.followers(leader[np.newaxis]))
        response = lower.copy()
        for party in np.unique(owner[owner >= 0]):
            own = owner == party
            level = _follower_level(problem, run, leader, party, own, lower, upper)
            response[own] = self._evolve(level, self.options.follower_generations, run)
        return response

    def _evolve(self, level, generations, run):
        algorithm = GA(
            pop_size=self.options.population, repair=_Mend(), return_least_infeasible=True
        )
        seed = int(run.rng.integers(2**31))
        return minimize(level, algorithm, ("n_gen", generations), seed=seed, copy_algorithm=False).X


def _follower_level(problem, run, leader, party, own, lower, upper):
    def whole_rows(entries):
        rows = np.tile(lower, (len(entries), 1))
        rows[:, own] = entries
        return np.tile(leader, (len(entries), 1)), rows

    def repair(entries):
        leaders, rows = whole_rows(entries)
        problem.repair_follower(leaders, rows)
        entries[:] = rows[:, own]

    def evaluate(entries):
        values, violation = run.evaluate_followers(*whole_rows(entries), count=len(entries))
        return -sign(problem.follower.sense) * values[:, party], violation[:, party]

    return _Level(lower[own], upper[own], problem.follower.space.whole[own], repair, evaluate)


class _Level(Problem):
    def __init__(self, lower, upper, whole, repair, evaluate):
        margin = 0.499 * whole  # So that rounding gives the first and last values a full share.
        super().__init__(n_var=len(lower), n_ieq_constr=1, xl=lower - margin, xu=upper + margin)
        self.whole, self.repair, self._results = whole, repair, evaluate

    def _evaluate(self, rows, out):
        out["F"], out["G"] = self._results(rows)


class _Mend(Repair):
    def _do(self, level, rows, **context):
        rows = np.ascontiguousarray(np.where(level.whole, np.rint(rows), rows))
        level.repair(rows)
        return rows
