"""How learned solvers do on other sizes, and on layouts that they have or have not seen."""

import math
from collections import defaultdict

from benchmarks.reporting.blocks import Column, Row, Table, column
from benchmarks.reporting.sections.learned.uses import differences
from benchmarks.reporting.wording import MISSING, number, percent_with_interval, short, whole
from benchmarks.results.finished import Finished
from benchmarks.statistics import inference
from benchmarks.statistics.inference import Estimate
from benchmarks.statistics.scores import Group, Standing

_LAYOUTS = {True: "seen", False: "unseen", None: "not stated"}
_NO_MODEL = "no model fits"
_UNKNOWN = Estimate(math.nan, math.nan, math.nan, 0)


def tables(groups: list[Group]) -> list[Table]:
    """For the groups that have a size."""
    rows = [row for group in groups if group.instances[0].size for row in _rows(group)]
    if not rows:
        return []
    columns = [
        column("Solver", "solver"),
        column("Group", "group"),
        Column("Size", lambda row: row["size"], False, lambda row: short(row["differences"], 120)),
        column("Layouts", "layout"),
        column("Instances", "instances", whole),
        column("Mean value", "value", number),
        column("Best baseline", "baseline"),
        Column("Against it", _against),
    ]
    caption = (
        "Learned solvers by size, and by whether they saw the user layouts in training. Each is "
        "set against the group's best solver that does not learn, on the same instances, with a "
        f"{inference.CONFIDENCE:.0%} interval. Small text is what differs from the training."
    )
    rows.sort(key=lambda row: row["solver"])
    note = "For other sizes, add --suite sizes." * (len({row["size"] for row in rows}) < 2)
    return [Table("learned-transfer", caption, columns, rows, note, sections="solver")]


def _rows(group: Group) -> list[Row]:
    standings = {standing.label: standing for standing in group.standings}
    parts = defaultdict(list)
    for each in group.finished:
        label, record = each.trial.entrant.label, each.record
        if each.trial.entrant.learned or (label in standings and standings[label].learned):
            fits = record.status != "unsupported"
            layout = _LAYOUTS[record.stated.trained_on_this_instance] if fits else _NO_MODEL
            parts[label, layout].append(each)
    return [_row(group, layout, trials) for (_, layout), trials in parts.items()]


def _row(group: Group, layout: str, trials: list[Finished]) -> Row:
    entrant = trials[0].trial.entrant
    own = None if layout == _NO_MODEL else Standing(group, trials)
    baseline = next(iter(group.baselines), None)
    margin = _UNKNOWN
    if own is not None and baseline is not None:
        margin = inference.margin(group.sign * own.sample(), group.sign * baseline.sample())
    return {
        "solver": entrant.label,
        "group": group.name,
        "size": group.instances[0].size,
        "layout": layout,
        "instances": len({trial.instance for trial, _ in trials}),
        "value": math.nan if own is None else float(own.final.mean()),
        "baseline": baseline.label if baseline else MISSING,
        "margin": margin.mean,
        "margin_low": margin.low,
        "margin_high": margin.high,
        "differences": differences(trials),
    }


def _against(row: Row) -> str:
    return percent_with_interval(Estimate(row["margin"], row["margin_low"], row["margin_high"], 0))
