"""The tables of an admission group: what each policy earned and accepted, and at what cost."""

import math
from collections.abc import Callable
from statistics import fmean

from benchmarks.reporting.blocks import Column, Row, Table, column
from benchmarks.reporting.chapters.admission import measures, paper
from benchmarks.reporting.chapters.admission.findings import bound_coverage
from benchmarks.reporting.chapters.admission.measures import REFERENCE
from benchmarks.reporting.parts import tables
from benchmarks.reporting.wording import MISSING, duration, number, percent, signed_percent
from benchmarks.statistics import inference
from benchmarks.statistics.inference import Estimate
from benchmarks.statistics.scores import Group, Standing

_INSTANT_S = 1e-3
_ACCEPTANCE_TITLES = {
    "acceptance": "Accepted: all",
    "acceptance_static": "Static",
    "acceptance_elastic": "Elastic",
    "acceptance_scale": "Scale",
}
_POLICY = Column("Policy", tables.marked, numeric=False)
_PER_DECISION = column("Time per decision", "seconds_per_decision", duration)


def revenue(group: Group, published: paper.Figures, name: str) -> Table:
    rows = [_revenue_row(standing, published) for standing in group.standings]
    columns = [
        _POLICY,
        _estimated("Revenue", "value", number, lambda half: number(half, 2)),
        *_if_known(
            rows, "margin", _estimated(f"Over {REFERENCE}", "margin", signed_percent, percent)
        ),
        *(_estimated(title, key, _ratio, _ratio) for key, title in _ACCEPTANCE_TITLES.items()),
    ]
    caption = (
        "Mean revenue of a trace and acceptance ratios, best first, ± half the width of the "
        f"{inference.CONFIDENCE:.0%} interval. Margins are paired by trace. "
        "Static and elastic count deployments, scale counts "
        "requests for more bandwidth, and all pools both."
    )
    compared = any("paper_value" in row for row in rows)
    return Table(
        name, caption, columns, rows, f"{tables.legend(rows)} {paper.NOTE * compared}".strip()
    )


def costs(group: Group, name: str) -> Table:
    rows = [_costs_row(standing) for standing in group.standings]
    columns = [
        _POLICY,
        column("Knew", "knew"),
        column("Income", "income", number),
        column("Penalty", "penalty", number),
        column("Link in use", "utilisation", percent),
        *_if_known(rows, "share", _estimated("Share of bound", "share", percent, percent)),
        _PER_DECISION,
        column("Training or tuning", "training_seconds", _training),
        tables.FAILURES,
    ]
    caption = (
        "Where the revenue comes from, and what each policy needed. The time per decision is a "
        "median, and includes the simulator. Training or tuning is done once for the scenario."
    )
    return Table(name, caption, columns, rows, _share_note(group))


def summary(group: Group, earned: Table, spent: Table) -> Table:
    """For the terminal: the main columns of `revenue` and `costs`."""
    rows = [first | second for first, second in zip(earned.rows, spent.rows, strict=True)]
    columns = [
        _POLICY,
        column("Revenue", "value", number),
        tables.INTERVAL,
        *_if_known(rows, "margin", column(f"Over {REFERENCE}", "margin", signed_percent)),
        *_if_known(rows, "share", column("Share of bound", "share", percent)),
        _PER_DECISION,
        tables.FAILURES,
    ]
    return Table(
        "summary", "", columns, rows, f"{tables.legend(rows)} {_share_note(group)}".strip()
    )


def _share_note(group: Group) -> str:
    if not group.known_bounds:
        return ""
    return (
        f"Shares of the hindsight bound are on {bound_coverage(group)}, where its mean is "
        f"{number(fmean(group.known_bounds))}."
    )


def _revenue_row(standing: Standing, published: paper.Figures) -> Row:
    row = _identity(standing) | _cells("value", inference.estimate(standing.sample()))
    row |= _cells("margin", measures.margin(standing))
    for key in _ACCEPTANCE_TITLES:
        row |= _cells(key, measures.metric(standing, key))
    figures = published.get(standing.entrant.built_in_name, {})
    return row | {f"paper_{key}": figure for key, figure in figures.items()}


def _costs_row(standing: Standing) -> Row:
    return {
        **_identity(standing),
        "knew": ", ".join(measures.knew(standing)) or MISSING,
        **{key: measures.mean(standing, key) for key in ("income", "penalty", "utilisation")},
        **_cells("share", measures.share_of_bound(standing)),
        "seconds_per_decision": measures.seconds_per_decision(standing),
        "training_seconds": standing.training_seconds,
    }


def _identity(standing: Standing) -> Row:
    return tables.identity(standing) | {"saw_the_future": measures.saw_the_future(standing)}


def _cells(key: str, estimate: Estimate) -> Row:
    return {key: estimate.mean, f"{key}_low": estimate.low, f"{key}_high": estimate.high}


def _estimated(
    title: str, key: str, show: Callable[[float], str], show_half: Callable[[float], str]
) -> Column:
    """A mean with its interval, and below it the paper's figure where there is one."""

    def text(row: Row) -> str:
        half = (row[f"{key}_high"] - row[f"{key}_low"]) / 2
        return show(row[key]) + ("" if math.isnan(half) else f" ± {show_half(half)}")

    def below(row: Row) -> str:
        return f"paper {show(row[f'paper_{key}'])}" if row.get(f"paper_{key}") else ""

    return Column(title, text, below=below)


def _if_known(rows: list[Row], key: str, shown: Column) -> list[Column]:
    return [shown] if any(not math.isnan(row[key]) for row in rows) else []


def _ratio(share: float) -> str:
    return MISSING if math.isnan(share) else f"{share:.3f}"


def _training(seconds: float) -> str:
    return "none" if seconds < _INSTANT_S else duration(seconds)
