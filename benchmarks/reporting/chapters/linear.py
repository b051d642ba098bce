"""The chapter of linear problems. Their values share no scale, so none is averaged with another."""

from collections import Counter, defaultdict

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Chapter, Column, Paragraph, Row, Table, column
from benchmarks.reporting.parts import plots, tables
from benchmarks.reporting.wording import counted, duration, listed, named, number, short
from benchmarks.statistics.scores import Group, Standing

_DIGITS = 6
_MOST_NAMED = 5


def chapter(groups: list[Group], name: str, styles: style.Styles) -> Chapter:
    rows = [_row(standing) for group in groups for standing in group.standings]
    table = _table(rows, f"{name}-results")
    blocks: list[Block] = [table] if rows else []
    if len(groups) == 1 and any(each.answered.any() for each in groups[0].standings):
        blocks.append(plots.quality_against_time(groups[0], f"{name}-time", styles))
    parts = {"Proofs.": _proofs(groups), "Solvers.": _solvers(rows), "Not proved.": _reasons(rows)}
    findings = [Paragraph(text, lead) for lead, text in parts.items() if text]
    return Chapter(groups, parts["Proofs."], findings, blocks, table)


def _name(group: Group) -> str:
    return group.instances[0].name if len(group.instances) == 1 else group.name


def _row(standing: Standing) -> Row:
    """Means are over what the solver gave: a stand-in score would read as its own value."""
    group, records = standing.group, standing.records
    return {
        "problem": _name(group),
        "sense": group.instances[0].sense,
        "published_optimum": group.instances[0].optimum,
        **tables.identity(standing),
        "status": ", ".join(dict.fromkeys(record.status for record in records)),
        "value": standing.mean([record.verdict.value for record in records]),
        "claimed_value": standing.mean(standing.claims),
        "bound": standing.mean([record.bound for record in records]),
        "gap": standing.mean([group.proofs[t.instance].gap(r) for t, r in standing.trials]),
        "seconds": standing.median(record.seconds for record in records),
        "not_proved_because": str(records[0].details.get("not_proved_because") or ""),
    }


def _exactly(value: float) -> str:
    text = number(round(value, 9), _DIGITS)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def _goal(row: Row) -> str:
    known = row["published_optimum"]
    return f"{row['sense']}imise" + ("" if known is None else f"; published: {_exactly(known)}")


def _table(rows: list[Row], name: str) -> Table:
    columns = [
        column("Problem", "problem")._replace(below=_goal),
        Column("Solver", tables.marked, numeric=False),
        column("Status", "status"),
        column("Refereed value", "value", _exactly),
        column("Claimed value", "claimed_value", _exactly),
        column("Its bound", "bound", _exactly),
        tables.GAP,
        column("Time", "seconds", duration),
    ]
    caption = (
        "Each problem's solvers, best first. Values are means over the seeds that gave one, and "
        "times are medians. The status infeasible is a proof that there is no solution. "
        f"{tables.GAP_NOTE}"
    )
    return Table(name, caption, columns, rows, tables.legend(rows), sections="problem")


def _proofs(groups: list[Group]) -> str:
    infeasible = [g for g in groups if all(proofs.infeasible for proofs in g.proofs.values())]
    solved = [g for g in groups if any(each.optimal == len(each.trials) for each in g.standings)]
    left = [group for group in groups if group not in infeasible and group not in solved]
    text = f"The optimum is proved for {len(solved)} of {counted(len(groups), 'problem')}."
    if infeasible:
        text += f" Proved to have no solution: {_names(infeasible)}."
    return text + (f" Still open: {_names(left)}." if left else "")


def _reasons(rows: list[Row]) -> str:
    reasons = [
        f"{named(row['solver'])} on {row['problem']}: {short(why, 300).rstrip('.')}."
        for row in rows
        if (why := row["not_proved_because"])
    ]
    return " ".join(reasons[:_MOST_NAMED])


def _names(groups: list[Group]) -> str:
    others = len(groups) - _MOST_NAMED
    first = list(map(_name, groups[:_MOST_NAMED]))
    return listed(first + [counted(others, "other")] * (others > 0))


def _solvers(rows: list[Row]) -> str:
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        tallies[row["solver"]].update(
            optimal=int(row["optimal"] == row["trials"]), refuted=int(row["status"] == "infeasible")
        )
    return " ".join(
        f"{named(solver)} returned a solution that is proved optimal on {tally['optimal']}"
        + (f", and proved {tally['refuted']} infeasible." if tally["refuted"] else ".")
        for solver, tally in sorted(tallies.items(), key=lambda pair: -pair[1].total())
    )
