"""The exact follower of the slicing problem. docs/referee.md explains the method."""

from bilevel.slicing.follower.search import REFEREE_WORK, SOLVER_WORK, respond

__all__ = ["REFEREE_WORK", "SOLVER_WORK", "respond"]
