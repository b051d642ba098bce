"""The tables of one group: what each solver earned, what that cost, and what went wrong."""

from collections import defaultdict

from benchmarks.reporting import wording
from benchmarks.reporting.blocks import Column, Row, Table, column
from benchmarks.reporting.wording import MISSING, counted, duration, number, open_gap, power, whole
from benchmarks.results.proofs import HIGH_POINT_SOLVER, OPTIMAL_GAP
from benchmarks.statistics import inference
from benchmarks.statistics.scores import IMPROVING_GAIN, Group, Standing
from solvers.journal import Counts

_MOST_FAILURES_SHOWN = 30
_OVERRUN = 1.1
_MARKS = {
    "still_improving": (
        "↑",
        f"still improving: it gained over {IMPROVING_GAIN:.1%} in the last half of the budget.",
    ),
    "uncertified": ("*", "some values are uncertified: the followers' optimum was not proved."),
    "unsupported": ("†", "its means cover only the instances that it supports."),
    "trained_on": ("‡", "its model was trained on some of these instances."),
    "saw_the_future": ("¶", "it is no policy: it was given the whole trace, future included."),
    "model_differs": ("§", "its model was trained on a problem that differs from this one."),
    "single_model": ("°", "from a single model: its interval does not cover training."),
}
INTERVAL = Column(
    f"{inference.CONFIDENCE:.0%} interval",
    lambda row: wording.interval(row["value_low"], row["value_high"]),
)
FAILURES = Column("Failures", lambda row: f"{row['failures']} / {row['trials']}")
GAP = Column(
    "Certified gap",
    lambda row: "optimal" if row["optimal"] == row["trials"] else open_gap(row["gap"]),
    below=lambda row: f"{row['optimal']} optimal" * (0 < row["optimal"] < row["trials"]),
)
GAP_NOTE = (
    "The gap is to the tightest bound that a built-in solver proved; a certified value within "
    f"a relative {power(OPTIMAL_GAP)} of it is optimal. An uncertified value is compared only "
    f"with the high-point bound of {HIGH_POINT_SOLVER}."
)


def identity(standing: Standing) -> Row:
    """A solver's name, its failures, and the facts that `marked` shows."""
    records = standing.records
    return {
        "solver": standing.label,
        "trials": len(records),
        "failures": standing.failures,
        "optimal": standing.optimal,
        "uncertified": standing.uncertified,
        "unsupported": len(standing.group.instances) - standing.instance_count,
        "trained_on": sum(bool(record.stated.trained_on_this_instance) for record in records),
        "model_differs": sum(bool(record.stated.model_differences) for record in records),
        "single_model": standing.model_count == 1,
    }


def marked(row: Row) -> str:
    return " ".join([row["solver"], *(mark for key, (mark, _) in _MARKS.items() if row.get(key))])


def legend(rows: list[Row]) -> str:
    """What the marks in these rows mean."""
    return " ".join(" ".join(mark) for key, mark in _MARKS.items() if any(r.get(key) for r in rows))


def quality(group: Group, name: str) -> Table:
    rows = [quality_row(standing) for standing in group.standings]
    gap = column("Error", "gap", lambda error: number(error, 3)) if group.knows_optimum else GAP
    overstated = column("Overstated by", "overstated_by", lambda by: number(round(by, 9), 3))
    columns = [
        Column("Solver", marked, numeric=False),
        column("Refereed value", "value", number),
        INTERVAL,
        column("Claimed value", "claimed_value", number),
        overstated._replace(in_terminal=False),
        gap,
        column("Time", "seconds", duration),
        FAILURES,
    ]
    caption = (
        f"What each solver earns in {duration(group.checkpoints_s[-1])}, best first "
        f"({'higher' if group.sign > 0 else 'lower'} is better). Values are means with failed "
        "trials included, and times are medians. A claim is the leader's value under the "
        "solver's own response, where it gave one."
    )
    if any(row["seconds"] > _OVERRUN * group.checkpoints_s[-1] for row in rows):
        caption += " A time past the budget is that taken to stop: late reports do not count."
    caption += "" if group.knows_optimum else f" {GAP_NOTE}"
    return Table(name, caption, columns, rows, legend(rows))


def quality_row(standing: Standing) -> Row:
    value = inference.estimate(standing.sample())
    return identity(standing) | {
        "value": value.mean,
        "value_low": value.low,
        "value_high": value.high,
        "claimed_value": standing.mean(standing.claims),
        "overstated_by": float(standing.overstatement().mean()),
        "gap": float(standing.gaps.iloc[:, -1].mean()),
        "seconds": standing.median(record.seconds for record in standing.records),
        "still_improving": standing.still_improving,
    }


def effort(group: Group, name: str) -> Table:
    columns = [
        column("Solver", "solver"),
        column("Follower used", "follower_use"),
        column("Time to a full allocation", "allocation_seconds", duration),
        column("Leader evaluations", "leader_evaluations", whole),
        column("Follower evaluations", "follower_evaluations", whole),
        column("Follower calls", "responses", whole),
        column("CPU time", "cpu_seconds", duration),
        column("Set-up", "setup_seconds", duration),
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


def failures(groups: list[Group], name: str) -> Table:
    alike = defaultdict(list)
    for group in groups:
        for trial, record in group.finished:
            if group.proofs[trial.instance].failed(record) or record.status == "unsupported":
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
        column("Solver", "solver"),
        column("Status", "status"),
        column("Trials", "trials", whole),
        column("First on", "first"),
        Column("Message", lambda row: wording.short(row["message"], 400), numeric=False),
    ]
    caption = "Trials that failed or were declined. Tracebacks and output are in trials.jsonl."
    hidden = len(rows) - _MOST_FAILURES_SHOWN
    note = f"results.csv has {counted(hidden, 'other message')}." if hidden > 0 else ""
    return Table(name, caption, columns, rows[:_MOST_FAILURES_SHOWN], note)
