"""The best solver against each other one, by rank tests that assume nothing of the distribution."""

import math

from benchmarks.reporting.blocks import Column, Table, column
from benchmarks.reporting.wording import MISSING, counted, interval, number
from benchmarks.statistics import inference, verdicts
from benchmarks.statistics.scores import Group

_SMALLEST_P = 1e-4


def tables(group: Group, name: str) -> list[Table]:
    """There is no table where the units are too few for any test to be significant."""
    scores = {each.label: group.sign * each.final.dropna() for each in group.standings}
    if len(scores) < 2 or max(map(len, scores.values())) < inference.FEWEST_UNITS:
        return []
    best, *others = scores
    tests = [inference.signed_rank(scores[best], scores[other]) for other in others]
    ranks = verdicts.ranks(group)
    corrected = inference.holm([test.p for test in tests])
    samples = {each.label: group.sign * each.sample() for each in group.standings}
    rows = []
    for other, test, holm_p in zip(others, tests, corrected, strict=True):
        behind, low, high, _ = inference.advantage(samples[best], samples[other])
        row = {"solver": other, "best": best, "behind": behind, "low": low, "high": high}
        rows.append(row | test._asdict() | {"holm_p": holm_p, "mean_rank": ranks.means[other]})
    columns = [
        column("Solver", "solver"),
        column("Behind by", "behind", lambda by: number(by, 3)),
        Column(f"{inference.CONFIDENCE:.0%} interval", lambda r: interval(r["low"], r["high"], 3)),
        Column("Worse / tied / better", lambda r: f"{r['wins']} / {r['ties']} / {r['losses']}"),
        column("Effect size", "effect", lambda effect: number(effect, 2)),
        column("Corrected p", "holm_p", _p),
        column("Mean rank", "mean_rank", lambda rank: number(rank, 3)),
    ]
    caption = (
        f"Each solver against {best}, paired by {group.unit}: two-sided Wilcoxon signed-rank tests "
        f"with Holm's correction for {counted(len(tests), 'comparison')}. The effect size is the "
        f"rank-biserial correlation, which is 1 if {best} wins every pair that is not tied."
    )
    if any(each.model_count > 1 for each in group.standings):
        caption += (
            " The intervals cover training seeds. The tests take the trained models as given."
        )
    note = (
        f"Ranks are on the {counted(ranks.units, group.unit)} that all solvers ran, where {best} "
        f"has {number(ranks.means[best], 3)}. Friedman's p is {_p(ranks.p)}, and Nemenyi's "
        f"critical difference is {number(ranks.critical_difference, 3)} ranks."
    )
    return [Table(name, caption, columns, rows, note * (not math.isnan(ranks.p)), folded=True)]


def _p(value: float) -> str:
    if math.isnan(value):
        return MISSING
    return f"below {_SMALLEST_P:g}" if value < _SMALLEST_P else f"{value:.2g}"
