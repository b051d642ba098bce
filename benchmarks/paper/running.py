"""Training the models that a folder lacks, and then testing them beside the baselines.

Workers run inside the folder, so that records name no path outside it, and it can be moved.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import bilevel
import solvers
from benchmarks import cli
from benchmarks.paper.data import Data, Trained, Trial, curve_names
from benchmarks.paper.schedules import OWN_LAYOUT, Course, Schedule, Series
from benchmarks.paper.storage import TRIALS
from benchmarks.planning import fingerprints
from benchmarks.results.lines import Lines, writing
from benchmarks.running import pool
from bilevel import InputError, Problem
from bilevel.errors import blaming
from bilevel.files import validate
from rl import jobs, models
from solvers import registry

_NO_BUDGET_S = 3600.0
"""Solvers stop at their evaluation limits, so that a busy machine does not change their results."""

Task = TypeVar("Task")


class LostWorkError(Exception):
    """A worker died, or a training diverged."""


def complete(schedule: Schedule, seed: int, folder: Path, job_count: int) -> Data:
    """Do what is missing, and gather the results."""

    def trained(course: Course, _: None) -> None:
        cli.say(f"Has its models: {course.label} on {course.problem}")

    cli.say(f"Training. Each training's progress is in a .log file in {folder / 'models'}.")
    for courses in ([schedule.followers(), *schedule.policies()[::-1]], schedule.leaders()):
        _run_all(courses, functools.partial(_train, seed=seed), trained, folder, job_count)
    trials = _trials(schedule, seed, folder, job_count)
    shares: list[list[float]] = []
    _run_all(
        [schedule.followers()],
        functools.partial(_follower_shares, seed=seed, cells=schedule.runs * schedule.cells),
        lambda _, answer: shares.extend(answer),
        folder,
        1,
    )
    curves = [
        _summary(course, run, models.read_record(folder / course.model(seed + run)))
        for course in schedule.courses()
        for run in range(course.runs)
    ]
    return Data(format=1, trained=curves, trials=trials, follower_shares=shares)


def _run_all(
    tasks: Sequence[Task],
    work: Callable[[Task], Any],
    done: Callable[[Task, Any], None],
    folder: Path,
    job_count: int,
) -> None:
    def guarded(index: int) -> Any:
        try:
            with blaming(folder), writing(folder), contextlib.chdir(folder):
                return work(tasks[index])
        except InputError as error:
            return InputError(str(error))
        except FloatingPointError as error:
            return LostWorkError(f"a training diverged: {error}")

    def received(index: int, answer: Any) -> None:
        if isinstance(answer, Exception):
            raise answer
        done(tasks[index], answer)

    def lost(_: int, cause: str) -> None:
        raise LostWorkError(f"a worker {cause}; the same command resumes")

    pool.run_all(len(tasks), job_count, guarded, received, lost)


def _train(course: Course, seed: int) -> None:
    out = Path(course.folder)
    out.parent.mkdir(exist_ok=True)
    with Path(f"{out}.log").open("a", buffering=1) as log, contextlib.redirect_stderr(log):
        jobs.train_seeds(course.solver, course.problem, range(seed, seed + course.runs), out)


def _summary(course: Course, run: int, record: models.Record) -> Trained:
    return Trained(
        label=course.label,
        problem=course.problem,
        run=run,
        command=record.command,
        cpu_seconds=record.training_seconds,
        chosen_iteration=record.chosen_iteration,
        curves={name: record.curves[name] for name in curve_names(course)},
    )


def _trials(schedule: Schedule, seed: int, folder: Path, job_count: int) -> list[Trial]:
    """A run's trials are stored together, and are done again if its model or our code changes."""

    def key(series: Series, run: int) -> str:
        model = series.course and models.read_record(folder / series.course.model(seed + run))
        weights = model.weights_sha256 if model else None
        return fingerprints.of_data(series, seed, run, weights, fingerprints.of_our_code())

    stored = Lines(folder / TRIALS)
    keys = {(each, run): key(each, run) for each in schedule.series() for run in range(each.runs)}
    missing = [task for task in keys if not stored.find(keys[task])]
    cli.say(f"Testing: {len(missing)} of {len(keys)} runs to do.")
    _run_all(
        missing,
        lambda task: [trial.model_dump() for trial in _test(*task, seed)],
        lambda task, trials: stored.append(keys[task], {"trials": trials}),
        folder,
        job_count,
    )
    with blaming(stored.path):
        lines = [stored.find(each) or {} for each in keys.values()]
        return [validate(Trial, trial) for line in lines for trial in line.get("trials", ())]


@functools.lru_cache(1)
def _instances(problem: str, count: int, seed: int) -> list[Any]:
    return bilevel.instances(problem, count, seed)


def _test(series: Series, run: int, seed: int) -> list[Trial]:
    model = f":model={series.course.model(seed + run)}" if series.course else ""
    drawn: list[Problem] = _instances(series.problem, series.runs * series.instances, seed)
    problems = drawn[run * series.instances : (run + 1) * series.instances]
    solver = registry.choose(registry.create(series.solver + model), problems[0])
    trials = []
    for problem in problems:
        result = solvers.solve(problem, solver, _NO_BUDGET_S, seed + run)
        verdict = result.solution and bilevel.referee(problem, result.solution)
        figures: dict[str, Any] = {"value": 0.0, "claimed_value": None, "certified": True}
        if verdict and verdict.feasible:
            measured = verdict.metrics
            figures = {name: getattr(verdict, name) for name in figures}
            figures |= {name: measured[name] for name in Trial.model_fields.keys() & measured}
            if decisions := measured.get("decisions"):
                figures["seconds_per_decision"] = result.cpu_seconds / decisions
        trials.append(
            Trial(
                label=series.label,
                problem=series.problem,
                run=run,
                instance=problem.name,
                status=result.status,
                cpu_seconds=round(result.cpu_seconds, 6),
                **figures,
            )
        )
    return trials


def _follower_shares(course: Course, seed: int, cells: int) -> list[list[float]]:
    from rl.slicing.td3.dctd3 import Yardstick
    from rl.slicing.td3.stored import read_followers

    problems = _instances(OWN_LAYOUT, cells, seed)
    _, followers = read_followers(Path(course.folder), problems[0])
    return [Yardstick([each], index).shares(followers) for index, each in enumerate(problems)]
