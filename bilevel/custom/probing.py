"""Trying a user's model at random points, so that a mistake shows before any solver runs."""

import numpy as np

from bilevel.errors import InputError
from bilevel.levels import Level
from bilevel.two_level import BilevelProblem
from bilevel.variables import Floats

_PROBE_ROWS = 37
"""Unlike any likely size of a variable, so that a sum over the wrong axis has the wrong shape."""


def probe(problem: BilevelProblem) -> None:
    """Raise InputError for a mistake in the levels or in what their functions give."""
    for role in "leader", "follower":
        if not isinstance(level := getattr(problem, role, None), Level):
            raise InputError(f"{role}: expected a Level, got {level!r}")
    if shared := problem.leader.space.variables.keys() & problem.follower.space.variables.keys():
        raise InputError(f"the variable {min(shared)!r} belongs to both levels; rename one")
    if problem.leader.trusted and problem.follower.trusted:
        return
    if unbounded := problem.unbounded_because:
        raise InputError(unbounded)
    rng = np.random.default_rng(0)
    leader = problem.leader.space.sample(rng, _PROBE_ROWS)
    problem.repair_leader(leader)
    owner, lower, upper = problem.followers(leader)
    follower, other = (
        np.clip(problem.follower.space.sample(rng, _PROBE_ROWS), lower, upper) for _ in range(2)
    )
    _require_separate_rows(problem, leader, follower)
    if problem.follower.parties > 1:
        moved = np.where(owner == 0, other, follower)
        before, after = (problem.evaluate_followers(leader, rows) for rows in (follower, moved))
        if not np.allclose(np.array(before)[..., 1:], np.array(after)[..., 1:]):
            raise InputError(
                "one follower's objective or constraints depend on another follower's variables; "
                "each column must depend on that follower's own entries alone"
            )


def _require_separate_rows(problem: BilevelProblem, leader: Floats, follower: Floats) -> None:
    """A sum over the whole batch has a plausible shape once it is added to something else."""
    together, alone = problem.blocks(leader, follower), problem.blocks(leader[-1:], follower[-1:])
    for role, level in ("leader", problem.leader), ("follower", problem.follower):
        for what, function in ("objective", level.values), ("constraints", level.excesses):
            if not np.allclose(function(*together)[-1], function(*alone)[0]):
                raise InputError(
                    f"the {role}'s {what}: one point's result depends on the others in its batch. "
                    "Every variable has the batch as its first axis, so sum with axis=1"
                )


def signature(problem: BilevelProblem) -> list[float]:
    """A few sums over fixed points, which differ between two instances of one model."""
    rng = np.random.default_rng(0)
    leader = problem.leader.space.sample(rng, _PROBE_ROWS)
    _, lower, upper = problem.followers(leader)
    follower = np.clip(problem.follower.space.sample(rng, _PROBE_ROWS), lower, upper)
    parts = leader, follower, *problem.evaluate(leader, follower)
    return np.nan_to_num([np.abs(part).sum() for part in parts]).tolist()
