"""What a group's results say, in words that claim no more than the data show."""

import math
from collections import Counter, defaultdict

from benchmarks import statistics
from benchmarks.reporting.blocks import Paragraph
from benchmarks.reporting.wording import counted, duration, interval, listed, number, percent
from benchmarks.results import Finished
from benchmarks.scores import Group, Standing
from benchmarks.statistics import FEWEST_UNITS, Estimate

_INSTANT_S = 1e-3
_NOTABLE_OVERSTATEMENT = 1e-3
_WHOLE_CORE = 0.85
_ENOUGH_TO_JUDGE_S = 0.5


def findings(group: Group) -> list[Paragraph]:
    budget = duration(group.checkpoints_s[-1])
    parts = {f"In {budget}.": best_at(group, -1), "Room to improve.": _distance(group)}
    if group.checkpoints_s[-1] > _INSTANT_S:
        parts[f"In {duration(_INSTANT_S)}."] = best_at(group, group.checkpoint(_INSTANT_S))
    parts |= {"Claims.": _claims(group), "Learned solvers.": learned_against_baselines(group)}
    return [Paragraph(text, lead) for lead, text in parts.items() if text]


def health(groups: list[Group]) -> list[Paragraph]:
    """What went wrong in the whole run, if anything did."""
    trials = [each for group in groups for each in group.finished]
    parts = {"Failures.": _failures(trials), "The machine was busy.": _contention(trials)}
    return [Paragraph(text, lead) for lead, text in parts.items() if text]


def best_at(group: Group, checkpoint: int, quantity: str = "refereed value") -> str:
    """Who is best at a checkpoint, or that the data do not say."""
    answering = {s.label: s for s in group.standings if s.answered[:, checkpoint].any()}
    if not answering:
        return "No solver has a feasible answer."
    scores = {label: s.curve.iloc[:, checkpoint] for label, s in answering.items()}
    best, *others = statistics.ranking({label: group.sign * scores[label] for label in scores})
    value = _with_interval(statistics.estimate(scores[best]))
    if (ran := answering[best].instance_count) < len(group.instances):
        value += f" on the {ran} of {len(group.instances)} instances that it supports"
    if not others:
        return f"Only {best} has an answer, with a mean {quantity} of {value}."

    leads = {
        other: statistics.advantage(group.sign * scores[best], group.sign * scores[other])
        for other in others
    }
    if (units := max(lead.units for lead in leads.values())) < FEWEST_UNITS:
        return (
            f"There is not enough data to name a winner: {counted(units, group.unit)} in common, "
            f"where {FEWEST_UNITS} are needed (see --{group.unit}s). So far, the mean "
            f"{quantity} of {best} is {value}, and that of {others[0]} is "
            f"{number(scores[others[0]].mean())}."
        )
    if rivals := [other for other, lead in leads.items() if not lead.is_positive]:
        return (
            f"There is no clear winner: these data do not separate {best}, with a mean "
            f"{quantity} of {value}, from "
            f"{listed([f'{rival} ({number(scores[rival].mean())})' for rival in rivals])}."
        )
    return (
        f"{best} is best, with a mean {quantity} of {value}. "
        f"It leads the next, {others[0]}, by {_with_interval(leads[others[0]], 3)}."
    )


def _distance(group: Group) -> str:
    if not group.standings or not group.standings[0].answered[:, -1].any():
        return ""
    best = group.standings[0]
    gaps = best.gaps.iloc[:, -1].dropna()
    if gaps.empty:
        text = "No built-in solver in this run proved a bound, so that is not known."
    elif group.knows_optimum:
        text = f"{best.label} is on average {number(gaps.mean(), 3)} from the known optimum."
    else:
        where = "" if len(gaps) == len(best.final) else f" on {counted(len(gaps), group.unit)}"
        text = (
            f"{best.label} is on average {percent(gaps.mean())} from the bound that "
            f"{listed(group.bound_sources)} proved{where}. The optimum lies between the two."
        )
    if best.still_improving:
        text += f" {best.label} was still improving when its time ran out."
    if unproved := sum(r.verdict.feasible and not r.verdict.certified for r in best.records):
        text += f" The referee could not certify {unproved} of its values."
    return text


