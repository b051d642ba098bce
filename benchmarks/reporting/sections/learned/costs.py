"""What each model cost to train, and when that pays off."""

import math

from benchmarks.reporting.blocks import Column, Row, Table, column
from benchmarks.reporting.parts import tables
from benchmarks.reporting.sections.learned.uses import Use, differences
from benchmarks.reporting.wording import MISSING, counted, duration, number, short, whole
from benchmarks.statistics import payoff
from benchmarks.statistics.scores import Standing


def break_even(learned: list[Standing]) -> Table:
    rows = [row for standing in learned for row in _break_even_rows(standing)]
    columns = [
        column("Group", "group"),
        Column("Solver", tables.marked, numeric=False, below=lambda row: row["answer"]),
        column("Training", "training_seconds", duration),
        column("Mean value", "value", number),
        column("Mean time", "seconds", duration),
        Column("Fastest baseline that is as good", _rival, numeric=False),
        Column("Training pays off", _verdict, numeric=False),
    ]
    caption = (
        "When training pays off in time. Each learned solver meets the baseline (a solver that "
        "does not learn) that reaches the same mean value soonest on the same instances. Its "
        "training, less that baseline's tuning, is divided by the time saved on each instance. "
        "Training was timed on the machine that made the model."
    )
    return Table("learned-break-even", caption, columns, rows, tables.legend(rows), "group")


def _break_even_rows(standing: Standing) -> list[Row]:
    points = payoff.points(standing)
    rows = []
    for point in points:
        rival, rival_seconds, instances = payoff.payoff(standing, point)
        rows.append(
            {
                "suite": standing.group.suite,
                "group": standing.group.name,
                **tables.identity(standing),
                "answered": int(standing.answered[:, -1].sum()),
                "answer": f"{point.name} answer" if len(points) > 1 else "",
                "training_seconds": standing.training_seconds,
                "value": point.value,
                "seconds": point.seconds,
                "baseline": rival,
                "baseline_seconds": rival_seconds,
                "break_even_instances": instances,
            }
        )
    return rows


def _rival(row: Row) -> str:
    if row["baseline"] is not None:
        return f"{row['baseline']}, in {duration(row['baseline_seconds'])}"
    if math.isnan(row["baseline_seconds"]):
        return "none in this run"
    return f"none within {duration(row['baseline_seconds'])}"


def _verdict(row: Row) -> str:
    instances = row["break_even_instances"]
    if not row["answered"]:
        return "never: it has no answer"
    if math.isinf(instances):
        return "never: it saves no time"
    if not math.isnan(instances):
        return f"{'after' if row['baseline'] else 'within'} {counted(int(instances), 'instance')}"
    if math.isnan(row["training_seconds"]):
        return "unknown: it states no training time"
    return "no equal to time it against"


def models(used: list[Use]) -> list[Table]:
    rows = [
        {
            "solver": use.solver,
            "groups": "; ".join(use.groups),
            "command": use.models[0].command,
            "models": len(use.models),
            "training_seconds": use.training_seconds,
            "given_seconds": use.models[0].job.seconds,
            "trained_on_instances": len(
                {trial.instance for trial, r in use.trials if r.stated.trained_on_this_instance}
            ),
            "differences": differences(use.trials),
            "weights_sha256": " ".join(model.weights_sha256 for model in use.models),
        }
        for use in used
    ]
    columns = [
        column("Solver", "solver"),
        column("Used on", "groups"),
        column("Made by", "command"),
        column("Models", "models", whole),
        Column("Training", lambda row: duration(row["training_seconds"]), below=_given),
        column("Trained on here", "trained_on_instances", whole),
        Column(
            "Differences from training",
            lambda row: short(row["differences"], 300) or MISSING,
            numeric=False,
        ),
    ]
    caption = (
        "The models, with the mean CPU time that training one took. “Trained on here” counts the "
        "instances of this run that a model saw in training: its results on those say nothing "
        "about new ones."
    )
    return [Table("learned-models", caption, columns, rows)] if rows else []


def _given(row: Row) -> str:
    return f"given {duration(row['given_seconds'])}" if row["given_seconds"] else ""
