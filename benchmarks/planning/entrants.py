"""The solvers in a comparison: checked, labelled and fingerprinted before anything runs."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from benchmarks.planning import fingerprints
from benchmarks.running import processes
from bilevel import InputError, Problem, catalog
from rl import models
from solvers import Policy, Solver, registry
from solvers.journal import SILENCE_LIMIT_S
from solvers.policy import CompiledPolicy
from solvers.result import Status

SETUP_LIMIT_S = 120.0
"""For imports, compilation and `prepare`, which are not on the clock."""
BATCH_LIMIT_S = 120.0
"""A compiled policy gives a sign of life only after each batch of thousands of decisions."""


class Form(BaseModel, frozen=True):
    """A type of problem that a solver takes, and how it is timed there."""

    problem_type: str
    kind: str | None
    silence_limit_s: float | None
    """A policy has this in place of a budget."""
    bound_only: bool


class Failure(BaseModel, frozen=True):
    status: Status
    message: str


class Retraining(BaseModel, frozen=True):
    """One training in a study."""

    key: str
    """Changes with all that decides the model."""
    problem_key: str
    seed: int
    seconds: float
    """The CPU time that it is given."""
    failure: Failure | None = None
    """If there is one, it is the outcome of each of the entrant's trials."""


class Entrant(BaseModel, frozen=True):
    """Plain data, so that no code of a user's has to run outside a trial's process."""

    key: str
    """Changes with the solver's options, model and source code, ours included."""
    label: str
    spec: str
    """As the user gave it."""
    built_in: bool
    learned: bool = False
    takes_model: bool = False
    model: str | None = None
    """The folder in a learned solver's `model` option."""
    training: Retraining | None = None
    forms: tuple[Form, ...] = ()

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def built_in_name(self) -> str:
        """Without its options. Empty for a user's solver, whatever that calls itself."""
        return self.label.partition(":")[0] if self.built_in else ""

    def form(self, problem: Problem) -> Form | None:
        """None if it does not take this type of problem."""
        types = set(map(_qualified, type(problem).__mro__))
        return next((form for form in self.forms if form.problem_type in types), None)

    def derive(self, problem: Problem) -> Problem | None:
        """What it takes in place of a problem of another kind, if there is such a thing."""
        for form in () if self.form(problem) else self.forms:
            try:
                if (derived := catalog.derived(problem, form.kind)) is not problem:
                    return derived
            except InputError:
                break  # Its trial on `problem` is unsupported, and gives this reason.
        return None


def spelt(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def with_options(solver: str, options: dict[str, Any]) -> str:
    source, own = registry.parse(solver)
    settings = ",".join(f"{name}={spelt(value)}" for name, value in (own | options).items())
    return f"{source}:{settings}" if settings else source


def inspect(text: str) -> Entrant:
    """Check one solver, its options and its model. A user's code runs in a process of its own."""
    spec = registry.parse(text)
    facts = _facts(text) if spec.is_built_in else _facts_from_afar(text, spec.source)
    if facts["model"] is not None:
        models.load(facts["model"])
    settings = ",".join(f"{option}={value}" for option, value in spec.options.items())
    name = facts.pop("name")
    label = f"{name}:{settings}" if settings else name
    if not spec.is_built_in and label.partition(":")[0].strip() in registry.BUILT_IN:
        label = f"{label} ({spec.source})"
    key = _key(spec, facts["model"])
    return Entrant(key=key, label=label, spec=text, built_in=spec.is_built_in, **facts)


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


def with_model(entrant: Entrant, solver: str, folder: Path) -> Entrant:
    """Under the same label, as `solver` with this model."""
    text = with_options(solver, {"model": folder})
    key = _key(registry.parse(text), str(folder))
    return entrant.model_copy(update={"spec": text, "model": str(folder), "key": key})


def require_unchanged(entrant: Entrant) -> None:
    """Each trial loads its files anew, so an edit would mix two solvers under one key."""
    if _key(spec := registry.parse(entrant.spec), entrant.model) != entrant.key:
        raise InputError(
            f"solver {spec.source}: it{' or its model' * bool(entrant.model)} changed during the "
            "comparison. Finished trials are kept; repeat the command with the same --out"
        )


def _key(spec: registry.Spec, model: str | None) -> str:
    source = spec.source
    if file := registry.source_file(spec):
        script = file.resolve()
        # Copies in two folders are two solvers: each may read data that lies beside it.
        source = f"{source * (not spec.is_file)} {script} {fingerprints.of_script(script)}"
    content = fingerprints.of_files(Path(model).rglob("*") if model is not None else ())
    options = spec.options | ({} if model is None else {"model": content})  # Wherever it lies.
    return fingerprints.of_data(fingerprints.of_our_code(), source, options)


def _facts(text: str) -> dict[str, Any]:
    solvers = registry.create(text)
    learners = [solver for solver in solvers if hasattr(solver, "train")]
    model = getattr(learners[0].options, "model", None) if learners else None
    return {
        "name": solvers[0].name,
        "learned": bool(learners),
        "takes_model": bool(learners) and hasattr(learners[0].options, "model"),
        "model": None if model is None else str(model),
        "forms": [_form(solver, each) for solver in solvers for each in solver.accepts],
    }


def _form(solver: Solver, problem_type: type[Problem]) -> dict[str, Any]:
    limits_s = {Policy: SILENCE_LIMIT_S, CompiledPolicy: BATCH_LIMIT_S}
    return {
        "problem_type": _qualified(problem_type),
        "kind": getattr(problem_type, "kind", None),
        "silence_limit_s": next((s for of, s in limits_s.items() if isinstance(solver, of)), None),
        "bound_only": bool(solver.bound_only),
    }


def _qualified(problem_type: type) -> str:
    return f"{problem_type.__module__}.{problem_type.__qualname__}"


def _facts_from_afar(text: str, path: str) -> dict[str, Any]:
    def load(_: processes.Tell) -> dict[str, Any]:
        try:
            return _facts(text)
        except InputError as error:
            return {"error": str(error)}
        except (TypeError, AttributeError):
            return {"error": f"solver {path}: accepts: expected a tuple of problem classes"}

    child = processes.isolate(load, lambda child: child.started_at + SETUP_LIMIT_S)
    if child.result is None:
        cause = f"took more than {SETUP_LIMIT_S:g} s" if child.stopped else child.cause_of_death
        raise InputError(f"solver {path}: expected a file that loads, but its process {cause}")
    if "error" in child.result:
        raise InputError(child.result["error"])
    return child.result
