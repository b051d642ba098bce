"""Any name in a PDF: in an installed font that has its letters, or else as code points."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from benchmarks.reporting.wording import NAME_END, NAME_START

SHIPPED = "DejaVu Sans"
"""It comes with matplotlib, and has Latin, Greek, Cyrillic, Arabic and Hebrew."""

_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_TRUETYPE_OUTLINES = (1, 0)


def runs(text: str, can_print: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Each run of letters, with its code points if it cannot be printed and otherwise ""."""
    plain = text.replace(NAME_START, "").replace(NAME_END, "")
    for printed, letters in itertools.groupby(plain, can_print):
        run = "".join(letters)
        yield run, "" if printed else f"(U+{' '.join(f'{ord(each):04X}' for each in run)})"


def printable(text: str) -> str:
    known = runs(text, lambda letter: letter.isspace() or _family(letter) is not None)
    return "".join(code_points or run for run, code_points in known)


def families(text: str) -> tuple[str, ...]:
    """The fonts that it needs, in the order to try them."""
    return tuple(dict.fromkeys([SHIPPED, *filter(None, map(_family, sorted(set(text))))]))


def pieces(line: str) -> list[str]:
    """To set one by one, so that a name in Arabic or Hebrew does not turn the words around it."""
    return list(filter(None, re.split(f"({_RIGHT_TO_LEFT}+(?: {_RIGHT_TO_LEFT}+)*)", line)))


@functools.cache
def _family(letter: str) -> str | None:
    installed = sorted({font.name for font in fontManager.ttflist if "Resort" not in font.name})
    having = (family for family in [SHIPPED, *installed] if ord(letter) in _letters(family))
    return next(having, None) if letter.isprintable() else None


@functools.cache
def _letters(family: str) -> set[int]:
    """None of a font with PostScript outlines, which matplotlib would embed as TrueType."""
    weights = {font.weight for font in fontManager.ttflist if font.name == family}
    found = []
    for weight in weights & {400, 700} or weights:
        font = get_font(findfont(FontProperties(family=[family], weight=weight)))
        profile = font.get_sfnt_table("maxp")
        fits = font.scalable and profile and profile["version"] == _TRUETYPE_OUTLINES
        found.append(set(font.get_charmap() if fits else ()))
    return set.intersection(*found)
