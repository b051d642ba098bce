"""The tables of one group: what each solver earned, what that cost, and what went wrong."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from benchmarks import statistics
from benchmarks.reporting import wording
from benchmarks.reporting.blocks import Column, Row, Table
from benchmarks.reporting.wording import MISSING, counted, duration, number, percent, whole
from benchmarks.scores import IMPROVING_GAIN, Group, Standing
from solvers.journal import Counts

_MOST_FAILURES_SHOWN = 30
_MARKS = {
    "still_improving": (
        "↑",
        f"still improving: it gained over {IMPROVING_GAIN:.1%} in the last half of the budget.",
    ),
    "uncertified": ("*", "some values are uncertified: the followers' optimum was not proved."),
    "unsupported": ("†", "its means cover only the instances that it supports."),
}


def _column(
    title: str, key: str, show: Callable[[Any], str] = str, in_terminal: bool = False
) -> Column:
    return Column(title, lambda row: show(row[key]), show is not str, in_terminal)


def quality(group: Group, name: str) -> Table:
    rows = [_quality_row(standing) for standing in group.standings]
    if group.knows_optimum:
        gap = _column("Error", "gap", lambda error: number(error, 3), in_terminal=True)
    else:
        gap = _column("Gap to bound", "gap", percent, in_terminal=True)
    columns = [
        Column("Solver", _marked, numeric=False, in_terminal=True),
        _column("Refereed value", "value", number, in_terminal=True),
        Column(
            f"{statistics.CONFIDENCE:.0%} interval",
            lambda row: wording.interval(row["value_low"], row["value_high"]),
            in_terminal=True,
        ),
        _column("Claimed value", "claimed_value", number, in_terminal=True),
        _column("Overstated by", "overstated_by", lambda excess: number(round(excess, 9), 3)),
        gap,
        _column("Time", "seconds", duration, in_terminal=True),
        Column("Failures", lambda row: f"{row['failures']} / {row['trials']}", in_terminal=True),
    ]
    caption = (
        f"What each solver earns in {duration(group.checkpoints_s[-1])}, best first "
        f"({'higher' if group.sign > 0 else 'lower'} is better). Values are means with failed "
        "trials included, and times are medians. A claim is the leader's value under the "
        "solver's own response, where it gave one."
    )
    marks = [" ".join(mark) for key, mark in _MARKS.items() if any(row[key] for row in rows)]
    return Table(name, caption, columns, rows, " ".join(marks))


def _quality_row(standing: Standing) -> Row:
    value = statistics.estimate(standing.final)
    verdicts = [record.verdict for record in standing.records]
    return {
        "solver": standing.label,
        "value": value.mean,
        "value_low": value.low,
        "value_high": value.high,
        "claimed_value": float(standing.by_unit(standing.claims)[0].mean()),
        "overstated_by": float(standing.overstatement().mean()),
        "gap": float(standing.gaps.iloc[:, -1].mean()),
        "seconds": standing.median(record.seconds for record in standing.records),
        "trials": len(standing.records),
        "failures": sum(record.failed for record in standing.records),
        "still_improving": standing.still_improving,
        "uncertified": sum(verdict.feasible and not verdict.certified for verdict in verdicts),
        "unsupported": len(standing.group.instances) - standing.instance_count,
    }


def _marked(row: Row) -> str:
    return " ".join([row["solver"], *(mark for key, (mark, _) in _MARKS.items() if row[key])])


def effort(group: Group, name: str) -> Table:
    columns = [
        _column("Solver", "solver"),
        _column("Follower used", "follower_use"),
        _column("Time to a full allocation", "allocation_seconds", duration),
        _column("Leader evaluations", "leader_evaluations", whole),
        _column("Follower evaluations", "follower_evaluations", whole),
        _column("Follower calls", "responses", whole),
        _column("CPU time", "cpu_seconds", duration),
        _column("Set-up", "setup_seconds", duration),
    ]
    caption = (
        "What each solver spends, as medians. A full allocation has both levels decided: it takes "
        "until the last report, plus one follower call if that report has no valid response. "
        "Set-up is each trial's loading, before its clock starts."
    )
    return Table(name, caption, columns, [_effort_row(each) for each in group.standings])


def _effort_row(standing: Standing) -> Row:
    records = standing.records
    uses = dict.fromkeys(record.follower_use for record in records if record.follower_use)
    return {
        "solver": standing.label,
        "follower_use": ", ".join(uses) or MISSING,
        "allocation_seconds": standing.median(record.allocation_seconds for record in records),
        **{
            count: standing.median(getattr(record.counts, count) for record in records)
            for count in Counts._fields
        },
        "cpu_seconds": standing.median(record.cpu_seconds for record in records),
        "setup_seconds": standing.median(record.setup_seconds for record in records),
    }


def failures(group: Group, name: str) -> Table:
    alike = defaultdict(list)
    for trial, record in group.finished:
        if record.failed or record.status == "unsupported":
            alike[trial.entrant.label, record.status, record.cause].append(trial)
    rows = [
        {
            "solver": solver,
            "status": status,
            "trials": len(trials),
            "first": f"{trials[0].instance.name}, seed {trials[0].seed}",
            "message": cause,
        }
        for (solver, status, cause), trials in alike.items()
    ]
    columns = [
        _column("Solver", "solver"),
        _column("Status", "status"),
        _column("Trials", "trials", whole),
        _column("First on", "first"),
        Column("Message", lambda row: wording.short(row["message"], 300), numeric=False),
    ]
    caption = "Trials that failed or were declined. Tracebacks and output are in trials.jsonl."
    hidden = len(rows) - _MOST_FAILURES_SHOWN
    note = f"results.csv has {counted(hidden, 'other message')}." if hidden > 0 else ""
    return Table(name, caption, columns, rows[:_MOST_FAILURES_SHOWN], note)
