"""What is kept of one trial, and the check of its proofs against the other trials."""

import functools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from benchmarks.results.stated import Stated, read_details
from bilevel import Sense, Verdict
from bilevel.problem import sign
from solvers.journal import Counts
from solvers.result import Status

_BOUND_TOLERANCE = 1e-6
ROUNDING = 1e-9
"""Values this close are equal, however near to zero they are."""


class Incumbent(NamedTuple):
    """A recommendation that was the latest at a checkpoint, as far as statistics need it."""

    seconds: float
    value: float | None
    """None if it is infeasible."""
    certified: bool
    counts: Counts


class Refereed(BaseModel, frozen=True):
    """The same recommendation in full."""

    seconds: float
    solution: dict[str, Any]
    verdict: Verdict


class Record(BaseModel, frozen=True):
    status: Status
    message: str = ""
    log: str = ""
    """The end of what the solver printed."""
    host: str = ""
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    setup_seconds: float = 0.0
    allocation_seconds: float | None = None
    """When the last recommendation was complete at both levels, on the trial's clock."""
    follower_use: str = ""
    own_follower_values: list[float | None] | None = None
    """Each follower's objective under the solver's own last response; None where it is invalid."""
    budgeted: bool = True
    """False for a policy, which answers one request at a time for as long as that takes."""
    bound_only: bool = False
    counts: Counts = Counts(0, 0, 0)
    bounds: list[tuple[float, float]] = []
    """(seconds, bound), ever tighter."""
    details: dict[str, Any] = {}
    incumbents: list[Incumbent] = []
    verdict: Verdict = Field(default_factory=lambda: Verdict(feasible=False))
    """On the last recommendation, which is the one that counts. Its response is not stored here."""
    solutions: list[Refereed] = []
    """One for each incumbent. They are stored apart, and read only by `Store.last_solution`."""

    @property
    def uncertified(self) -> bool:
        return self.verdict.feasible and not self.verdict.certified

    @functools.cached_property
    def stated(self) -> Stated:
        return read_details(self.details)

    @property
    def metrics(self) -> dict[str, Any]:
        """The referee's, and then the solver's own under any other names."""
        own = self.stated.metrics if self.verdict.feasible else {}
        return self.verdict.metrics | own | self.verdict.metrics

    @property
    def bound(self) -> float | None:
        return self.bounds[-1][1] if self.bounds else None

    @property
    def failed(self) -> bool:
        return self.status not in ("ok", "infeasible", "unsupported")

    @property
    def broke(self) -> bool:
        """Whether a command that ran this trial exits with 1."""
        return self.status in ("error", "crashed")

    @property
    def cause(self) -> str:
        """The message on one line, without the frames of a traceback."""
        return " ".join(re.split(r"(?m)^  File .*\n(?: .*\n)*", self.message)[-1].split())


def refute_false_proofs(
    records: Sequence[Record], sense: Sense, optimum: float | None
) -> list[Record]:
    """The records of one instance, with an error for each proof that a certified value breaks."""
    values = [optimum, *(each.value for r in records for each in r.incumbents if each.certified)]
    reached = [value for value in values if value is not None]
    if not reached:
        return list(records)
    best = max(reached, key=lambda value: sign(sense) * value)

    def checked(record: Record) -> Record:
        if record.status == "infeasible":
            claim = "that there is no solution"
        elif record.bound is not None and _exceeds(best, record.bound, sense):
            claim = f"a bound of {record.bound:.9g}"
        else:
            return record
        message = f"{record.message}\nreported {claim}, but {best:.9g} can be reached".lstrip()
        status = record.status if record.broke else "error"
        return record.model_copy(update={"status": status, "message": message, "bounds": []})

    return [checked(record) for record in records]


def _exceeds(value: float, bound: float, sense: Sense) -> bool:
    close = math.isclose(value, bound, rel_tol=_BOUND_TOLERANCE, abs_tol=ROUNDING)
    return sign(sense) * (value - bound) > 0 and not close
