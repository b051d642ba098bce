"""A table as booktabs LaTeX, to be `\\input` into a paper."""

import re
from collections.abc import Iterable

from benchmarks.reporting.blocks import Column, Table
from benchmarks.reporting.formats import letters
from benchmarks.results.manifest import FORMAT

_LONG_TEXT = 30
_MOST_ROWS = 50
"""On one page. A longer table goes on in another float."""
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho"
_GREEK += " varsigma sigma tau upsilon phi chi psi omega"
_GREEK += " Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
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
    **{
        letter: f"$\\{name}$"
        for letter, name in zip("αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True)
    },
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "≈": r"$\approx$",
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
    lines = [
        f"% slicebench, format {FORMAT}. Needs \\usepackage{{booktabs}}.",
        r"\providecommand{\otherletters}[2]{#2}",
    ]
    for first in range(0, len(rows) or 1, _MOST_ROWS):
        lines += [
            r"\clearpage" * (first > 0) + r"\begin{table*}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            r"(continued)\par" if first else f"\\caption{{{caption}}}\\label{{tab:{label}}}",
            f"\\begin{{tabular}}{{{layout}}}",
            r"\toprule",
            _row(titles),
            r"\midrule",
            *rows[first : first + _MOST_ROWS],
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table*}",
        ]
    return "\n".join([*lines, ""])


def escaped(text: str) -> str:
    """Text that pdfLaTeX prints. For letters that it lacks, `\\otherletters` gives code points."""
    parts = [
        f"\\otherletters{{{''.join(filter(str.isprintable, run))}}}{{{code_points}}}"
        if code_points
        else "".join(_COMMANDS.get(letter, letter) for letter in run)
        for run, code_points in letters.runs(" ".join(text.split()), _is_known)
    ]
    return re.sub("-(?=-)", "-{}", "".join(parts))


def _is_known(letter: str) -> bool:
    return " " <= letter <= "~" or letter in _KNOWN_TO_LATEX or letter in _COMMANDS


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
