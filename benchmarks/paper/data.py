"""All that a run measured. The report is drawn from this alone."""

import functools
from collections import Counter
from typing import Annotated, Literal

import pandas as pd
from pydantic import Field

from benchmarks.paper import published
from benchmarks.paper.schedules import FOLLOWERS, OWN_LAYOUT, SLICES, Course, Schedule
from bilevel import InputError
from bilevel.files import Schema
from rl.training import VALIDATION
from solvers.result import Status

_Point = Annotated[list[float], Field(min_length=2, max_length=2)]
_Shares = Annotated[list[float], Field(min_length=len(SLICES), max_length=len(SLICES))]


class Trained(Schema):
    label: str
    problem: str
    run: int
    command: str
    cpu_seconds: float
    """With that of the followers, for a leader."""
    chosen_iteration: int | None
    """Whose weights validated best, and were kept."""
    curves: dict[str, Annotated[list[_Point], Field(min_length=1)]]


class Trial(Schema):
    label: str
    problem: str
    run: int
    instance: str
    status: Status
    value: float
    """Refereed. 0 without a feasible solution."""
    claimed_value: float | None
    certified: bool
    cpu_seconds: float
    acceptance: float | None = None
    acceptance_static: float | None = None
    acceptance_elastic: float | None = None
    acceptance_scale: float | None = None
    seconds_per_decision: float | None = None


class Data(Schema):
    format: Literal[1]
    trained: list[Trained]
    trials: list[Trial]
    follower_shares: list[_Shares] = Field(min_length=1)
    """For each test cell, each slice's objective under DCTD3 over that under the exact follower."""

    @functools.cached_property
    def _frame(self) -> pd.DataFrame:
        return pd.DataFrame([trial.model_dump() for trial in self.trials])

    def by_run(self, label: str, key: str, problem: str = OWN_LAYOUT) -> pd.Series:
        """Each run's mean of one entry of its trials."""
        own = self._frame[(self._frame["label"] == label) & (self._frame["problem"] == problem)]
        return own[key].astype(float).groupby(own["run"]).mean()

    def models(self, label: str, problem: str = OWN_LAYOUT) -> list[Trained]:
        return [each for each in self.trained if (each.label, each.problem) == (label, problem)]

    def curve(self, label: str, name: str, problem: str = OWN_LAYOUT) -> pd.DataFrame:
        """A row for each run, and a column for each iteration that has a point."""
        points = {
            each.run: {point[0]: point[1] for point in each.curves[name]}
            for each in self.models(label, problem)
        }
        return pd.DataFrame.from_dict(points, orient="index")

    def check(self, schedule: Schedule) -> None:
        """Raise InputError unless this is the whole of that schedule."""
        for course in schedule.courses():
            models = self.models(course.label, course.problem)
            whole = [each.run for each in models if each.curves.keys() >= {*curve_names(course)}]
            if whole != list(range(course.runs)) or len(whole) < len(models):
                raise InputError(
                    f"trained: expected {course.runs} runs of {course.label} on {course.problem}, "
                    f"each with the curves {', '.join(curve_names(course))}"
                )
        counts = Counter((each.label, each.problem, each.run) for each in self.trials)
        for series in schedule.series():
            for run in range(series.runs):
                if (count := counts[series.label, series.problem, run]) != series.instances:
                    raise InputError(
                        f"trials: expected {series.instances} in run {run} of {series.label} on "
                        f"{series.problem}, got {count}"
                    )


def curve_names(course: Course) -> list[str]:
    """Those of a model's curves that the report uses."""
    if course.label == FOLLOWERS:
        kinds = ("reward", "critic loss")
        return [f"{kind}, slice {index}" for kind in kinds for index in range(len(SLICES))]
    if course.problem == OWN_LAYOUT:
        return [VALIDATION, "reward", *(f"critic loss, {name}" for name in published.CRITIC_LOSSES)]
    return [VALIDATION]
