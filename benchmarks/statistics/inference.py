"""Means with bootstrap intervals, and paired comparisons. Each row of a sample is one unit."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from bilevel.variables import Floats

CONFIDENCE = 0.95
RESAMPLES = 2000
FEWEST_UNITS = 6
"""For naming a winner. Winning all of five still happens by chance more than one time in twenty."""

_SEED = 0
_MOST_EXACT = 50
_TIE = 1e-9
_NUMBERS_IN_A_BATCH = 4_000_000


class Estimate(NamedTuple):
    """The interval is NaN with fewer than two units, and the mean with none."""

    mean: float
    low: float
    high: float
    units: int

    @property
    def is_positive(self) -> bool:
        """Whether the data show that the true mean is above zero."""
        return self.units >= FEWEST_UNITS and self.low > 0


def band(sample: Floats) -> tuple[Floats, Floats]:
    """The interval of the mean along the first axis.

    A plain percentile interval is too narrow on few units, so its level is raised by as much as
    Student's t is wider than the normal distribution.
    """
    units = len(sample)
    if units < 2:
        return np.full(sample.shape[1:], math.nan), np.full(sample.shape[1:], math.nan)
    width = math.sqrt(units / (units - 1)) * stats.t.ppf((1 + CONFIDENCE) / 2, units - 1)
    return stats.bootstrap(
        (sample,),
        np.mean,
        n_resamples=RESAMPLES,
        batch=max(_NUMBERS_IN_A_BATCH // sample.size, 1),
        confidence_level=2 * stats.norm.cdf(width) - 1,
        method="percentile",
        random_state=np.random.default_rng(_SEED),
    ).confidence_interval


def estimate(sample: pd.Series) -> Estimate:
    """The mean over the units that have a number."""
    present = sample.dropna()
    low, high = band(present.to_numpy(float))
    return Estimate(float(present.mean()), float(low), float(high), len(present))


def advantage(first: pd.Series, second: pd.Series) -> Estimate:
    """By how much `first` is higher, on the units that both have."""
    return estimate(_differences(first, second))


def margin(first: pd.Series, second: pd.Series) -> Estimate:
    """The advantage as a share of the mean of `second` on those units. NaN if that mean is 0."""
    mean, low, high, units = advantage(first, second)
    scale = abs(float(second.reindex(first.index).mean())) or math.nan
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
    differences = _differences(first, second).dropna().to_numpy()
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
    wins = dict.fromkeys(samples, 0)
    for first, second in itertools.permutations(samples, 2):
        wins[first] += _differences(samples[first], samples[second]).mean() > 0
    return sorted(samples, key=lambda name: (-wins[name], -samples[name].count()))


def _differences(first: pd.Series, second: pd.Series) -> pd.Series:
    first, second = first.align(second, join="inner")
    return (first - second).mask(np.isclose(first, second, rtol=_TIE, atol=0), 0.0)
