"""The referee of bi-level problems: it re-solves the followers and scores the leader."""

import math

import numpy as np

from bilevel.problem import Verdict, sign, tie_width
from bilevel.two_level import BilevelProblem
from bilevel.variables import Floats

CERTIFIED_GAP = 1e-6
"""A follower's optimum counts as proved when its relative gap is at most this."""


def judge(problem: BilevelProblem, leader: Floats, own_response: Floats | None) -> Verdict:
    """Score one leader decision, a batch of one, and what the solver's own response claims."""
    claimed_value, response_violations = None, []
    if own_response is not None:
        claim = problem.blocks(leader, own_response)
        with np.errstate(all="ignore"):  # A response out of bounds may leave a formula's domain.
            claimed_value = _finite(problem.leader.values(*claim).item())
            response_violations = problem.follower.space.out_of_bounds(own_response[0])
            response_violations += problem.follower.broken(*claim)

    def infeasible(violations: list[str]) -> Verdict:
        return Verdict(
            feasible=False,
            violations=violations,
            claimed_value=claimed_value,
            response_violations=response_violations,
        )

    no_response = problem.blocks(leader, problem.follower.space.anchor[np.newaxis].copy())
    violations = problem.leader.broken(*no_response, leader_only=True)
    if violations := violations + problem.leader.space.out_of_bounds(leader[0]):
        return infeasible(violations)

    response, gaps, _, ties_proved = problem.best_response(leader)
    if own_response is not None and not response_violations:
        _adopt_better_answers(problem, leader, response, gaps[0], own_response)
        if not ties_proved or gaps.max() > CERTIFIED_GAP:
            _adopt_better_tie(problem, leader, response, own_response)
    point = problem.blocks(leader, response)
    if violations := problem.follower.broken(*point) or problem.leader.broken(*point):
        return infeasible(violations)

    gap = float(gaps.max())
    return Verdict(
        feasible=True,
        value=problem.leader.values(*point).item(),
        claimed_value=claimed_value,
        follower_values=problem.follower.values(*point)[0].tolist(),
        certified=ties_proved and gap <= CERTIFIED_GAP,
        follower_gap=_finite(gap),
        metrics=problem.metrics(leader, response),
        response=problem.follower.space.write(response[0]),
        response_violations=response_violations,
    )


def _adopt_better_answers(
    problem: BilevelProblem, leader: Floats, response: Floats, gaps: Floats, own_response: Floats
) -> None:
    """Where an optimum is not proved, take the solver's answer if that follower prefers it.

    A gain within a tie is no reason, since ties go to the leader.
    The gap stays the referee's own, so a solver's response cannot change `certified`.
    """
    unproved = np.flatnonzero(gaps > CERTIFIED_GAP)
    if not unproved.size:
        return
    values, violation = problem.evaluate_followers(leader, response)
    own_values, _ = problem.evaluate_followers(leader, own_response)
    gains = sign(problem.follower.sense) * (own_values - values)
    owner = problem.followers(leader).owner
    for follower in unproved:
        if violation[0, follower] > 0 or gains[0, follower] > tie_width(values[0, follower]):
            np.copyto(response, own_response, where=owner == follower)


def _adopt_better_tie(
    problem: BilevelProblem, leader: Floats, response: Floats, own_response: Floats
) -> None:
    """Take the solver's response if the leader prefers it and no follower loses anything by it."""
    ours, own = problem.evaluate(leader, response), problem.evaluate(leader, own_response)
    losses = sign(problem.follower.sense) * (ours.follower_values - own.follower_values)
    gain = sign(problem.sense) * (own.value - ours.value).item()
    if (losses <= 0).all() and own.violation.item() == 0 and (gain > 0 or ours.violation.item()):
        response[:] = own_response


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None
