"""Means with bootstrap intervals, and paired comparisons. Each row of a sample is one unit."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special, stats

from bilevel.variables import Floats

CONFIDENCE = 0.95
RESAMPLES = 2000
FEWEST_UNITS = 6
"""For naming a winner. Winning all of five still happens by chance more than one time in twenty."""

_SEED = 0
_MOST_EXACT = 50
_MOST_SWAPPED = 500
"""With more unequal units than this, the interval alone keeps its level."""
_TIE = 1e-9
_NUMBERS_IN_A_BATCH = 4_000_000


Sample: TypeAlias = pd.Series | pd.DataFrame
"""A number for each unit. A frame has a column for each training seed of a retrained solver."""


class Estimate(NamedTuple):
    """The interval is NaN with fewer than two units, and the mean with none."""

    mean: float
    low: float
    high: float
    units: int


def band(by_unit: Floats, by_model: Floats | None = None) -> tuple[Floats, Floats]:
    """The interval of the mean along the first axis. `by_model` has each training seed's mean.

    A plain percentile interval is too narrow on few units, so its level is raised by as much as
    Student's t is wider than the normal distribution. Training seeds are too few to resample:
    their Student's interval is added in quadrature.
    """
    units = len(by_unit)
    if units < 2:
        return np.full(by_unit.shape[1:], math.nan), np.full(by_unit.shape[1:], math.nan)
    batches = np.array_split(_draws(units), math.ceil(RESAMPLES * units / _NUMBERS_IN_A_BATCH))
    means = np.concatenate([draws.astype(float) @ by_unit for draws in batches]) / units
    tail = special.ndtr(-math.sqrt(units / (units - 1)) * _student(units))
    low, high = np.quantile(means, [tail, 1 - tail], axis=0)
    if by_model is None or (models := len(by_model)) < 2:
        return low, high
    mean = by_unit.mean(axis=0)
    training = _student(models) * by_model.std(axis=0, ddof=1) / math.sqrt(models)
    return mean - np.hypot(mean - low, training), mean + np.hypot(high - mean, training)


@functools.lru_cache(2)
def _draws(units: int) -> NDArray[np.uint8]:
    """How often each resample holds each unit."""
    rng, draws = np.random.default_rng(_SEED), np.empty((RESAMPLES, units), np.uint8)
    for rows in np.array_split(draws, math.ceil(10 * draws.size / _NUMBERS_IN_A_BATCH)):
        drawn = rng.integers(units, size=rows.shape) + units * np.arange(len(rows))[:, np.newaxis]
        rows[:] = np.bincount(drawn.ravel(), minlength=rows.size).reshape(rows.shape)
    return draws


def _student(count: int) -> float:
    return float(special.stdtrit(count - 1, (1 + CONFIDENCE) / 2))


def estimate(sample: Sample) -> Estimate:
    """The mean over the units that have a number."""
    by_unit = _by_unit(sample)
    by_model = sample.mean().dropna().to_numpy() if isinstance(sample, pd.DataFrame) else None
    low, high = band(by_unit, by_model)
    mean = float(by_unit.mean()) if by_unit.size else math.nan
    return Estimate(mean, float(low), float(high), len(by_unit))


def advantage(first: Sample, second: Sample) -> Estimate:
    """By how much `first` is higher, on the units that both have."""
    return estimate(_differences(first, second))


def is_ahead(first: Sample, second: Sample) -> bool:
    """Whether the data show that the true mean of `first` is higher.

    Where most units tie, or a few decide, the interval alone excludes zero too often. So the lead
    must also be rare among the ways of swapping the two within units.
    """
    differences = _differences(first, second)
    lead = estimate(differences)
    if lead.units < FEWEST_UNITS or not lead.low > 0:
        return False
    unequal = (by_unit := _by_unit(differences))[by_unit != 0]
    if len(unequal) > _MOST_SWAPPED:
        return True
    if 2 ** len(unequal) <= 2 * RESAMPLES:
        signs = np.array(list(itertools.product((-1, 1), repeat=len(unequal))))
    else:
        signs = np.random.default_rng(_SEED).choice((-1, 1), (2 * RESAMPLES, len(unequal)))
    return bool(np.mean(np.abs(signs @ unequal) >= unequal.sum() * (1 - _TIE)) < 1 - CONFIDENCE)


def margin(first: Sample, second: Sample) -> Estimate:
    """The advantage as a share of the mean of `second` on those units. NaN if that mean is 0."""
    mean, low, high, units = advantage(first, second)
    shared = _by_unit(second.reindex(first.index))
    scale = (abs(float(shared.mean())) if shared.size else 0.0) or math.nan
    return Estimate(mean / scale, low / scale, high / scale, units)


class SignedRank(NamedTuple):
    wins: int
    ties: int
    losses: int
    effect: float
    """The rank-biserial correlation."""
    p: float


def signed_rank(first: pd.Series, second: pd.Series) -> SignedRank:
    """Wilcoxon's two-sided test on the units that both have. Wins are those of `first`."""
    differences = _by_unit(_differences(first, second))
    unequal = differences[differences != 0]
    counts = int((unequal > 0).sum()), len(differences) - len(unequal), int((unequal < 0).sum())
    if not unequal.size:
        return SignedRank(*counts, effect=0.0, p=1.0)
    ranks = stats.rankdata(np.abs(unequal))
    # Where magnitudes tie, SciPy's default for few units is a slow permutation test.
    test = stats.wilcoxon(unequal, method="exact" if len(unequal) <= _MOST_EXACT else "auto")
    return SignedRank(*counts, float(np.sign(unequal) @ ranks / ranks.sum()), float(test.pvalue))


