"""The text of `compare --list`."""

import json
import shutil
import textwrap
from collections.abc import Iterator, Sequence

from benchmarks.planning.suites import SUITES, problems_of
from solvers import Options, listing
from solvers.listing import Description, OptionInfo


def text(solvers: Sequence[str] | None) -> str:
    """These solvers, or else all of them and the suites."""
    described = [each for name in solvers or () for each in listing.describe(name)]
    described = described or listing.describe_all()
    lines = [line for description in described for line in (*_solver(description), "")]
    shared = {each.name: each for one in described for each in one.options if _is_shared(each)}
    lines += ["Every solver also takes", *map(_option, shared.values())]
    if not solvers:
        lines += ["", "Suites"]
        lines += [_wrapped(f"{name}: {' '.join(problems_of(name))}", 2) for name in SUITES]
    return "\n".join(lines)


def _solver(solver: Description) -> Iterator[str]:
    facts = [
        solver.family,
        f"solves: {', '.join(solver.kinds)}" * bool(solver.kinds),
        f"follower: {solver.follower_use}"
        * (solver.follower_use not in ("", "none", "not stated")),
        "trains with rl.train" * solver.learned,
        f"from {solver.origin}" * (solver.origin != "built-in"),
    ]
    yield _wrapped(f"{solver.name} ({'; '.join(filter(None, facts))})", 0)
    if solver.summary:
        yield _wrapped(solver.summary, 2)
    yield from (_option(each) for each in solver.options if not _is_shared(each))


def _is_shared(option: OptionInfo) -> bool:
    return option.name in Options.model_fields


def _option(option: OptionInfo) -> str:
    default = option.default if isinstance(option.default, str) else json.dumps(option.default)
    setting = option.name + f"={default}" * (option.default is not None)
    return _wrapped(f"{setting} ({option.type}) {option.meaning}", 4)


def _wrapped(line: str, indent: int) -> str:
    return textwrap.fill(
        line,
        shutil.get_terminal_size((100, 0)).columns,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + 4 * (indent != 2)),
        break_on_hyphens=False,
    )
