"""What a group's results say, in words that claim no more than the data show."""

import math
from collections import defaultdict

from benchmarks.reporting.blocks import Paragraph
from benchmarks.reporting.wording import (
    counted,
    duration,
    interval,
    listed,
    named,
    number,
    open_gap,
    percent,
)
from benchmarks.statistics import inference, verdicts
from benchmarks.statistics.inference import FEWEST_UNITS, Estimate
from benchmarks.statistics.scores import Group, Standing

_INSTANT_S = 1e-3
"""Who is first below this depends on the machine more than on the solver."""
_NOTABLE_OVERSTATEMENT = 1e-3
_NOTABLE_TIME = 0.2
_MORE = {"instance": "--instances", "seed": "--instances and --seeds", "block": "ingest --blocks"}
"""What gives more of each unit."""


def findings(group: Group) -> list[Paragraph]:
    parts = {
        f"In {duration(group.checkpoints_s[-1])}.": winner(group),
        "Room to improve.": distance(group),
        "Over time.": _leaders(group),
        "Claims.": _claims(group),
        "Learned solvers.": learned_against_baselines(group.standings),
    }
    return [Paragraph(text, lead) for lead, text in parts.items() if text]


def winner(group: Group, quantity: str = "refereed value") -> str:
    """Who is best, or that the data do not say."""
    if (verdict := verdicts.verdict(group)) is None:
        return "No solver has a feasible answer."
    text = _winner(verdict, quantity)
    if group.unit == "seed" and verdict.has_enough_data:
        text = (
            f"One {group.noun} is not enough data to name a winner in general. What follows holds "
            f"for this one, over its seeds. {text}"
        )
    if group.block_count:
        text += (
            f" The {counted(len(group.instances), group.noun)} lie in "
            f"{counted(group.block_count, 'block')} of time, and intervals and tests count blocks."
        )
    return text


def winner_briefly(group: Group) -> str:
    """A clause, with no full stop."""
    if (verdict := verdicts.verdict(group)) is None:
        return "no solver has a feasible answer"
    first, others, rivals, has_enough_data = verdict
    value, gap = number(first.final.mean()), first.gaps.iloc[:, -1].mean()
    if not group.knows_optimum and not math.isnan(gap):
        value += ", optimal" if first.optimal == len(first.trials) else f", gap {open_gap(gap)}"
    name = f"{named(first.label)} ({value}{_unanswered(first)})"
    if not others:
        return f"only {name} has an answer"
    if not has_enough_data:
        return f"{name} leads, on too little data to name a winner"
    if rivals:
        return f"{name} leads, but is not separated from {_with_mean(rivals)}"
    return f"{name} is best" + f" on this one {group.noun}" * (group.unit == "seed")


def _unanswered(standing: Standing, opening: str = ", ") -> str:
    """A mean that is low for want of answers would read as one of poor answers."""
    missing, trials = int((~standing.answered[:, -1]).sum()), len(standing.trials)
    return f"{opening}no answer in {missing:,} of {counted(trials, 'trial')}" * bool(missing)


def _with_mean(standings: list[Standing]) -> str:
    return listed(
        [f"{named(s.label)} ({number(s.final.mean())}{_unanswered(s)})" for s in standings]
    )


def _winner(verdict: verdicts.Verdict, quantity: str) -> str:
    first, others, rivals, has_enough_data = verdict
    group = first.group
    name, value = named(first.label), _with_interval(inference.estimate(first.sample()), label=True)
    if first.instance_count < len(group.instances):
        value += f" on the {first.instance_count} of {len(group.instances)} that it supports"
    value += _unanswered(first, " and ")
    if not others:
        return f"Only {name} has an answer, with a mean {quantity} of {value}."
    if not has_enough_data:
        units = max(verdicts.shared_units(first, other) for other in others)
        return (
            f"There is not enough data to name a winner: {counted(units, group.unit)} in common, "
            f"where {FEWEST_UNITS} are needed (see {_MORE[group.unit]}). So far, the mean "
            f"{quantity} of {name} is {value}, and that of {named(others[0].label)} is "
            f"{number(others[0].final.mean())}."
        )
    if rivals:
        rest = next((each for each in others if each not in rivals), None)
        return (
            f"There is no clear winner: these data do not separate {name}, with a mean "
            f"{quantity} of {value}, from {_with_mean(rivals)}."
        ) + (
            f" {name} leads the best of the rest, {named(rest.label)}, by {_by(first, rest)}."
            if rest
            else ""
        )
    return (
        f"{name} is best, with a mean {quantity} of {value}. "
        f"It leads the next, {named(others[0].label)}, by {_by(first, others[0])}."
    )


def _by(first: Standing, second: Standing) -> str:
    """The lead, and where values have a natural zero also its share of the second's mean."""
    lead = verdicts.lead(first, second)
    scale = abs(second.final.reindex(first.final.index).mean())
    has_zero = first.group.instances[0].value_of_nothing == 0
    return _with_interval(lead, 3) + (
        f", or {percent(lead.mean / scale)}" if has_zero and scale else ""
    )


