"""The tables that `pytest --benchmark-only` prints after its timings.

    def test_follower(benchmark, summary, peer):
        scip = peer("pyscipopt")  # Skips the test if the package is missing.
        ...
        summary.ratio("exact follower", "SCIP", ours=1e-4, theirs=0.9, unit="s")
        summary.value("nblea", value=44.1, seconds=2.0, note="claimed 47.3")
        summary.floor("score", "its imports", ours=0.9, least=0.5, unit="s")

Every row is also stored in the benchmark's `extra_info`, which `--benchmark-json` writes.
"""

import functools

import pytest
from rich.console import Console
from rich.table import Table
from rich.text import Text

_TABLES = pytest.StashKey[dict[str, list[dict]]]()
_MISSING_PEER = 'skipped for want of a peer: pip install ".[peers]"'


class Summary:
    def __init__(self, tables, extra_info):
        self._tables = tables
        self._extra_info = extra_info

    def value(self, solver, *, value, seconds, note=""):
        """Show a refereed value beside the time that it took."""
        row = {"solver": solver, "refereed value": value, "seconds": seconds, "note": note}
        self._add("Refereed value beside time", row)

    def ratio(self, what, peer, *, ours, theirs, unit, more_is_better=False):
        """Show our figure beside a peer's. A ratio above 1 is always in our favour."""
        ratio = ours / theirs if more_is_better else theirs / ours
        row = {"what": what, "peer": peer, "unit": unit, "ours": ours, "theirs": theirs}
        self._add("Ours against peers", row | {"ratio": ratio})

    def floor(self, what, floor, *, ours, least, unit):
        """Show our time beside that of the part which nothing could leave out."""
        row = {"what": what, "floor": floor, "unit": unit, "ours": ours, "the floor's": least}
        self._add("Interfaces against their floors", row | {"times the floor": ours / least})

    def _add(self, title, row):
        self._tables.setdefault(title, []).append(row)
        self._extra_info.setdefault(title, []).append(row)


@pytest.fixture
def summary(request, benchmark):
    """Adds rows to the printed tables."""
    return Summary(request.config.stash.setdefault(_TABLES, {}), benchmark.extra_info)


@pytest.fixture
def peer():
    """Imports a peer by its module's name, or skips the test and says how to install it."""
    return functools.partial(pytest.importorskip, reason=_MISSING_PEER)


def pytest_terminal_summary(terminalreporter, config):
    console = Console(width=180)
    for title, rows in config.stash.get(_TABLES, {}).items():
        table = Table(*rows[0], box=None)
        for row in rows:
            table.add_row(*map(_cell, row.values()))
        with console.capture() as captured:
            console.print(table)
        terminalreporter.section(title)
        terminalreporter.write(captured.get())
    for report in terminalreporter.stats.get("skipped", []):
        if _MISSING_PEER in report.longrepr[2]:
            terminalreporter.line(f"{report.nodeid}: {_MISSING_PEER}")


def _cell(entry):
    if isinstance(entry, str):
        return Text(entry)
    return Text(f"{entry:,.0f}" if abs(entry) >= 1000 else f"{entry:.4g}", justify="right")
