"""NBLEA's lower level: one evolution for each follower of each leader decision, side by side."""

import numpy as np

from bilevel import BilevelProblem
from bilevel.problem import sign
from bilevel.variables import Floats
from solvers.evolution import steps
from solvers.run import Run

_CONVERGED_ALPHA = 1e-5
_CHECK_EVERY = 10
"""Generations. Measuring a population's spread costs as much as making its children."""


def evolve_followers(
    problem: BilevelProblem,
    run: Run,
    leader: Floats,
    starts: Floats | None,
    *,
    size: int,
    generations: int,
) -> Floats:
    """The best response found to each leader row. A row of `starts` joins each first population."""
    direction = sign(problem.follower.sense)
    state = steps.populate(problem.follower, problem.followers(leader), size, run.rng)
    if starts is not None:
        state.members[:, 0] = np.clip(starts, state.lower, state.upper)

    def evaluate(leader: Floats, rows: Floats, count: int) -> tuple[Floats, Floats]:
        problem.repair_follower(leader, rows)
        return run.evaluate_followers(leader, rows, count)

    members = state.members.reshape(len(leader) * size, -1)
    first = evaluate(np.repeat(leader, size, axis=0), members, size * int(state.running.sum()))
    steps.begin(state, *first, direction)

    leader_of_child = np.repeat(leader, steps.CHILDREN, axis=0)
    children = state.children.reshape(len(leader_of_child), -1)
    for generation in range(1, generations + 1):
        if run.remaining == 0 or not (count := steps.ask(state)):
            break
        steps.tell(state, *evaluate(leader_of_child, children, count), direction)
        if generation % _CHECK_EVERY == 0:
            steps.stop_converged(state, _CONVERGED_ALPHA)
    response = state.lower.copy()
    steps.copy_best(state, response)
    return response