def _leaders(group: Group) -> str:
    """The lead passes on only when the data show that another solver is ahead."""
    reigns: list[tuple[Standing, float]] = []
    whole = [each for each in group.standings if each.instance_count == len(group.instances)]
    means = {each: group.sign * each.once_answering(each.curve.mean()) for each in whole}
    for checkpoint, time_s in enumerate(group.checkpoints_s):
        ready = [each for each in whole if not math.isnan(means[each][checkpoint])]
        if ready and checkpoint >= group.checkpoint(_INSTANT_S):
            top = max(ready, key=lambda each: means[each][checkpoint])
            holder = reigns[-1][0] if reigns else None
            if holder is None or (top is not holder and verdicts.beats(top, holder, checkpoint)):
                reigns.append((top, time_s))
    if len(reigns) < 2:
        return ""
    spans = [f"{named(each.label)} from {duration(time_s)}" for each, time_s in reigns]
    return f"The lead is held by {listed(spans)}. It passes on only to a solver clearly ahead."


def distance(group: Group) -> str:
    """How far the best solver is from what is possible."""
    if not group.standings or not group.standings[0].answered[:, -1].any():
        return ""
    best = group.standings[0]
    text = _gap(best)
    if best.still_improving:
        text += f" {named(best.label)} was still improving when its time ran out."
    if best.uncertified:
        text += f" The referee could not certify {best.uncertified} of its values."
    return text


def _gap(best: Standing) -> str:
    group, gaps, trials = best.group, best.gaps.iloc[:, -1].dropna(), len(best.trials)
    if gaps.empty:
        sort = "high-point bound" if best.uncertified else "bound"
        return f"No built-in solver in this run proved a {sort}, so the gap is not known."
    if group.knows_optimum:
        return f"{named(best.label)} is on average {number(gaps.mean(), 3)} from the known optimum."
    sources = named(*group.reference(high_point=best.uncertified == trials)[1])
    if best.optimal == trials:
        return f"{named(best.label)} is optimal: {sources} closed the gap in every trial."
    where = "" if len(gaps) == len(best.final) else f" on {counted(len(gaps), group.unit)}"
    bound = "high-point bound" if best.uncertified == trials else "bound"
    if any(each.has_several_budgets for each in group.proofs.values()):
        bound, where = f"tightest {bound}", f"{where} at any budget"
    text = (
        f"{named(best.label)} is on average {open_gap(gaps.mean())} from the {bound} that "
        f"{sources} proved{where}"
    )
    if best.optimal:
        return f"{text}, and optimal in {best.optimal} of {counted(trials, 'trial')}."
    return f"{text}." + " The optimum lies between the two." * (not best.uncertified)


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
    share = (
        f", an excess of {percent(excess / scale)}"
        if scale and not standing.group.knows_optimum
        else ""
    )
    return f"{named(standing.label)} claims {number(claimed)} and earns {number(earned)}{share}."


def learned_against_baselines(standings: list[Standing]) -> str:
    """For each learned solver among these: who beats it, or whom it beats."""
    learned = [each for each in standings if each.learned]
    met = [_against_baselines(each) + _seen(each) for each in learned if each.group.baselines]
    return " ".join(filter(None, [*met, _models(learned), *map(_unequal_time, learned)]))


def _models(learned: list[Standing]) -> str:
    by_count = defaultdict(list)
    for each in learned:
        by_count[each.model_count].append(each.label)
    return " ".join(
        f"The results of {named(*labels)} are from a single model{' each' * (len(labels) > 1)}, so "
        "their intervals do not cover training."
        if count == 1
        else f"The results and intervals of {named(*labels)} cover {count} training seeds."
        for count, labels in by_count.items()
    )


def _unequal_time(learned: Standing) -> str:
    training, used_s = learned.entrant.training, learned.training_seconds
    if not training or not abs(used_s / training.seconds - 1) > _NOTABLE_TIME:
        return ""
    return (
        f"{named(learned.label)} trained for {duration(used_s)}, where it was given "
        f"{duration(training.seconds)}."
    )


def _against_baselines(learned: Standing) -> str:
    name, baselines = named(learned.label), learned.group.baselines
    if not learned.answered[:, -1].any():
        return f"{name} has no answer."
    name += _unanswered(learned, ", with ") + "," * (not learned.answered[:, -1].all())
    if ahead := [each for each in baselines if verdicts.beats(each, learned)]:
        return (
            f"{name} is beaten by {named(*(each.label for each in ahead))}"
            f"{', the first' * (len(ahead) > 1)} by {_by(ahead[0], learned)}."
        )
    rival, lead = named(baselines[0].label), verdicts.lead(learned, baselines[0])
    if all(verdicts.beats(learned, each) for each in baselines):
        return (
            f"{name} beats every solver that does not learn, {rival} by "
            f"{_by(learned, baselines[0])}."
        )
    if not lead.units:
        return ""
    return (
        f"{name} is {number(abs(lead.mean), 3)} {'behind' if lead.mean < 0 else 'ahead of'} "
        f"{rival}, which may be chance."
    )


def _seen(learned: Standing) -> str:
    seen = {t.instance for t, record in learned.trials if record.stated.trained_on_this_instance}
    return f" {named(learned.label)} was trained on {len(seen)} of these instances." * bool(seen)


def _with_interval(estimate: Estimate, digits: int = 4, label: bool = False) -> str:
    mean = number(estimate.mean, digits)
    if estimate.units < 2:
        return mean
    span = interval(estimate.low, estimate.high, digits)
    return f"{mean} ({f'{inference.CONFIDENCE:.0%} interval ' * label}{span})"
