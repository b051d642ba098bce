"""What every kind of problem offers to solvers, the referee and the harness."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, SupportsIndex

from bilevel.errors import InputError
from bilevel.seeds import Purpose

Sense = Literal["max", "min"]
Solution = Mapping[str, Any]
Generator = Callable[[int, int, Purpose], "Problem"]
"""Draws one instance from (seed, index, purpose)."""

TIE = 1e-9
"""Two responses tie when a follower's values agree to this: relative, or absolute below 1."""


def tie_width(value: float) -> float:
    return TIE * max(1.0, abs(value))


def sign(sense: Sense) -> float:
    """The factor that turns an objective into one where more is better."""
    return 1.0 if sense == "max" else -1.0


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """The referee's judgement of one solution. Every field is plain JSON data."""

    feasible: bool
    """Whether the leader's decision breaks no constraint."""
    violations: list[str] = field(default_factory=list)
    """The names of the constraints that it breaks."""
    value: float | None = None
    """The objective that the decision really earns."""
    claimed_value: float | None = None
    """The leader's objective under the solver's own response, if it gave one."""
    follower_values: list[float] | None = None
    certified: bool = False
    """Whether `value` rests on responses that are proved optimal."""
    follower_gap: float | None = None
    """The largest relative gap left on a follower's optimum; None if there is no bound."""
    metrics: dict[str, Any] = field(default_factory=dict)
    response: dict[str, Any] | None = None
    """The followers' response that `value` rests on."""
    response_violations: list[str] = field(default_factory=list)
    """The followers' constraints that the solver's own response breaks."""


class Problem(ABC):
    """One instance to solve. `print(problem)` shows its formal model."""

    kind: ClassVar[str]
    """The `kind` in its file, and the suite in which it is ranked."""
    value_of_nothing: float | None = None
    """What doing nothing earns, where that is defined. A trial with no answer scores no more."""

    name: str
    group: str
    """Instances of one kind and group are averaged together: a preset's name, or "files"."""
    optimum: float | None = None
    """The optimal value, where it is known."""
    drawn_by: Generator | None = None
    """What drew this instance, if that is not a preset. Ask `catalog.generator`."""
    script: dict[str, Any] | None = None
    """Which user's file defines it, if one does."""

    @property
    @abstractmethod
    def sense(self) -> Sense:
        """Whether `Verdict.value` is maximised or minimised."""

    @property
    def not_standard_because(self) -> str | None:
        """How a user has changed this kind's model, if at all."""
        return None

    @abstractmethod
    def formal_model(self) -> str:
        """The variables, objectives and constraints, as text."""

    @abstractmethod
    def document(self) -> dict[str, Any]:
        """JSON data from which `bilevel.catalog.from_document` rebuilds this instance."""

    @property
    @abstractmethod
    def packed_size_bytes(self) -> int:
        """The length of every packed solution."""

    @abstractmethod
    def pack(self, solution: Solution) -> bytes:
        """Check a solution's shape and copy it, or raise InputError."""

    @abstractmethod
    def unpack(self, packed: bytes) -> dict[str, Any]:
        """The solution that `pack` was given, as JSON data."""

    @abstractmethod
    def judge(self, solution: Solution) -> Verdict:
        """Score a solution. Call it through `referee`."""

    def instances(self, count: int, seed: int, purpose: Purpose = "test") -> list["Problem"]:
        """What a comparison runs when it is given this problem. By default, just this one."""
        return [self]

    def come_from_script(self, script: dict[str, Any], drawn_by: Generator | None) -> None:
        """Add the file's identity to the document, which then changes whenever the file does."""
        self.script, self.drawn_by = script, drawn_by
        document = type(self).document(self) | {"script": script}
        vars(self)["document"] = document.copy

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        from bilevel.catalog import from_document

        if self.script is None:
            return super().__reduce_ex__(protocol)
        return from_document, (self.document(),)  # A user's functions do not pickle.

    def __str__(self) -> str:
        return self.formal_model()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"


def referee(problem: Problem, solution: Solution) -> Verdict:
    """Score a solution by what it really earns. One of the wrong shape raises InputError.

    A solution that names another `kind` is judged on the problem of that kind derived from this.
    """
    from bilevel.catalog import derived

    if not isinstance(solution, Mapping):
        raise InputError(
            f"expected a solution that maps variable names to values, got {type(solution).__name__}"
        )
    return derived(problem, solution.get("kind")).judge(solution)
