"""What went wrong in a whole run, in words."""

from collections import Counter, defaultdict

from benchmarks.reporting.blocks import Paragraph
from benchmarks.reporting.wording import counted, duration, named
from benchmarks.results.finished import Finished
from benchmarks.statistics.scores import Group

_WHOLE_CORE = 0.85
_ENOUGH_TO_JUDGE_S = 0.5


def health(groups: list[Group]) -> list[Paragraph]:
    trials = [each for group in groups for each in group.finished]
    parts = {"Failures.": _failures(groups), "The machine was busy.": _contention(trials)}
    return [Paragraph(text, lead) for lead, text in parts.items() if text]


def _failures(groups: list[Group]) -> str:
    trials = [each for group in groups for each in group.finished]
    counts = Counter(trial.entrant.label for trial, _ in trials)
    failed: dict[str, Counter[str]] = defaultdict(Counter)
    longest_s: dict[str, float] = defaultdict(float)
    for trial, record in (each for g in groups for each in filter(g.failed, g.finished)):
        failed[label := trial.entrant.label][record.status] += 1
        longest_s[label] = max(longest_s[label], trial.budget_s)
    most_s = max(trial.budget_s for trial, _ in trials)
    sentences = [
        f"{named(label)} failed in {statuses.total()} of {counted(counts[label], 'trial')} "
        f"({', '.join(statuses)})"
        + f", none with a budget over {duration(longest_s[label])}" * (longest_s[label] < most_s)
        + "."
        for label, statuses in failed.items()
    ] or [f"None, in {counted(len(trials), 'trial')}."]
    declined = {t.entrant.label: None for t, r in trials if r.status == "unsupported"}
    if declined:
        sentences.append(f"Some or all instances are not supported by {named(*declined)}.")
    return " ".join(sentences)


def _contention(trials: list[Finished]) -> str:
    """Judged on built-in solvers, which never wait for anything but the processor."""
    records = [record for trial, record in trials if trial.entrant.built_in]
    wall_s, cpu_s = sum(r.seconds for r in records), sum(r.cpu_seconds for r in records)
    if wall_s < _ENOUGH_TO_JUDGE_S or cpu_s >= _WHOLE_CORE * wall_s:
        return ""
    return (
        f"Trials got {cpu_s / wall_s:.0%} of a core, so times are longer, and anytime solvers "
        "weaker, than on an idle machine."
    )
