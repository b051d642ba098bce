"""Work that is done once in the command's process, and that every forked trial inherits."""

import gc
from collections.abc import Iterable

from benchmarks import cli
from benchmarks.planning import kinds
from benchmarks.planning.entrants import Entrant
from benchmarks.running import inheritance
from bilevel import InputError, Problem
from solvers import Solver, registry

_PREPARED: dict[str, list[Solver]] = {}
"""The built-in solvers, by their entrant's key."""


def warm_up(pairs: Iterable[tuple[Problem, Entrant]]) -> None:
    """Import, compile, load models and tune for these problems. It may still find bad input."""
    cli.say("Preparing the solvers.")
    exercised = set()
    for problem, entrant in pairs:
        _ = problem.packed_size_bytes  # A problem that is too large says so here.
        if type(problem) not in exercised:
            exercised.add(type(problem))
            kinds.exercise(problem)
        if entrant.built_in:
            _set_up(entrant, problem)
        elif script := registry.source_file(registry.parse(entrant.spec)):
            inheritance.import_libraries(script)
    gc.freeze()  # Or a trial's first full collection would copy all of this process's memory.


def candidates(entrant: Entrant) -> list[Solver]:
    """Only for a trial's process, since it runs a user's file."""
    return _PREPARED.get(entrant.key) or registry.create(entrant.spec)


def _set_up(entrant: Entrant, problem: Problem) -> None:
    try:
        if entrant.key not in _PREPARED:
            _PREPARED[entrant.key] = registry.create(entrant.spec)
        if isinstance(chosen := registry.choose(_PREPARED[entrant.key], problem), Solver):
            chosen.prepare()  # A second call costs next to nothing.
            chosen.set_up(problem)
    except InputError:
        raise
    except Exception as error:  # Its trials meet the same error, and each records it.
        cli.say(f"{entrant.label} could not be prepared for {problem.name}: {error!r}")
