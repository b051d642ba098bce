"""The exact answer of a lone follower with few enough whole points to try them all."""

import math

import numpy as np

from bilevel.problem import sign, tie_width
from bilevel.two_level import BilevelProblem, Evaluation, Response
from bilevel.variables import Floats, whole_rows

_MOST_POINTS = 50_000
_MOST_ENTRIES_A_BATCH = 2_000_000


def applies(problem: BilevelProblem) -> bool:
    space = problem.follower.space
    is_whole = problem.follower.parties == 1 and bool(space.whole.all())
    return is_whole and math.prod((space.upper - space.lower + 1).tolist()) <= _MOST_POINTS


def respond(problem: BilevelProblem, leader: Floats) -> Response:
    """For each leader row, the follower's optimum that the leader likes best."""
    rows, evaluations = np.empty((len(leader), problem.follower.space.size)), 0
    for index, decision in enumerate(leader):
        _, (lower,), (upper,) = problem.followers(decision[np.newaxis])
        points = whole_rows(lower, upper)
        rows[index] = points[_chosen(problem, _evaluate(problem, decision, points))]
        evaluations += len(points)
    return Response(rows, np.zeros((len(leader), 1)), evaluations)


best_response = respond


def _evaluate(problem: BilevelProblem, decision: Floats, points: Floats) -> Evaluation:
    """In batches, since each point needs its own copy of the decision."""
    batches = np.array_split(points, 1 + len(points) * len(decision) // _MOST_ENTRIES_A_BATCH)
    results = [problem.evaluate(np.tile(decision, (len(batch), 1)), batch) for batch in batches]
    return Evaluation(*map(np.concatenate, zip(*results, strict=True)))


def _chosen(problem: BilevelProblem, result: Evaluation) -> int:
    violation = result.follower_violation[:, 0]
    merit = sign(problem.follower.sense) * result.follower_values[:, 0]
    best = merit[violation == violation.min()].max()
    # Terms that the follower cannot change swell its values but not their range, and widen no tie.
    width = tie_width(min(abs(best), np.ptp(merit))) + 4 * np.spacing(abs(best))
    leader_cost = -sign(problem.sense) * result.value
    return int(np.lexsort((leader_cost, result.violation, merit < best - width, violation))[0])
