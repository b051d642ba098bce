"""All that planning and running need to know of each kind of problem."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from bilevel import BilevelProblem, Problem, referee
from bilevel.admission import AdmissionProblem, View
from bilevel.seeds import Purpose
from bilevel.slicing import SlicingProblem, recorded
from bilevel.smd import SmdProblem
from solvers import Policy, rehearsal

_NOT_TESTED: tuple[Purpose, ...] = ("train", "validation")


class Traits(NamedTuple):
    noun: str = "instance"
    """What a report calls it."""
    block: str = ""
    size: str = ""
    """Where the kind has sizes, instances of one size are averaged together."""
    dimensions: tuple[int, ...] = ()
    """Sizes are ordered by the product of these. A varied model has none: its values differ."""
    has_bulky_solutions: bool = False
    other_inputs: tuple[Path, ...] = ()
    """Files that its document names without a hash, and that solvers may be tuned on."""


def traits(problem: Problem) -> Traits:
    if isinstance(problem, SlicingProblem):
        counts = problem.subchannel_count, problem.slice_count, problem.user_count
        nouns = "sub-channel", "slice", "user"
        sizes = (f"{n:,} {noun}{'s' * (n != 1)}" for n, noun in zip(counts, nouns, strict=True))
        mark = problem.file.recording
        return Traits(
            noun="snapshot" if mark else "instance",
            block=f"{mark.name}:{mark.block}" if mark else "",
            size=", ".join(sizes),
            dimensions=(counts[0], counts[2]) * problem.is_standard,
        )
    if isinstance(problem, AdmissionProblem):
        traces = problem.scenario.file.traces
        return Traits(
            noun="measured trace" if problem.measured else "simulated trace",
            has_bulky_solutions=True,
            other_inputs=tuple(map(Path, traces.train if traces else ())),
        )
    return Traits()


def is_for_testing(problem: Problem) -> bool:
    mark = problem.file.recording if isinstance(problem, SlicingProblem) else None
    return not mark or mark.purpose not in _NOT_TESTED


def training_inputs(problem: Problem, source: Path) -> list[Path]:
    """The recorded files that a training on it reads. `source` is its file or folder."""
    if isinstance(problem, SlicingProblem) and problem.file.recording:
        folder = source if source.is_dir() else source.parent
        return [file for each in _NOT_TESTED for file in folder.glob(recorded.file_name(each, "*"))]
    if isinstance(problem, AdmissionProblem) and (traces := problem.scenario.file.traces):
        return [Path(file) for each in _NOT_TESTED for file in getattr(traces, each)]
    return []


def drawn(problem: Problem, seed: int, index: int = 0) -> Problem:
    """The problem with what a seed decides: an admission trace or an SMD shift, if it has none."""
    if isinstance(problem, SmdProblem) and not problem.is_shifted:
        return problem.drawn(seed, index)
    if isinstance(problem, AdmissionProblem) and not problem.source.is_chosen:
        return problem.drawn(seed, index)
    return problem


def exercise(problem: Problem) -> None:
    """Call everything that a solver or the referee may ask of this type of problem."""
    if isinstance(problem, BilevelProblem):
        leader, follower = rehearsal.exercise(problem)
        referee(problem, problem.solution(leader[0], follower[0]))
    elif isinstance(problem, AdmissionProblem):
        _StandIn().set_up(problem)
        referee(problem, problem.solution(np.ones(len(problem.trace), bool)))


class _StandIn(Policy):
    """Setting it up loads the kernels that every user's policy calls."""

    name = "stand-in"

    def decide(self, view: View) -> bool:
        return True
