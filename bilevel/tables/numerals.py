"""Numbers as people write them, with a decimal point or comma and perhaps grouped thousands."""

import re
from collections.abc import Iterable, Sequence

AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
"""Its mark may set off decimals or thousands."""

_OTHER_MARK = {".": ",", ",": "."}
_SPACERS = " \u00a0\u2009\u202f'\u2019"
_UNGROUPED = {
    mark: re.compile(rf"[-+−]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+−]?\d+)?") for mark in ".,"
}
_GROUPED = {
    mark: re.compile(rf"[-+−]?[1-9]\d{{0,2}}([{other}{_SPACERS}])\d{{3}}(\1\d{{3}})*([{mark}]\d+)?")
    for mark, other in _OTHER_MARK.items()
}


def is_number(cell: str) -> bool:
    return any(_fits(cell, mark) for mark in ".,")


def _fits(cell: str, mark: str) -> bool:
    return bool(_UNGROUPED[mark].fullmatch(cell) or _GROUPED[mark].fullmatch(cell))


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first number that can be read with only one of the two."""
    for cell in cells:
        if ("." in cell or "," in cell) and _fits(cell, ".") != _fits(cell, ","):
            return "." if _fits(cell, ".") else ","
    return None


def values(cells: Sequence[str], mark: str, is_stated: bool) -> list[float | None]:
    """None for a cell that is no number with this decimal mark.

    Among decimal points, 1,234 may be a slip for 1.234. It counts as grouped only if the user has
    stated the mark, or another cell is beyond doubt, as 1,234.5 is.
    """
    other, grouped, ungrouped = _OTHER_MARK[mark], _GROUPED[mark], _UNGROUPED[mark]
    groups = is_stated or any(
        other in cell and grouped.fullmatch(cell) and not AMBIGUOUS.fullmatch(cell)
        for cell in cells
    )
    to_python = str.maketrans(f"{mark}−", ".-", other + _SPACERS)
    return [
        float(cell.translate(to_python))
        if ungrouped.fullmatch(cell) or (grouped.fullmatch(cell) and (groups or other not in cell))
        else None
        for cell in cells
    ]
