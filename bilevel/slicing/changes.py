"""How a slicing problem differs from the standard model. Users never declare it."""

from typing import Any, NamedTuple

from bilevel.errors import InputError
from bilevel.levels import Level
from bilevel.slicing.cell import Cell

_METHODS_OF_THE_MODEL = (
    "best_response",
    "blocks",
    "evaluate",
    "evaluate_followers",
    "followers",
    "judge",
    "respond",
    "sense",
)


class Changes(NamedTuple):
    described: tuple[str, ...]
    """Empty for the standard model."""
    keeps_follower: bool
    """The exact follower's answers are still optimal."""
    keeps_ties: bool
    """Among tied answers, the leader still prefers what the standard leader does."""
    keeps_leader_constraints: bool
    """All standard ones remain, so their repair cuts off nothing feasible."""
    keeps_follower_constraints: bool


def detect(problem: Any, base: type, cell: Cell, leader: Level, follower: Level) -> Changes:
    """Compare `problem` with the standard parts. Functions count as equal only if identical."""
    deeper = ["its cell's arrays"] * (problem.cell is not cell) + [
        f"the method {name}"
        for name in _METHODS_OF_THE_MODEL
        if getattr(type(problem), name) is not getattr(base, name)
    ]
    of_leader = _differences(problem.leader, leader)
    of_follower = _differences(problem.follower, follower)
    return Changes(
        described=(
            *(f"the leader's {part}" for part in of_leader),
            *(f"the followers' {part}" for part in of_follower),
            *deeper,
        ),
        keeps_follower=not (of_follower or deeper),
        keeps_ties="objective" not in of_leader
        and all(constraint.leader_only for constraint in problem.leader.constraints),
        keeps_leader_constraints=all(c in problem.leader.constraints for c in leader.constraints),
        keeps_follower_constraints=all(
            c in problem.follower.constraints for c in follower.constraints
        ),
    )


def require_same_variables(role: str, level: object, standard: Level) -> None:
    """The formulas, the rules and the learned solvers all read rows of the standard layout."""
    if not isinstance(level, Level):
        raise InputError(f"vary_{role}: expected it to return a Level, got {level!r}")
    if _layout(level) != _layout(standard):
        raise InputError(
            f"the {role}'s variables cannot change in a slicing problem: narrow them with a "
            "constraint, or write the model as a CustomProblem"
        )


def _layout(level: Level) -> list[Any]:
    return [level.parties, *((v.name, v.kind, v.shape, v.domain()) for v in level.variables)]


def _differences(level: Level, standard: Level) -> list[str]:
    same_aim = (level.sense, level.objective) == (standard.sense, standard.objective)
    same_rules = level.constraints == standard.constraints
    return ["objective"] * (not same_aim) + ["constraints"] * (not same_rules)
