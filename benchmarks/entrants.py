"""The solvers in a comparison: checked, labelled and fingerprinted before anything runs."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from benchmarks import fingerprints
from benchmarks.running import processes
from bilevel import InputError
from solvers import registry

SETUP_LIMIT_S = 120.0
"""For imports, compilation and `prepare`, which are not on the clock."""


class Entrant(BaseModel, frozen=True):
    key: str
    """Changes with the solver's options and source code, ours included."""
    label: str
    spec: str
    """As the user gave it."""
    built_in: bool


def inspect(text: str) -> Entrant:
    """Check one solver and its options. A user's file runs only in a process of its own."""
    spec = registry.parse(text)
    if spec.is_file:
        name = _name_in_file(text, spec.source)
    else:
        registry.create(text)
        name = spec.source
    settings = ",".join(f"{option}={value}" for option, value in spec.options.items())
    label = f"{name}:{settings}" if settings else name
    if spec.is_file and label.partition(":")[0].strip() in registry.BUILT_IN:
        label = f"{label} ({spec.source})"
    return Entrant(key=_key(spec), label=label, spec=text, built_in=not spec.is_file)


def require_unchanged(entrant: Entrant) -> None:
    """Each trial loads a user's file anew, so an edit would mix two solvers under one key."""
    if _key(spec := registry.parse(entrant.spec)) != entrant.key:
        raise InputError(
            f"solver {spec.source}: it changed during the comparison. Finished trials are kept; "
            "repeat the command with the same --out"
        )


def _key(spec: registry.Spec) -> str:
    source = spec.source
    if spec.is_file:
        script = Path(source).resolve()
        # Copies in two folders are two solvers: each may read data that lies beside it.
        source = f"{script} {fingerprints.of_script(script)}"
    return fingerprints.of_data(fingerprints.of_our_code(), source, spec.options)


def inspect_all(texts: Iterable[str]) -> dict[str, Entrant]:
    """Each text's entrant. Texts that mean the same share one, and no two others share a label."""
    by_text = {text: inspect(text) for text in dict.fromkeys(texts)}
    distinct = {entrant.key: entrant for entrant in reversed(by_text.values())}
    uses = Counter(entrant.label for entrant in distinct.values())
    for key, entrant in distinct.items():
        if uses[entrant.label] > 1:
            label = f"{entrant.label} ({registry.parse(entrant.spec).source})"
            distinct[key] = entrant.model_copy(update={"label": label})
    return {text: distinct[entrant.key] for text, entrant in by_text.items()}


def _name_in_file(text: str, path: str) -> str:
    def load(_: processes.Tell) -> dict[str, Any]:
        try:
            return {"name": registry.create(text)[0].name}
        except InputError as error:
            return {"error": str(error)}

    child = processes.isolate(load, lambda child: child.started_at + SETUP_LIMIT_S)
    if child.result is None:
        cause = f"took more than {SETUP_LIMIT_S:g} s" if child.stopped else child.cause_of_death
        raise InputError(f"solver {path}: expected a file that loads, but its process {cause}")
    if "error" in child.result:
        raise InputError(child.result["error"])
    return child.result["name"]
