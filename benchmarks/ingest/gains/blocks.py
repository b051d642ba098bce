"""Cutting a recording into blocks of time that are long enough to count as independent."""

import argparse
import math

import numpy as np

from benchmarks.ingest.account import counted
from bilevel.variables import Floats, Integers

_VARIANCE_MISSED = 0.15
"""By treating the blocks as independent. Intervals are then 8% too narrow."""
_MOST_USERS_STUDIED = 100


def needed_length(series: Floats) -> int:
    """The snapshots that a block needs, for series by snapshot and user.

    With autocovariances c(k), a long mean's variance is proportional to S = Σ c(k) over all lags.
    Blocks of L snapshots that are taken for independent miss Σ |k| c(k) / L of it. The sums end
    where the estimate of c, pooled over the users, first falls to 0.
    """
    count = len(series)
    series = series[:, :: math.ceil(series.shape[1] / _MOST_USERS_STUDIED)]
    if (series == series[0]).all():
        return count
    spectrum = np.abs(np.fft.rfft(series - series.mean(axis=0), 2 * count, axis=0)) ** 2
    covariance = np.fft.irfft(spectrum.sum(axis=1))[:count]
    lags = np.arange(1, np.argmax(covariance <= 0))
    missed = 2 * lags @ covariance[lags] / (covariance[0] + 2 * covariance[lags].sum())
    return min(max(math.ceil(missed / _VARIANCE_MISSED), 1), count)


def cut(
    series: Floats, seconds: Floats | None, args: argparse.Namespace
) -> tuple[list[Integers], list[str]]:
    """The snapshots of each block, and how they were chosen."""
    snapshots, needed = np.arange(len(series)), needed_length(series)
    if args.block_seconds and seconds is not None:
        block = np.floor(np.round(seconds / args.block_seconds, 6))
        blocks = np.split(snapshots, np.flatnonzero(np.diff(block)) + 1)
    else:
        count = min(args.blocks or len(series) // needed, len(series))
        blocks = np.array_split(snapshots, count)
    length = round(np.median([len(block) for block in blocks]))
    steps_s = np.diff([] if seconds is None else seconds)
    span = f" ({np.median(steps_s) * length:.3g} s)" if len(steps_s) else ""
    summary = [
        f"Blocks of time: {len(blocks):,}, of about {counted(length, 'snapshot')}{span}. Snapshots "
        f"are not independent, so intervals count blocks; this channel's memory asks for "
        f"{needed:,} in each."
    ]
    if length < needed:
        summary.append("These blocks are shorter than that, and intervals will be too narrow.")
    return blocks, summary


def thinned(block: Integers, most: int | None) -> Integers:
    """The middles of `most` equal parts."""
    count = min(most or len(block), len(block))
    return block[(2 * np.arange(count) + 1) * len(block) // (2 * count)]
