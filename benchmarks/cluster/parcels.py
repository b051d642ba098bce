"""What travels to a worker: users' files, and problems and solvers that point to the copies."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.planning import fingerprints
from benchmarks.planning.entrants import Entrant, with_options
from benchmarks.planning.plans import Trial
from benchmarks.results.records import Record
from bilevel import InputError, Problem, catalog, scripts
from bilevel.problem import Generator
from rl import models
from solvers import registry


class Parcel(NamedTuple):
    """What every instance of a comparison needs."""

    code: str
    """The fingerprint of our own code, which a worker must share."""
    shipped_models: str
    files: dict[str, bytes]
    """By absolute path."""

    def unpack(self, root: Path) -> None:
        if self.code != fingerprints.of_our_code():
            raise InputError("its slicebench differs from this one; install the same one on both")
        for path, content in self.files.items():
            (copy := Path(f"{root}{path}")).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)

    def brought_home(self, record: Record, root: Path) -> Record:
        """With the sender's paths for those of the worker's files."""
        text = json.dumps(record.model_dump())
        for there, here in (root, ""), (models.SHIPPED, self.shipped_models):
            text = text.replace(json.dumps(str(there))[1:-1], json.dumps(here)[1:-1])
        return Record.model_validate(json.loads(text))


class Job(NamedTuple):
    """The missing trials of one instance. All paths in it are absolute."""

    document: dict[str, Any]
    group: str
    drawn_by: Generator | None
    trials: list[Trial]

    @classmethod
    def of(cls, problem: Problem, trials: Iterable[Trial]) -> "Job":
        drawn_by = None if problem.script else problem.drawn_by  # A script's is made again there.
        sent = [each._replace(entrant=moved(each.entrant, "")) for each in trials]
        return cls(problem.document(), problem.group, drawn_by, sent)

    def problem(self, root: Path) -> Problem:
        document = json.loads(json.dumps(self.document))
        for holder, key in _places_of_paths(document):
            holder[key] = f"{root}{holder[key]}"
        problem = catalog.from_document(document)
        problem.group, problem.drawn_by = self.group, problem.drawn_by or self.drawn_by
        return problem


def pack(problems: Iterable[Problem], entrants: Iterable[Entrant]) -> Parcel:
    named = {
        Path(holder[key])
        for problem in problems
        for holder, key in _places_of_paths(problem.document())
    }
    for entrant in entrants:
        if (spec := registry.parse(entrant.spec)).is_file:
            named.add(Path(spec.source).resolve())
        if entrant.model is not None:
            named.update(Path(entrant.model).resolve().rglob("*"))
    helpers = {file for path in named if path.suffix == ".py" for file in scripts.files_of(path)}
    files = {str(path): models.read_bytes(path) for path in named | helpers if path.is_file()}
    return Parcel(fingerprints.of_our_code(), str(models.SHIPPED), files)


def moved(entrant: Entrant, root: Path | str) -> Entrant:
    """With absolute paths for its file and model, below `root` if that is not empty."""

    def place(path: str) -> str:
        return f"{root}{path}" if root else str(Path(path).resolve())

    spec = registry.parse(entrant.spec)
    model = None if entrant.model is None else place(entrant.model)
    source = place(spec.source) if spec.is_file else spec.source
    text = with_options(source, spec.options | ({"model": model} if model else {}))
    return entrant.model_copy(update={"spec": text, "model": model})


def _places_of_paths(document: dict[str, Any]) -> list[tuple[Any, Any]]:
    """Each file that a problem's document names, as a container and a key in it."""
    single = [document.get(key) or {} for key in ("script", "trace")]
    lists = (document.get("traces") or {}).values()
    return [
        *((holder, "path") for holder in single if holder.get("path")),
        *((paths, index) for paths in lists for index in range(len(paths))),
    ]
