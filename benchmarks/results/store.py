"""A comparison's folder: what is stored there, and who may write."""

import fcntl
import itertools
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Self

from benchmarks.planning import fingerprints
from benchmarks.planning.entrants import Entrant
from benchmarks.planning.plans import Instance, Trial
from benchmarks.results.lines import Line, Lines, writing
from benchmarks.results.manifest import FORMAT, Manifest
from benchmarks.results.records import Record, Refereed
from benchmarks.results.stated import ModelUsed
from bilevel import InputError, Problem
from bilevel.catalog import from_document
from bilevel.errors import blaming
from bilevel.files import check_format, read_json, validate
from rl.models import Record as ModelRecord

PAGE, RESULTS, FIGURES, TABLES = "report.html", "results.csv", "figures", "tables"
_MANIFEST, _TRIALS, _INSTANCES = "manifest.json", "trials.jsonl", "instances.jsonl"
PAPER, _MODELS, _SOLUTIONS = "report.pdf", "models.jsonl", "solutions.jsonl"
_OUTPUTS = (PAGE, PAPER, RESULTS, FIGURES, TABLES, _TRIALS, _SOLUTIONS, _INSTANCES, _MODELS)


def model_key(entrant: Entrant, model: ModelUsed) -> str:
    """An entrant's key covers the content of its models."""
    return fingerprints.of_data(entrant.key, model.folder)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.trials_path = folder / _TRIALS
        self._trials, self._solutions, self._instances, self._models = (
            Lines(folder / name) for name in (_TRIALS, _SOLUTIONS, _INSTANCES, _MODELS)
        )

    @classmethod
    def under(cls, parent: Path) -> Self:
        """A new folder, named after the time."""
        name = datetime.now().strftime("%Y-%m-%d-%H%M%S")
        with writing(parent):
            parent.mkdir(exist_ok=True)
            for attempt in itertools.count(1):
                with suppress(FileExistsError):
                    (folder := parent / (name if attempt == 1 else f"{name}-{attempt}")).mkdir()
                    break
        return cls(folder)

    def check(self) -> None:
        """Refuse a folder with files that a run would overwrite."""
        if os.path.lexists(self.folder / _MANIFEST):
            self.manifest()
        elif taken := [name for name in _OUTPUTS if os.path.lexists(self.folder / name)]:
            raise InputError(
                f"{self.folder / taken[0]}: a comparison would overwrite this, and there is no "
                f"{_MANIFEST} beside it; choose another --out"
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs off the folder."""
        self.check()
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = (self.folder / ".lock").open("a")
        with lock:
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError):
                raise InputError(
                    f"{self.folder}: another comparison is writing here; "
                    "wait for it or choose another --out"
                ) from None
            yield

    def begin(self, manifest: Manifest, problems: Mapping[str, Problem]) -> None:
        """Make this the folder's plan, and store the instances that are new to it."""
        stored = {line["key"] for line in self._instances}
        if (self.folder / _MANIFEST).exists():
            earlier = self.manifest()
            commands = [*earlier.earlier_commands, earlier.command]
            others = [each for each in commands if each != manifest.command]
            manifest = manifest.model_copy(update={"earlier_commands": others})
        self.write(_MANIFEST, json.dumps(manifest.model_dump(), indent=1) + "\n")
        for key, problem in problems.items():
            if key not in stored:
                content = {"document": problem.document(), "formal_model": str(problem)}
                self._instances.append(key, content)

    def manifest(self) -> Manifest:
        with blaming(path := self.folder / _MANIFEST):
            document = read_json(path)
            if document.get("kind") != "comparison":
                raise InputError("expected the manifest of a comparison; choose another folder")
            check_format(document, FORMAT)
            return validate(Manifest, document)

    def add(self, trial: Trial, record: Record) -> None:
        """The trial's own line comes last, since that makes it count as done."""
        identity = {
            "instance": trial.instance.name,
            "instance_key": trial.instance.key,
            "solver": trial.entrant.label,
            "seed": trial.seed,
            "budget_s": trial.budget_s,
        }
        content, key = record.model_dump(), trial.key
        if solutions := content.pop("solutions"):
            self._solutions.append(key, identity | {"incumbents": solutions})
        del content["verdict"]["response"]
        self._trials.append(key, identity | content)

    def records(self) -> Iterator[tuple[str, Record]]:
        """Every stored trial with its key, those of earlier plans too."""
        for line in self._trials:
            with blaming(f"{self.trials_path}: trial {line['key']}"):
                yield line["key"], validate(Record, line)

    def last_solution(self, trial: Trial) -> Refereed | None:
        """None if it was not kept, or if the folder was passed on without its solutions."""
        match self._solutions.find(trial.key):
            case {"incumbents": [*_, last]}:
                with blaming(f"{self._solutions.path}: trial {trial.key}"):
                    return validate(Refereed, last)
        return None

    def add_model(self, key: str, record: ModelRecord) -> None:
        self._models.append(key, {"record": record.model_dump()})

    def models(self) -> dict[str, ModelRecord]:
        """The records of the models that trials used, by `model_key`. Weights are not kept."""
        lines = list(self._models)
        with blaming(self._models.path):
            return {line["key"]: validate(ModelRecord, line.get("record", {})) for line in lines}

    def formal_model(self, instance: Instance) -> str:
        """It is stored so that a report needs no code of a user's."""
        return str(self._instance(instance).get("formal_model"))

    def problem(self, instance: Instance) -> Problem:
        """Its data, without what a user's file changed in the model: that file is not run."""
        document = self._instance(instance).get("document", {}).items()
        with blaming(self._instances.path):
            return from_document({k: v for k, v in document if k not in ("script", "changes")})

    def _instance(self, instance: Instance) -> Line:
        if line := self._instances.find(instance.key):
            return line
        raise InputError(
            f"{self._instances.path}: the instance {instance.name!r} is missing; "
            "repeat the comparison's command to restore it"
        )

    def write(self, name: str, content: str | bytes) -> Path:
        """Replace a file in one step, so that a reader or a kill never meets half of it."""
        if isinstance(content, str):
            content = content.encode(errors="backslashreplace")
        path = self.folder / name
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        with writing(path):
            path.parent.mkdir(exist_ok=True)
            try:
                partial.write_bytes(content)
                return partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def replace_all(self, subfolder: str, contents: Mapping[str, str | bytes]) -> None:
        """Write these files, and remove those from the last call that are not among them."""
        index = self.folder / f".{subfolder}"
        outdated = set(index.read_text().split() if index.exists() else ()) - contents.keys()
        for name, content in contents.items():
            self.write(f"{subfolder}/{name}", content)
        for path in (self.folder / subfolder).glob("*"):
            if path.name in outdated:
                path.unlink(missing_ok=True)
        self.write(index.name, "\n".join(contents))
