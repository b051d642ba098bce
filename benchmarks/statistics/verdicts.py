"""The rule by which a report calls one solver better than another, or best."""

import functools
import math
from typing import NamedTuple

import pandas as pd

from benchmarks.statistics import inference
from benchmarks.statistics.inference import FEWEST_UNITS, Estimate, Sample
from benchmarks.statistics.scores import Group, Standing


class Verdict(NamedTuple):
    """Among the solvers that have an answer."""

    first: Standing
    others: list[Standing]
    rivals: list[Standing]
    """The others that it does not clearly beat. With none, it is best."""
    has_enough_data: bool


def verdict(group: Group) -> Verdict | None:
    answering = [standing for standing in group.standings if standing.answered[:, -1].any()]
    if not answering:
        return None
    first, *others = answering
    enough = any(shared_units(first, other) >= FEWEST_UNITS for other in others)
    return Verdict(first, others, [each for each in others if not beats(first, each)], enough)


def shared_units(first: Standing, second: Standing) -> int:
    return len(first.final.dropna().index.intersection(second.final.dropna().index))


@functools.lru_cache(1024)
def beats(first: Standing, second: Standing, checkpoint: int = -1) -> bool:
    return inference.is_ahead(_merit(first, checkpoint), _merit(second, checkpoint))


def lead(first: Standing, second: Standing) -> Estimate:
    return inference.advantage(_merit(first), _merit(second))


def ranks(group: Group) -> inference.Ranks:
    """No answer scores as much as the worst one may, yet ranks below it."""
    merits = {}
    for each in group.standings:
        answered = each.by_unit(each.answered[:, -1].astype(float))[0] > 0
        merits[each.label] = (group.sign * each.final).where(answered, -math.inf)
    return inference.friedman(pd.DataFrame(merits))


def _merit(standing: Standing, checkpoint: int = -1) -> Sample:
    return standing.sample(standing.group.sign * standing.scores[:, checkpoint])
