"""What an admission group's results say, in words."""

import math
from collections import defaultdict
from statistics import fmean

from benchmarks.reporting.blocks import Paragraph
from benchmarks.reporting.chapters.admission import measures
from benchmarks.reporting.chapters.admission.measures import REFERENCE
from benchmarks.reporting.parts.findings import learned_against_baselines, winner
from benchmarks.reporting.wording import (
    counted,
    listed,
    named,
    number,
    percent,
    percent_with_interval,
)
from benchmarks.statistics.scores import Group, Standing
from bilevel.admission import AdmissionProblem


def brief(group: Group) -> str:
    if not (answering := _answering(group)):
        return _bound(group) or "No policy played a whole trace."
    best = answering[0]
    margin = measures.margin(best)
    over = f"earns {percent_with_interval(margin)} over {named(REFERENCE)}, and "
    sentences = [
        winner(group, "revenue"),
        f"{named(best.label)} {'' if math.isnan(margin.mean) else over}knew {_facts(best)}.",
        learned_against_baselines(group.standings),
    ]
    return " ".join(sentences)


def findings(group: Group, problem: AdmissionProblem) -> list[Paragraph]:
    parts = {
        "Revenue.": winner(group, "revenue") if group.standings else "",
        "What each knew.": _knowledge(group),
        "Learned solvers.": learned_against_baselines(group.standings),
        "Hindsight.": _bound(group),
        "Traces.": _traces(problem),
    }
    return [Paragraph(text, lead) for lead, text in parts.items() if text]


def bound_coverage(group: Group) -> str:
    """Which traces have a bound. Empty if none has."""
    has_bound = [not math.isnan(proofs.bound) for proofs in group.proofs.values()]
    count, traces = sum(has_bound), counted(len(has_bound), "trace")
    if all(has_bound):
        return "all traces" if count > 1 else "the trace"
    return f"{'the first ' * all(has_bound[:count])}{count} of {traces}" if count else ""


def _answering(group: Group) -> list[Standing]:
    return [standing for standing in group.standings if standing.answered.any()]


def _facts(standing: Standing) -> str:
    return listed(measures.knew(standing)) or "neither durations nor rates"


def _knowledge(group: Group) -> str:
    by_facts = defaultdict(list)
    for standing in _answering(group):
        by_facts[_facts(standing)].append(standing.label)
    return " ".join(f"{named(*labels)} knew {facts}." for facts, labels in by_facts.items())


def _bound(group: Group) -> str:
    if not (coverage := bound_coverage(group)):
        return ""
    text = (
        f"On {coverage}, even a policy that knew the future could earn at most "
        f"{number(fmean(group.known_bounds))} on average."
    )
    for best in _answering(group)[:1]:
        text += f" {named(best.label)} earns {percent(measures.share_of_bound(best).mean)} of that."
    bounding = [r for trial, r in group.finished if trial.entrant.built_in and r.bound_only]
    if loose := sum(not record.details.get("relaxation_solved") for record in bounding):
        text += (
            f" In {loose} of {counted(len(bounding), 'trial')} the budget ended before the "
            "relaxation was proved solved: those bounds hold, and a longer --budget may lower them."
        )
    return text


def _traces(problem: AdmissionProblem) -> str:
    source = problem.source
    if problem.measured:
        return "Measured: they are replayed from recorded files."
    if source.duration is not None:
        return f"Simulated, each with the deployments of {source.duration:g} units of time."
    if source.deployments is None:
        return "Simulated."
    text = f"Simulated, each with {counted(source.deployments, 'deployment')} of every class."
    if len({each.arrival_rate for each in problem.scenario.classes}) > 1:
        text += (
            " Slower classes then arrive alone at the end. That hides differences between "
            f"policies, and is not the steady state that {named('mdp')} optimises for."
        )
    return text