def holm(p_values: Sequence[float]) -> list[float]:
    """Each p, raised so that the chance of any false finding among them stays at its level."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(raised, 1)[np.argsort(order)].tolist()


class Ranks(NamedTuple):
    """The test needs three solvers and enough units, not all tied. Otherwise it is NaN."""

    means: pd.Series
    units: int
    p: float
    critical_difference: float

    def cliques(self) -> list[tuple[int, int]]:
        """The first and last place of each longest run that the ranks do not tell apart."""
        means = np.sort(self.means.to_numpy())
        reach = self.critical_difference if self.p < 1 - CONFIDENCE else math.inf
        lasts = np.searchsorted(means, means + reach, "right") - 1
        return [
            (first, int(last))
            for first, last in enumerate(lasts)
            if last > max(first, lasts[first - 1] if first else 0)
        ]


def friedman(scores: pd.DataFrame) -> Ranks:
    """Ranks from 1 for the highest score, on the units (rows) that every solver has."""
    whole = scores.dropna()
    (units, solvers), values = whole.shape, whole.to_numpy()
    close = np.isclose(values[:, :, np.newaxis], values[:, np.newaxis], rtol=_TIE, atol=0)
    below = (values[:, :, np.newaxis] < values[:, np.newaxis]) & ~close
    ranks = pd.DataFrame(below.sum(axis=2) + (close.sum(axis=2) + 1) / 2, columns=whole.columns)
    if solvers < 3 or units < FEWEST_UNITS or close.all():
        return Ranks(ranks.mean(), units, math.nan, math.nan)
    spread = stats.studentized_range.ppf(CONFIDENCE, solvers, math.inf)
    p = float(stats.friedmanchisquare(*ranks.to_numpy().T).pvalue)
    return Ranks(ranks.mean(), units, p, spread * math.sqrt(solvers * (solvers + 1) / 12 / units))


def ranking(samples: Mapping[str, pd.Series]) -> list[str]:
    """Highest first, by wins on shared units, so that running only the easy ones gains nothing."""
    scores = pd.DataFrame(samples).to_numpy(float).T
    leads = (np.nansum(_less(own, scores), axis=1) for own in scores)
    wins = {name: int((lead > 0).sum()) for name, lead in zip(samples, leads, strict=True)}
    return sorted(samples, key=lambda name: (-wins[name], -samples[name].count()))


def _by_unit(sample: Sample) -> Floats:
    means = sample.mean(axis=1) if isinstance(sample, pd.DataFrame) else sample
    return means.dropna().to_numpy(float)


def _differences(first: Sample, second: Sample) -> Sample:
    """Two retrained solvers are paired by training seed too."""
    both = isinstance(first, pd.DataFrame) and isinstance(second, pd.DataFrame)
    first, second = first.align(second, join="inner", axis=None if both else 0)
    values = _less(*(np.column_stack([each.to_numpy(float)]) for each in (first, second)))
    if values.shape[1] == 1:
        return pd.Series(values[:, 0], first.index)
    return pd.DataFrame(values, first.index)


def _less(first: Floats, second: Floats) -> Floats:
    """The difference, where one that rounding explains is none."""
    return np.where(np.isclose(first, second, rtol=_TIE, atol=0), 0.0, first - second)
