"""Numbers, times and lists as a reader expects them."""

import math
from collections.abc import Sequence

from benchmarks.planning.plans import Plan
from benchmarks.statistics.inference import Estimate

MISSING = "–"
NAME_START, NAME_END = "\N{FIRST STRONG ISOLATE}", "\N{POP DIRECTIONAL ISOLATE}"


def named(*labels: str) -> str:
    """Solvers in a sentence. The page sets them apart, since many names are common words."""
    return listed([f"{NAME_START}{label}{NAME_END}" for label in labels])


def number(value: float, digits: int = 4) -> str:
    if math.isnan(value):
        return MISSING
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        text = f"{value:,.0f}"
    else:
        text = f"{value:#.{digits if abs(value) >= 1e-3 else 2}g}" if value else "0"
    return text.replace("e-0", "e-").replace("-", "−")


def interval(low: float, high: float, digits: int = 4) -> str:
    return MISSING if math.isnan(low) else f"{number(low, digits)} to {number(high, digits)}"


def percent(share: float, decimals: int = 1) -> str:
    return MISSING if math.isnan(share) else f"{share:z,.{decimals}%}".replace("-", "−")


def open_gap(share: float) -> str:
    """One that is not closed, so it never reads as zero."""
    return "under 0.01%" if share < 1e-4 else percent(share, 2)


def power(threshold: float) -> str:
    """A power of ten below 1."""
    return f"1e−{-math.log10(threshold):.0f}"


def signed_percent(share: float) -> str:
    return MISSING if math.isnan(share) else f"{share:+z,.1%}".replace("-", "−")


def percent_with_interval(share: Estimate) -> str:
    span = f" ({signed_percent(share.low)} to {signed_percent(share.high)})"
    return signed_percent(share.mean) + ("" if math.isnan(share.low) else span)


def whole(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:,.0f}"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return MISSING
    seconds = float(f"{seconds:.3g}" if seconds >= 1e-3 else f"{seconds:.2g}")
    if 0 < seconds < 1e-4:
        return f"{seconds * 1e6:g} µs" if seconds >= 1e-6 else f"{seconds * 1e9:g} ns"
    return f"{seconds:,g} s" if seconds >= 1 else f"{seconds * 1e3:g} ms"


def budgets(plan: Plan) -> str:
    first, *others = sorted({each.budget_s or plan.budget_s for each in plan.instances})
    if others:
        return f"budgets of {duration(first)} to {duration(others[-1])}"
    return f"a budget of {duration(first)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def short(text: str, most: int = 36) -> str:
    """A user's text on one line, with the middle left out if it is long."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
