"""The one simulator, which the referee, the rules, training and Gymnasium all step.

    while waiting(state):
        advance(state, accept)

A compiled policy may call `request`, `free_bandwidth`, `fits` and `list_in_service`. They show what
a policy may know; the arrays of a Simulation hold the future too.

There is no queue of departures. Each row of a trace knows the row by which it has ended, and an
accepted request leaves its bandwidth there, to be picked up in passing. Bandwidth is counted in
whole quanta of 2^-52 of the capacity or so, which never drift.
"""

import math
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bilevel.admission.scenario import Scenario
from bilevel.admission.trace import Records, Trace
from bilevel.compiled import fused_kernel, lean_kernel
from bilevel.variables import Flags, Floats, Integers

FIT_TOLERANCE: Final = 1e-9
"""Relative to the capacity."""

SERVING: Final = np.dtype(
    [
        ("class_index", np.int64),
        ("is_scale", np.bool_),
        ("bandwidth", np.float64),
        ("remaining", np.float64),  # NaN where durations are hidden.
    ]
)

_LINK: Final = np.dtype(
    [
        ("pause_row", np.uint64),
        ("room_quanta", np.int64),  # What is free, and the slack by which a request may exceed it.
        ("slack_quanta", np.int64),
        ("quanta_per_unit", np.float64),
        ("durations_known", np.bool_),
        ("row", np.uint64),  # The request that waits for an answer.
        ("decisions", np.int64),
        ("listed_until_row", np.int64),
        ("listed_count", np.int64),
        ("branched_at_row", np.int64),
    ],
    align=True,
)
_ONE: Final = np.uint64(1)
_MORE_THAN_ANY_LINK_QUANTA: Final = 2.0**60


class Simulation(NamedTuple):
    rows: Records
    link: Records
    """One record, of the numbers that change."""
    accepted: Flags
    """For each row, and then one True, which stands for NO_PARENT."""
    returning_quanta: Integers
    """A ring over the rows ahead: the bandwidth that is free again at each."""
    tariff: Floats
    listed_rows: NDArray[np.uint32]
    in_service: Records
    """Records of SERVING, which `list_in_service` fills."""


class Request(NamedTuple):
    time: float
    class_index: int
    is_scale: bool
    bandwidth: float
    duration: float
    """NaN where durations are hidden."""


def start(scenario: Scenario, trace: Trace, first_row: int = 0) -> Simulation:
    """An empty link, with the deployment in `first_row` waiting."""
    quanta_per_unit = 2.0 ** (52 - math.frexp(scenario.capacity)[1])
    free_quanta = int(scenario.capacity * quanta_per_unit)
    slack_quanta = int(FIT_TOLERANCE * free_quanta)
    given = len(trace), free_quanta + slack_quanta, slack_quanta, quanta_per_unit
    link = np.array(
        [(*given, scenario.durations_known, first_row, 0, first_row, 0, first_row)], _LINK
    )
    accepted = np.zeros(len(trace) + 1, np.bool_)
    accepted[-1] = True
    return Simulation(
        trace.rows,
        link,
        accepted,
        np.zeros(1 << trace.longest_stay_rows.bit_length(), np.int64),
        scenario.tariff,
        np.empty(trace.longest_stay_rows, np.uint32),
        np.empty(trace.longest_stay_rows, SERVING),
    )


def pause_at(state: Simulation, row: int) -> None:
    """Make `waiting` false from `row` on, so that a compiled loop hands control back."""
    state.link["pause_row"] = min(row, len(state.rows))


def decisions(state: Simulation) -> int:
    """How many requests have been answered."""
    return int(state.link["decisions"][0])


@lean_kernel
def waiting(state: Simulation) -> bool:
    """Whether a request waits for an answer. The kernels below need one."""
    return state.link[0].row < state.link[0].pause_row


@lean_kernel
def request(state: Simulation) -> Request:
    row = state.rows[state.link[0].row]
    duration = row.duration if state.link[0].durations_known else math.nan
    return Request(row.time, int(row.class_index), row.parent >= 0, row.bandwidth, duration)


@lean_kernel
def free_bandwidth(state: Simulation) -> float:
    link = state.link[0]
    return max(link.room_quanta - link.slack_quanta, 0) / link.quanta_per_unit


@fused_kernel
def _quanta(bandwidth: float, quanta_per_unit: float) -> int:
    return int(min(bandwidth * quanta_per_unit, _MORE_THAN_ANY_LINK_QUANTA))


@lean_kernel
def fits(state: Simulation) -> bool:
    link = state.link[0]
    return _quanta(state.rows[link.row].bandwidth, link.quanta_per_unit) <= link.room_quanta


@lean_kernel
def list_in_service(state: Simulation) -> int:
    """Put the requests in service, oldest first, in `state.in_service`, and return their number."""
    link, count = state.link[0], 0
    now_row = np.int64(link.row)
    for position in range(link.listed_count):
        if state.rows[state.listed_rows[position]].release > now_row:
            state.listed_rows[count] = state.listed_rows[position]
            count += 1
    for index in range(link.listed_until_row, now_row):
        if state.accepted[index] & (state.rows[index].release > now_row):
            state.listed_rows[count] = index
            count += 1
    link.listed_until_row, link.listed_count = now_row, count
    now = state.rows[now_row].time
    for position in range(count):
        row, entry = state.rows[state.listed_rows[position]], state.in_service[position]
        entry.class_index = row.class_index
        entry.is_scale = row.parent >= 0
        entry.bandwidth = row.bandwidth
        entry.remaining = row.time - now + row.duration if link.durations_known else math.nan
    return count


