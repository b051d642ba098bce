"""What went wrong in a whole run, in words."""

from collections import Counter, defaultdict

from benchmarks.reporting.blocks import Paragraph
from benchmarks.reporting.wording import counted, named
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
    for trial, record in (each for g in groups for each in filter(g.failed, g.finished)):
        failed[trial.entrant.label][record.status] += 1
    sentences = [
        f"{named(label)} failed in {statuses.total()} of {counted(counts[label], 'trial')} "
        f"({', '.join(statuses)})."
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
