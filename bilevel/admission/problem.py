"""An admission instance: a scenario and one trace."""

import base64
import functools
import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from bilevel.admission import metrics
from bilevel.admission.file import (
    FORMAT,
    TEST_DEPLOYMENTS,
    AdmissionFile,
    RecordedTraces,
    SolutionFile,
    TraceSource,
)
from bilevel.admission.scenario import Scenario
from bilevel.admission.trace import Trace, draw
from bilevel.errors import InputError, blaming
from bilevel.files import check_format, validate
from bilevel.problem import Problem, Sense, Solution, Verdict
from bilevel.seeds import Purpose, instance_rng
from bilevel.variables import Flags

_TRACES_KEPT = 4

_MODEL = """\
chooses    accept or refuse for each request r in time order, not knowing those to come
maximises  Σ_{accepted r} price · bandwidth_r · duration_r
           − Σ_{refused scale r} α · price · bandwidth_r · duration_r
subject to capacity: the bandwidth in service is at most C at all times
           a refused deployment issues no scale request
where
α = exp(−KL(actual ‖ declared probabilities)) for each class"""


class AdmissionProblem(Problem):
    """Its trace is drawn or read when first used, and only the last few used stay in memory.

    A problem loaded from a file or by name has chosen no trace yet. It plays the first of
    `instances(1, seed=0)`, and judges a solution on whichever trace the solution names.
    """

    kind = "admission"
    value_of_nothing = 0.0

    def __init__(self, scenario: Scenario, source: TraceSource | None = None) -> None:
        self.scenario = scenario
        self.group = scenario.name
        self.source = source = source or TraceSource()
        if source.path is not None:
            self.name = f"{scenario.name}-{_label(scenario, source.path)}"
        elif source.seed is not None:
            label = "" if source.purpose == "test" else f"-{source.purpose}"
            self.name = f"{scenario.name}{label}-s{source.seed}-{source.index:03d}"
        else:
            self.name = scenario.name

    @property
    def sense(self) -> Sense:
        return "max"

    @functools.cached_property
    def _played(self) -> TraceSource:
        return self.source if self.source.is_chosen else self.instances(1, 0)[0].source

    @property
    def trace(self) -> Trace:
        return _trace(self.scenario, self._played)

    @property
    def measured(self) -> bool:
        """Whether the trace comes from a file, and is not simulated."""
        return not self._played.is_drawn

    def drawn(
        self,
        seed: int,
        index: int = 0,
        purpose: Purpose = "test",
        *,
        deployments: int | None = None,
        duration: float | None = None,
    ) -> "AdmissionProblem":
        """This scenario with a simulated trace, by default as long as this problem's own."""
        if deployments is None and duration is None:
            duration = self.source.duration
            deployments = None if duration else self.source.deployments or TEST_DEPLOYMENTS
        recipe = {"seed": seed, "index": index, "purpose": purpose}
        length = {"deployments": deployments, "duration": duration}
        return AdmissionProblem(self.scenario, validate(TraceSource, recipe | length))

    def with_trace(self, path: str | os.PathLike[str]) -> "AdmissionProblem":
        """This scenario with the trace in a CSV file, which is checked now."""
        source = TraceSource(path=str(Path(path).resolve()), sha256=_sha256(Path(path)))
        _trace(self.scenario, source)
        return AdmissionProblem(self.scenario, source)

    def instances(  # type: ignore[override]
        self, count: int, seed: int, purpose: Purpose = "test"
    ) -> list["AdmissionProblem"]:
        """All the recorded traces for `purpose` if the file lists any, or else `count` drawn."""
        if purpose == "test" and not self.source.is_drawn:
            return [self]
        traces = self.scenario.file.traces or RecordedTraces()
        recorded = getattr(traces, purpose)
        with blaming(f"traces.{purpose}"):
            if purpose != "test" and (shared := set(recorded) & set(traces.test)):
                raise InputError(
                    f"{min(shared)} is a test trace too, and nothing may learn from one"
                )
            problems = [self.with_trace(path) for path in recorded]
        return problems or [self.drawn(seed, index, purpose) for index in range(count)]

    def write_trace(self, path: str | os.PathLike[str]) -> None:
        from bilevel.admission.trace_csv import write_trace

        write_trace(Path(path), self.trace, self.scenario)

    def formal_model(self) -> str:
        scenario = self.scenario
        durations = "known on arrival" if scenario.durations_known else "hidden"
        classes = [
            f"{c.name}: levels {_numbers(c.levels)} with probabilities {_numbers(c.probabilities)}"
            f", arrival rate {c.arrival_rate:g}, service rate {c.service_rate:g}"
            f", price {c.price:g}, α = {alpha:.4g}"
            for c, alpha in zip(scenario.classes, scenario.alpha, strict=True)
        ]
        link = f"C = {scenario.capacity:g}, switch rate {scenario.switch_rate:g}"
        return "\n".join(
            [f"{self.name} ({self.kind})", _MODEL, f"{link}, durations {durations}", *classes]
        )

    def document(self) -> dict[str, Any]:
        file = self.scenario.file.model_copy(update={"trace": self.source})
        return file.model_dump(exclude_defaults=True)

    def solution(self, accepted: Flags) -> dict[str, Any]:
        """The solution that accepts these rows of the trace."""
        return self.unpack(np.packbits(accepted).tobytes())

    def read_solution(self, solution: Solution) -> Flags:
        """For each row of the trace, whether the solution wants it accepted."""
        bits = np.frombuffer(self.pack(solution), np.uint8)
        return np.unpackbits(bits, count=len(self.trace)).view(np.bool_)

    @property
    def packed_size_bytes(self) -> int:
        return (len(self.trace) + 7) // 8

    def pack(self, solution: Solution) -> bytes:
        file = validate(SolutionFile, dict(solution))
        if file.trace is not None and not _same_trace(file.trace, self._played):
            raise InputError(f"trace: expected {_dump(self._played)}, got {_dump(file.trace)}")
        try:
            packed = base64.b64decode(file.accepted, validate=True)
        except ValueError:
            raise InputError("accepted: expected bits in base64") from None
        if len(packed) != self.packed_size_bytes:
            raise InputError(
                f"accepted: expected {self.packed_size_bytes} bytes, a bit for each of "
                f"{len(self.trace)} requests, got {len(packed)}"
            )
        return packed

    def unpack(self, packed: bytes) -> dict[str, Any]:
        accepted = base64.b64encode(packed).decode()
        return {"kind": self.kind, "trace": _dump(self._played), "accepted": accepted}

    def judge(self, solution: Solution) -> Verdict:
        _, replay = self._replay(solution)
        return Verdict(feasible=True, value=replay.revenue, certified=True, metrics=replay.metrics)

    def occupancy(self, solution: Solution, spans: int = 200) -> metrics.Occupancy:
        """The bandwidth that a solution keeps in use over time."""
        trace, replay = self._replay(solution)
        return metrics.occupancy(self.scenario, trace, replay.accepted, spans)

    def _replay(self, solution: Solution) -> tuple[Trace, metrics.Replay]:
        problem, named = self, validate(SolutionFile, dict(solution)).trace
        if named and not self.source.is_chosen and not _same_trace(named, self._played):
            problem = AdmissionProblem(self.scenario, named)
        wanted = problem.read_solution(solution)
        return problem.trace, metrics.replay(self.scenario, problem.trace, wanted)