@lean_kernel
def reward(state: Simulation, granted: bool) -> float:
    """The waiting request's income, or minus its penalty. It rests on what policies may not see."""
    row = state.rows[state.link[0].row]
    price, penalty = state.tariff[row.class_index, 0], state.tariff[row.class_index, 1]
    return (price if granted else -penalty * (row.parent >= 0)) * row.bandwidth * row.duration


@fused_kernel
def _mask_if_negative(number: int | np.int64) -> int:
    return int(number >> 63)


@fused_kernel
def _answer(state: Simulation, index: np.uint64, room: int, quanta: int, accept: bool) -> int:
    """Answer one row, and give the room that is left, in quanta.

    Most scale requests end before the next row, and so hold nothing. Their 0 goes to place 0, or
    the next row would wait for that write. Masks keep these choices free of branches.
    """
    ring, release = state.returning_quanta, np.int64(state.rows[index].release)
    outlasts = _mask_if_negative(np.int64(index) + 1 - release)
    too_large = _mask_if_negative(room - quanta)
    held = (quanta & outlasts & -np.int64(accept)) & ~too_large
    ring[np.uint64(release & outlasts & (len(ring) - 1))] += held
    state.accepted[index] = accept & (too_large == 0)
    return int(room - held)


@fused_kernel
def _pick_up(state: Simulation, index: np.uint64) -> int:
    """The quanta that are free again at this row."""
    place = index & np.uint64(len(state.returning_quanta) - 1)
    quanta, state.returning_quanta[place] = state.returning_quanta[place], 0
    return quanta


@fused_kernel
def _is_asked(state: Simulation, index: np.uint64) -> bool:
    """Refused deployments issue no scale requests. Without a sign, NO_PARENT lies past all rows."""
    parent = np.uint64(np.uint32(state.rows[index].parent))
    return state.accepted[min(parent, np.uint64(len(state.rows)))]


@fused_kernel
def _move_on(state: Simulation, index: np.uint64, room: int) -> None:
    """Stop at the next request after this row."""
    while True:
        index += _ONE
        room += _pick_up(state, index)
        if index >= np.uint64(len(state.rows)) or _is_asked(state, index):
            break
    link = state.link[0]
    link.row, link.room_quanta = index, room


@lean_kernel
def advance(state: Simulation, accept: bool) -> float:
    """Answer the waiting request and move to the next. Returns the answer's `reward`.

    What does not fit is refused.
    """
    link = state.link[0]
    quanta = _quanta(state.rows[link.row].bandwidth, link.quanta_per_unit)
    room = _answer(state, link.row, link.room_quanta, quanta, accept)
    earned = reward(state, state.accepted[link.row])
    _move_on(state, link.row, room)
    link.decisions += 1
    return earned


@lean_kernel
def accept_all(*fields: Any) -> None:
    """`advance(state, True)` while a request waits, without a branch that depends on the trace.

    Call it with `*state`: Numba takes longer to type a named tuple than to play 1,000 rows.
    """
    state = Simulation(*fields)
    link = state.link[0]
    index, end, room, per_unit = link.row, link.pause_row, link.room_quanta, link.quanta_per_unit
    if index >= end:
        return
    decisions = 0
    while index < end:
        is_asked, quanta = _is_asked(state, index), _quanta(state.rows[index].bandwidth, per_unit)
        room += _pick_up(state, index)
        room = _answer(state, index, room, quanta, is_asked)
        index, decisions = index + _ONE, decisions + is_asked
    _move_on(state, end - _ONE, room)
    link.decisions += decisions


@lean_kernel
def branch(state: Simulation, twin: Simulation, rows_ahead: int) -> None:
    """Bring `twin`, which started like `state`, to where `state` is, to try other answers there.

    It pauses after `rows_ahead` rows, which lets the copy be as short as that.
    """
    link, other, mask = state.link[0], twin.link[0], len(state.returning_quanta) - 1
    now_row = np.int64(link.row)
    for index in range(other.branched_at_row, max(now_row, np.int64(other.row))):
        twin.accepted[index] = state.accepted[index]
    for index in range(now_row, now_row + rows_ahead):
        twin.returning_quanta[index & mask] = state.returning_quanta[index & mask]
    for position in range(link.listed_count):
        twin.listed_rows[position] = state.listed_rows[position]
    twin.link[0] = link
    other.branched_at_row = now_row
    other.pause_row = min(np.int64(link.pause_row), now_row + rows_ahead)


@lean_kernel
def replay(state: Simulation, wanted: Flags, totals: Floats) -> None:
    """Answer each row as `wanted` says, and add up what happens.

    `totals[class, is_scale, accepted]` gains the number of requests, their reward, and their
    bandwidth × duration.
    """
    while waiting(state):
        index = state.link[0].row
        row = state.rows[index]
        earned = advance(state, wanted[index])
        cell = totals[row.class_index, int(row.parent >= 0), int(state.accepted[index])]
        cell[0] += 1
        cell[1] += earned
        cell[2] += row.bandwidth * row.duration
