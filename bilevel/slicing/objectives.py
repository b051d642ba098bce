"""The objectives that a problem file may give its followers, each with its exact response."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bilevel.judging import CERTIFIED_GAP
from bilevel.slicing import follower, formulas
from bilevel.slicing.cell import Cell
from bilevel.slicing.file import ObjectiveName
from bilevel.two_level import Response
from bilevel.variables import Floats

_FAIR_FORMULAS = {
    "proportional-fair": "Σ over its users of ln(1 + 1000 · R_u / Rmin_n)",
    "max-min": "the m-th highest R_u / rd_u of its users, m = min(users, sub-channels)",
}


class FollowerObjective(NamedTuple):
    formula: str
    values: Callable[[Cell, Floats, Floats], Floats]
    """Of a cell and both levels' rows, with a column for each slice."""
    respond: Callable[[Cell, Floats, float], Response]
    """To a cell, leader rows and the work limit for a row."""


def _respond_as_in_the_paper(cell: Cell, leader: Floats, work: float) -> Response:
    rows, gaps = follower.respond(cell, leader, work)
    for row, owner in np.argwhere(gaps > CERTIFIED_GAP) if work >= follower.REFEREE_WORK else ():
        # Imported late, and so compiled only for the rare slice that needs it.
        from bilevel.slicing.follower import partitions

        if np.sum(leader[row, : cell.snr_per_w.shape[1]] == owner) <= partitions.MOST_SUBCHANNELS:
            value = formulas.follower_values(cell, leader[[row]], rows[[row]])[0, owner]
            gap = partitions.improve(cell, leader[row], owner, value, rows[row])
            gaps[row, owner] = min(gaps[row, owner], gap)
    return Response(rows, gaps)


@functools.cache
def named(name: ObjectiveName) -> FollowerObjective:
    if name == "paper":
        return FollowerObjective(
            "Σ over its covered users of (R_u / rd_u) ^ (P_u / p_n)",
            formulas.follower_values,
            _respond_as_in_the_paper,
        )
    # Imported late, so that a problem with the paper's follower never pays for these kernels.
    from bilevel.slicing.fair import formulas as fair_formulas
    from bilevel.slicing.fair import search

    is_max_min = name == "max-min"

    def respond(cell: Cell, leader: Floats, work: float) -> Response:
        rows, gaps, tie_gap = search.respond(cell, leader, work, is_max_min)
        return Response(rows, gaps, ties_proved=tie_gap <= CERTIFIED_GAP)

    def values(cell: Cell, leader: Floats, rows: Floats) -> Floats:
        return fair_formulas.follower_values(cell, leader, rows, is_max_min)

    return FollowerObjective(_FAIR_FORMULAS[name], values, respond)
