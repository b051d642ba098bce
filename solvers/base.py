"""The class that every solver extends."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

from bilevel import BilevelProblem, InputError, Problem
from bilevel.errors import unknown
from bilevel.files import validate
from solvers.run import Run

FollowerUse = Literal["none", "own", "exact in training", "exact in solving", "not stated"]

_BUILT_IN_ONLY = {
    "set_up": "work on an instance belongs in solve, or in a policy's start",
    "budgeted": "only a subclass of solvers.Policy has no budget",
}


def is_built_in(solver_class: type) -> bool:
    return solver_class.__module__.startswith(("solvers.", "rl."))


class Options(BaseModel):
    """A solver's settings. Extend it with typed fields; `name:field=value` then sets them."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    max_evaluations: PositiveInt | None = None
    """`run.remaining` drops to 0 after this many evaluations, so that a seed repeats exactly."""


class Solver(ABC):
    """Set `name` and write `solve`. Everything else is optional."""

    name: ClassVar[str]
    family: ClassVar[str] = "user"
    accepts: ClassVar[tuple[type[Problem], ...]] = (BilevelProblem,)
    follower_use: FollowerUse = "not stated"
    """Which follower it relies on, for the report's tables."""

    needs_finite_bounds: ClassVar[bool] = True
    """Whether to decline a problem with a variable that has no bound, as a linear one may."""
    needs_standard_model: ClassVar[bool] = False
    """Whether to decline a slicing problem whose objectives or constraints a user has changed."""
    budgeted: ClassVar[bool] = True
    """False for admission policies, which play their whole trace however long it takes."""
    bound_only: ClassVar[bool] = False
    """Whether a bound with no solution is a full answer."""

    options: Options = Options()
    """The defaults. A solver with settings of its own replaces this with its `Options` subclass."""
    foreign_options: tuple[str, ...] = ()
    """Options given under its name that only another implementation of that name has."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for member, advice in _BUILT_IN_ONLY.items():
            if member in vars(cls) and not is_built_in(cls):
                raise InputError(f"{cls.__name__}.{member} would escape the clock: {advice}")

    def __init__(self, **options: Any) -> None:
        schema = type(self.options)
        for option in options:
            if option not in schema.model_fields:
                raise InputError(unknown("option", option, schema.model_fields))
        self.options = validate(schema, self.options.model_dump(exclude_unset=True) | options)

    def declines(self, problem: Problem) -> str | None:
        """Why this solver cannot run on `problem`, or None if it can.

        It is called before the clock, so a user's solver is asked on a copy, which keeps nothing.
        """
        if not isinstance(problem, self.accepts):
            return f"{self.name} does not solve {problem.kind} problems"
        if self.foreign_options:
            return f"{self.name} has no option {self.foreign_options[0]!r} on this problem"
        if self.needs_standard_model and problem.not_standard_because:
            return f"{self.name} cannot take {problem.name}: {problem.not_standard_because}"
        if self.needs_finite_bounds and isinstance(problem, BilevelProblem):
            return problem.unbounded_because
        return None

    def prepare(self) -> None:  # noqa: B027
        """Compile and load here. It runs before the clock, and sees no instance."""

    def set_up(self, problem: Problem) -> None:  # noqa: B027
        """For built-in solvers: work off the clock that depends on an admission scenario alone.

        It runs after `prepare`, and a second call for the same scenario costs next to nothing.
        """

    @abstractmethod
    def solve(self, problem: Any, run: Run) -> None:
        """Call `run.report` with each new recommendation, and return when `run.remaining` is 0.

        `problem` is an instance of one of the types in `accepts`.
        """
