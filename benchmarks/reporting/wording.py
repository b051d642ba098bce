"""Numbers, times and lists as a reader expects them."""

import math
from collections.abc import Sequence

MISSING = "–"


def number(value: float, digits: int = 4) -> str:
    if math.isnan(value):
        return MISSING
    if 10 ** (digits - 1) <= abs(value) < 1e9:
        text = f"{value:,.0f}"
    else:
        text = f"{value:#.{digits if abs(value) >= 1e-3 else 2}g}" if value else "0"
    return text.replace("-", "−")


def interval(low: float, high: float, digits: int = 4) -> str:
    return MISSING if math.isnan(low) else f"{number(low, digits)} to {number(high, digits)}"


def percent(share: float) -> str:
    return MISSING if math.isnan(share) else f"{share:z,.1%}".replace("-", "−")


def whole(value: float) -> str:
    return MISSING if math.isnan(value) else f"{value:,.0f}"


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return MISSING
    seconds = float(f"{seconds:.3g}" if seconds >= 1e-3 else f"{seconds:.2g}")
    return f"{seconds:,g} s" if seconds >= 1 else f"{seconds * 1e3:g} ms"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def short(text: str, most: int = 36) -> str:
    """A user's text on one line, with the middle left out if it is long."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"
