"""Means with bootstrap intervals, and paired comparisons. Each row of a sample is one unit."""

import itertools
import math
from collections.abc import Mapping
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


def ranking(samples: Mapping[str, pd.Series]) -> list[str]:
    """Highest first, by wins on shared units, so that running only the easy ones gains nothing."""
    wins = dict.fromkeys(samples, 0)
    for first, second in itertools.permutations(samples, 2):
        wins[first] += _differences(samples[first], samples[second]).mean() > 0
    return sorted(samples, key=lambda name: (-wins[name], -samples[name].count()))


def _differences(first: pd.Series, second: pd.Series) -> pd.Series:
    first, second = first.align(second, join="inner")
    return (first - second).mask(np.isclose(first, second, rtol=_TIE, atol=0), 0.0)