def from_document(document: dict[str, Any], folder: Path = Path()) -> AdmissionProblem:
    check_format(document, FORMAT)
    file = validate(AdmissionFile, document)
    source = file.trace
    if source.path is not None:
        path = (folder / source.path).resolve()
        source = TraceSource(path=str(path), sha256=source.sha256 or _sha256(path))
    return AdmissionProblem(Scenario(file, folder), source)


@functools.lru_cache(_TRACES_KEPT)
def _trace(scenario: Scenario, source: TraceSource) -> Trace:
    if source.path is None:
        rng = instance_rng(source.seed or 0, source.index, source.purpose)
        deployments = source.deployments or TEST_DEPLOYMENTS
        with blaming(scenario.name):
            return draw(scenario, rng, deployments=deployments, duration=source.duration)
    from bilevel.admission.trace_csv import read_trace

    if _sha256(Path(source.path)) != source.sha256:
        raise InputError(f"{source.path}: the file has changed; expected SHA-256 {source.sha256}")
    return read_trace(Path(source.path), scenario)


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _same_trace(one: TraceSource, other: TraceSource) -> bool:
    """A file is known by its content, wherever it has moved."""
    return one == other if one.is_drawn else one.sha256 == other.sha256


def _label(scenario: Scenario, path: str) -> str:
    """A file's stem, with the folders that tell it from the scenario's other traces."""
    listed = [other for _, paths in scenario.file.traces or () for other in paths]
    if [Path(other).stem for other in listed].count(Path(path).stem) < 2:
        return Path(path).stem
    below = Path(path).relative_to(os.path.commonpath([Path(path).parent, *listed]))
    return "-".join(below.with_suffix("").parts)


def _dump(source: TraceSource) -> dict[str, Any]:
    return source.model_dump(exclude_defaults=True)


def _numbers(values: tuple[float, ...]) -> str:
    return "(" + ", ".join(f"{value:g}" for value in values) + ")"