def _claims(group: Group) -> str:
    claiming = [standing for standing in group.standings if not standing.overstatement().empty]
    claiming.sort(key=lambda standing: -standing.overstatement().mean())
    sentences = [sentence for standing in claiming if (sentence := _overstatement(standing))]
    if sentences:
        return " ".join([*sentences, "Only what the referee grants is ranked."])
    return "On average, no solver claims noticeably more than it earns." if claiming else ""


def _overstatement(standing: Standing) -> str:
    excess = standing.overstatement().mean()
    claimed = standing.mean(standing.claims)
    earned = claimed - standing.group.sign * excess
    # Near an optimum of zero, a share of the value means nothing.
    scale = max(abs(earned), 1.0) if standing.group.knows_optimum else abs(earned)
    if math.isnan(excess) or excess <= _NOTABLE_OVERSTATEMENT * scale:
        return ""
    share = f" ({percent(excess / scale)})" if scale and not standing.group.knows_optimum else ""
    return (
        f"{standing.label} claims {number(claimed)} and earns {number(earned)}: "
        f"it overstates by {number(excess, 3)}{share}."
    )


def learned_against_baselines(group: Group) -> str:
    """For each learned solver: who beats it, or whom it beats."""
    learned = [each for each in group.standings if each.learned] if group.baselines else []
    return " ".join(filter(None, (_against_baselines(each) + _seen(each) for each in learned)))


def _against_baselines(learned: Standing) -> str:
    sign, name = learned.group.sign, learned.label
    scores = {each.label: sign * each.final for each in learned.group.baselines}
    ours = sign * learned.final
    if ahead := [b for b in scores if statistics.advantage(scores[b], ours).is_positive]:
        lead = statistics.advantage(scores[ahead[0]], ours)
        return (
            f"The learned {name} is beaten by the baseline{'s' * (len(ahead) > 1)} "
            f"{listed(ahead)}: it trails {ahead[0]} by {_with_interval(lead, 3)}."
        )
    best = next(iter(scores))
    lead = statistics.advantage(ours, scores[best])
    if all(statistics.advantage(ours, other).is_positive for other in scores.values()):
        return f"The learned {name} beats every baseline, {best} by {_with_interval(lead, 3)}."
    if not lead.units:
        return ""
    return (
        f"The learned {name} is {number(abs(lead.mean), 3)} "
        f"{'behind' if lead.mean < 0 else 'ahead of'} the best baseline, {best}, which these data "
        "do not show to be more than chance."
    )


def _seen(learned: Standing) -> str:
    seen = {t.instance for t, record in learned.trials if record.stated.trained_on_this_instance}
    return f" {learned.label} was trained on {len(seen)} of these instances." if seen else ""


def _failures(trials: list[Finished]) -> str:
    by_solver = defaultdict(list)
    for trial, record in trials:
        by_solver[trial.entrant.label].append(record)
    sentences = []
    for label, records in by_solver.items():
        if statuses := Counter(record.status for record in records if record.failed):
            sentences.append(
                f"{label} failed in {statuses.total()} of {counted(len(records), 'trial')} "
                f"({', '.join(statuses)})."
            )
    if not sentences:
        sentences = [f"None, in {counted(len(trials), 'trial')}."]
    declined = {t.entrant.label: None for t, r in trials if r.status == "unsupported"}
    if declined:
        sentences.append(f"Some or all instances are not supported by {listed(list(declined))}.")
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


def _with_interval(estimate: Estimate, digits: int = 4) -> str:
    mean = number(estimate.mean, digits)
    if estimate.units < 2:
        return mean
    span = interval(estimate.low, estimate.high, digits)
    return f"{mean} ({statistics.CONFIDENCE:.0%} interval {span})"
