"""The report's blocks as a PDF in the shape of a paper."""

import io
import itertools
import textwrap
from collections import Counter

import numpy as np
from matplotlib.backends.backend_pdf import PdfPages

from benchmarks.reporting.blocks import Block, Contents, Figure, Heading, Listing, Paragraph, Table
from benchmarks.reporting.formats import letters, resizing
from benchmarks.reporting.formats.sheets import POINTS_PER_INCH, WIDTH, Font, Sheets
from benchmarks.results.manifest import FORMAT
from bilevel.variables import Floats

_BODY, _CAPTION, _CODE = Font(9, "DejaVu Serif"), Font(7.5), Font(6.5, "DejaVu Sans Mono")
_HEADINGS = {level: Font(size, weight="bold") for level, size in {1: 16, 2: 11.5, 3: 9.5}.items()}
_CELL, _TITLE, _SECOND_LINE = Font(6.5), Font(6.5, weight="bold"), Font(5.5)
_GAP = 6.0
_UNDER_A_HEADING = 90.0
_MOST_CELL_LINES = 30


def render(blocks: list[Block], title: str, subtitle: str) -> bytes:
    """Call it inside `style.applied`. It leaves the figures resized."""
    content = io.BytesIO()
    about = {"Title": title, "Creator": f"slicebench, format {FORMAT}", "CreationDate": None}
    with PdfPages(content, metadata=about) as file:
        sheets, counts = Sheets(file), Counter[str]()
        opening: list[Block] = [Heading(title, 1), Paragraph(subtitle)]
        for block, following in itertools.pairwise([*opening, *blocks, Contents()]):
            if isinstance(block, Heading):
                sheets.reserve(_UNDER_A_HEADING + _figure_height(following))
            counts[kind := type(block).__name__] += 1
            _set(sheets, block, f"{kind} {counts[kind]}.")
        sheets.finish_page()
    return content.getvalue()


def _figure_height(block: Block) -> float:
    if isinstance(block, Figure):
        return POINTS_PER_INCH * resizing.height_on_page_in(block.drawing)
    return 0.0


def _set(sheets: Sheets, block: Block, number: str) -> None:
    match block:
        case Heading(text, level):
            sheets.advance(_GAP)
            _paragraph(sheets, "", text, _HEADINGS[level])
        case Paragraph(text, lead):
            _paragraph(sheets, lead, text, _BODY)
        case Listing(text, title):
            _paragraph(sheets, title, "", _CAPTION)
            most = int(WIDTH / _CODE.width("m"))
            for line in letters.printable(text).splitlines():
                sheets.lines(textwrap.wrap(line, most) or [""], _CODE)
        case Figure(_, caption, drawing):
            resizing.to_page(drawing)
            sheets.figure(drawing, _CAPTION.leading * (len(_CAPTION.wrapped(caption, WIDTH)) + 1))
            _paragraph(sheets, number, caption, _CAPTION)
            sheets.advance(_GAP)
        case Table():
            _table(sheets, block, number)
    sheets.advance(_GAP)


def _paragraph(sheets: Sheets, lead: str, text: str, font: Font) -> None:
    bold = font._replace(weight="bold")
    *whole, last = bold.wrapped(lead, WIDTH)
    sheets.lines(whole, bold)
    if last or text:
        sheets.reserve(2 * font.leading)
        sheets.put(last, bold)
        indent = bold.width(f"{last} ") * bool(last)
        sheets.lines(font.wrapped(text, WIDTH, indent), font, indent)


def _table(sheets: Sheets, table: Table, number: str) -> None:
    """A table that runs on to another page repeats its titles there."""
    titles = [[(column.title, _TITLE)] for column in table.columns]
    rows = [
        [[(text, _CELL), (below, _SECOND_LINE)] for text, below in table.cells(index)]
        for index in range(len(table.rows))
    ]
    widths = _widths(table, rows)
    lefts = np.cumsum([0, *(widths + _GAP)])

    def put(row: list[list[tuple[str, Font]]]) -> None:
        cells = [
            [(line, font) for text, font in cell if text for line in font.wrapped(text, width)]
            for cell, width in zip(row, widths, strict=True)
        ]
        height = min(max(map(len, cells)), _MOST_CELL_LINES) * _CELL.leading + 1.5
        if sheets.reserve(height) and row is not titles:
            put(titles)
            sheets.rule(0.4)
        for lines, column, left, width in zip(cells, table.columns, lefts, widths, strict=False):
            for place, (line, font) in enumerate(lines[:_MOST_CELL_LINES]):
                shift = (width - font.width(line)) * column.numeric
                sheets.put(line, font, left + shift, place * _CELL.leading)
        sheets.advance(height)

    sheets.reserve(_UNDER_A_HEADING)
    _paragraph(sheets, number, table.caption, _CAPTION)
    sheets.rule(0.8)
    put(titles)
    sheets.rule(0.4)
    for row in rows:
        put(row)
    sheets.rule(0.8)
    _paragraph(sheets, "", table.note, _CAPTION)
    sheets.advance(_GAP)


def _widths(table: Table, rows: list[list[list[tuple[str, Font]]]]) -> Floats:
    """They fill the page. If the content is wider, the widest columns give way."""
    wanted = np.ones(len(table.columns))
    for place, column in enumerate(table.columns):
        parts = [(word, _TITLE) for word in column.title.split()]
        parts += [part for row in rows for part in row[place]]
        wanted[place] += max(
            (font.width(letters.printable(text)) for text, font in parts), default=0
        )
    room = WIDTH - _GAP * (len(wanted) - 1)
    rising = np.sort(wanted)
    caps = (room - rising.cumsum() + rising) / np.arange(len(rising), 0, -1)
    widths = np.minimum(wanted, caps.max())
    return widths + (room - widths.sum()) / len(widths)
