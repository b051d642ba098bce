"""A table as booktabs LaTeX, to be `\\input` into a paper."""

import re
from collections.abc import Iterable

from benchmarks.reporting.blocks import Column, Table
from benchmarks.results.manifest import FORMAT

_LONG_TEXT = 30
_COMMANDS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # At the start of a row, these two would be arguments of the line break.
    "*": "{*}",
    "−": "$-$",
    "↑": r"$\uparrow$",
}
_KNOWN_TO_LATEX = "°±µ×·–—…†‡§¶“”‘’äöüÄÖÜßáéíóúàèìòùâêîôûçñåøÉ"


def table(block: Table) -> str:
    cells = [
        [[text, below] if below else [text] for text, below in block.cells(index)]
        for index in range(len(block.rows))
    ]
    wraps = [
        any(len(line) > _LONG_TEXT for row in cells for line in row[place])
        for place in range(len(block.columns))
    ]
    layout = "".join(
        "p{9em}" if wrap else "r" if column.numeric else "l"
        for column, wrap in zip(block.columns, wraps, strict=True)
    )
    titles = [_stacked(column, column.title.rsplit(" ", 1), "b") for column in block.columns]
    rows = [
        "\\addlinespace\n" * (index > 0 and block.opens_section(index))
        + _row(
            _wrapped(lines) if wrap else _stacked(column, lines, "t")
            for column, wrap, lines in zip(block.columns, wraps, row, strict=True)
        )
        for index, row in enumerate(cells)
    ]
    label = re.sub(r"[^a-z0-9.-]", "-", block.name)
    caption = escaped(f"{block.caption} {block.note}".strip())
    return "\n".join(
        [
            f"% slicebench, format {FORMAT}. Needs \\usepackage{{booktabs}}.",
            r"\begin{table*}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            f"\\caption{{{caption}}}",
            f"\\label{{tab:{label}}}",
            f"\\begin{{tabular}}{{{layout}}}",
            r"\toprule",
            _row(titles),
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            "\\end{table*}\n",
        ]
    )


def escaped(text: str) -> str:
    """Text that pdfLaTeX prints. A letter that it lacks is written as its code point."""
    return "".join(map(_character, " ".join(text.split()))).replace("--", "-{}-")


def _character(character: str) -> str:
    if (character.isascii() and character.isprintable()) or character in _KNOWN_TO_LATEX:
        return _COMMANDS.get(character, character)
    return _COMMANDS.get(character, f"(U+{ord(character):04X})")


def _wrapped(lines: list[str]) -> str:
    """Commands and paths have few spaces, so they may also break at their punctuation."""
    text = r"\newline ".join(re.sub("(?<=[,/:=])", r"\\allowbreak{}", escaped(s)) for s in lines)
    return f"\\rightskip=0pt plus 1fil {text}"


def _stacked(column: Column, lines: list[str], anchor: str) -> str:
    text = r"\\".join(map(escaped, lines))
    if len(lines) == 1:
        return text
    side = "r" if column.numeric else "l"
    return f"\\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\\end{{tabular}}"


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
