"""Judging a claim. Each is a set of orderings, which the project's paired test decides."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, get_args

import pandas as pd

from benchmarks.reporting.wording import number, percent
from benchmarks.statistics import inference

Verdict = Literal["held", "did not hold", "not enough data"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

CONVERGED_CHANGE = 0.01
"""The most by which the last two tenths of a converged curve differ."""
_LAST_SHARE = 0.1


class Claim(NamedTuple):
    source: str
    """The paper's table, figure or section."""
    text: str
    evidence: str
    verdict: Verdict


def judge(orderings: Iterable[tuple[pd.Series | float, pd.Series | float]]) -> Verdict:
    """Whether the first of every pair is the higher. A number stands for itself in every unit."""
    frames = [pd.DataFrame({"high": high, "low": low}) for high, low in orderings]
    if any(_refuted(each["high"], each["low"]) for each in frames):
        return "did not hold"
    shown = all(inference.is_ahead(each["high"], each["low"]) for each in frames)
    return "held" if shown else "not enough data"


def _refuted(high: pd.Series, low: pd.Series) -> bool:
    """Ties in every unit refute a lead too, as when a learned policy comes out as its baseline."""
    test = inference.signed_rank(high, low)
    never_ahead = not test.wins and test.ties + test.losses >= inference.FEWEST_UNITS
    return never_ahead or inference.is_ahead(low, high)


def mean_text(sample: pd.Series, show: Callable[[float], str] = number) -> str:
    mean, low, high, _ = inference.estimate(sample)
    return show(mean) + ("" if math.isnan(low) else f" ({show(low)} to {show(high)})")


def thirds(points: pd.Series) -> list[pd.Series]:
    ends = [len(points) * part // 3 for part in range(4)]
    return [points.iloc[start:end] for start, end in itertools.pairwise(ends)]


def last_part(curve: pd.DataFrame, back: int = 0) -> pd.Series:
    """Each run's mean over the last tenth of the points, or over an earlier tenth."""
    points = curve.shape[1]
    size = math.ceil(_LAST_SHARE * points)
    end = max(points - back * size, 0)
    return curve.iloc[:, max(end - size, 0) : end].mean(axis=1)


def last_change(curve: pd.DataFrame) -> pd.Series:
    """By what share each run's last tenth differs from the tenth before."""
    return (last_part(curve) / last_part(curve, 1) - 1).abs()


def convergence(source: str, text: str, curve: pd.DataFrame) -> Claim:
    change = last_change(curve)
    evidence = f"a run's last two tenths differ by {mean_text(change, percent)}"
    return Claim(source, text, evidence, judge([(CONVERGED_CHANGE, change)]))
