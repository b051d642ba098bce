"""The folder of a run: its manifest and its data, which together redraw the report."""

import json
import os
from typing import Literal

from benchmarks.paper.data import Data
from benchmarks.paper.schedules import Schedule
from benchmarks.results.manifest import FORMAT, Origin
from benchmarks.results.store import FIGURES, PAGE, PAPER, RESULTS, TABLES, Store
from bilevel import InputError
from bilevel.errors import blaming
from bilevel.files import Model, check_format, read_json, validate

TRIALS = "trials.jsonl"
_MANIFEST, _DATA = "manifest.json", "data.json"


class Manifest(Origin, frozen=True):
    kind: Literal["paper"]
    format: Literal[1]
    schedule: Schedule


class Folder(Store):
    def check(self) -> None:
        outputs = (PAGE, PAPER, RESULTS, FIGURES, TABLES, TRIALS, _DATA)
        if os.path.lexists(self.folder / _MANIFEST):
            self._read(_MANIFEST, Manifest)
        elif taken := [name for name in outputs if os.path.lexists(self.folder / name)]:
            raise InputError(
                f"{self.folder / taken[0]}: this would be overwritten, and there is no "
                f"{_MANIFEST} beside it; choose another --out"
            )

    def open_for(self, manifest: Manifest) -> None:
        """Store the manifest, unless the folder holds another schedule or other seeds."""
        if (self.folder / _MANIFEST).exists():
            earlier = self._read(_MANIFEST, Manifest)
            if (earlier.schedule, earlier.seeds) != (manifest.schedule, manifest.seeds):
                raise InputError(
                    f"{self.folder}: it holds a run with another schedule or seed "
                    f"({earlier.command}); choose another --out"
                )
        self.write(_MANIFEST, json.dumps(manifest.model_dump(), indent=1) + "\n")

    def save(self, data: Data) -> None:
        self.write(_DATA, data.model_dump_json(exclude_defaults=True) + "\n")

    def load(self) -> tuple[Manifest, Data]:
        manifest = self._read(_MANIFEST, Manifest)
        if not os.path.lexists(self.folder / _DATA):
            raise InputError(f"{self.folder}: it has no {_DATA}; finish it: {manifest.command}")
        data = self._read(_DATA, Data)
        with blaming(self.folder / _DATA):
            data.check(manifest.schedule)
        return manifest, data

    def _read(self, name: str, schema: type[Model]) -> Model:
        with blaming(path := self.folder / name):
            document = read_json(path)
            if schema is Manifest and document.get("kind") != "paper":
                raise InputError("expected the manifest of benchmarks.paper; choose another folder")
            check_format(document, FORMAT)
            return validate(schema, document)
