"""Setting text, rules and figures down A4 pages, with matplotlib. Lengths are in points."""

import functools
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from benchmarks.reporting.formats import letters
from benchmarks.reporting.formats.resizing import PAGE_IN, keep_layout
from benchmarks.reporting.style import INK

POINTS_PER_INCH = 72
WIDTH = PAGE_IN * POINTS_PER_INCH
_PAPER_WIDTH, _PAPER_HEIGHT, _MARGIN = 595.28, 841.89, 56.0
_LEFT = (_PAPER_WIDTH - WIDTH) / 2


class Font(NamedTuple):
    size: float
    family: str = letters.SHIPPED
    weight: str = "normal"

    @property
    def leading(self) -> float:
        return 1.4 * self.size

    def width(self, text: str) -> float:
        return sum(_width(self, character) for character in text)

    def wrapped(self, text: str, width: float, indent: float = 0) -> list[str]:
        """Broken at spaces, and inside a word only if that is too wide by itself."""
        lines, room = [""], width - indent
        for word in letters.printable(text).split():
            for place, piece in enumerate([word] if self.width(word) <= width else word):
                joined = " " * (place == 0 and bool(lines[-1])) + piece
                if self.width(joined) > room + 1e-6:
                    lines.append("")
                    joined, room = piece, width
                lines[-1] += joined
                room -= self.width(joined)
        return lines


@functools.cache
def _properties(font: Font, families: tuple[str, ...]) -> FontProperties:
    return FontProperties(family=[font.family, *families], size=font.size, weight=font.weight)


@functools.cache
def _width(font: Font, character: str) -> float:
    """Between two others, so that its side bearings count."""
    properties = _properties(font, letters.families(character))
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, properties, False)[0]
        for text in (f"|{character}|", "||")
    )
    return with_it - without


class _Page(Artist):
    """Draws straight to the file: a Text artist for each cell would take several times as long."""

    def __init__(self) -> None:
        super().__init__()
        self.texts: list[tuple[float, float, str, Font]] = []
        self.figures: list[Figure] = []

    def draw(self, renderer: RendererBase) -> None:
        for figure in self.figures:
            figure.draw(renderer)
        context: Any = renderer.new_gc()
        context.set_foreground(INK)
        for x, y, text, font in self.texts:
            properties = _properties(font, letters.families(text))
            *before, last = letters.pieces(text)
            for piece in before:
                renderer.draw_text(context, x, y, piece, properties, 0)
                x += renderer.get_text_width_height_descent(piece, properties, False)[0]
            renderer.draw_text(context, x, y, last, properties, 0)
        context.restore()


class Sheets:
    def __init__(self, file: PdfPages) -> None:
        self._file = file
        self._begin()

    def _begin(self) -> None:
        inches = _PAPER_WIDTH / POINTS_PER_INCH, _PAPER_HEIGHT / POINTS_PER_INCH
        self._paper, self._page = Figure(inches, POINTS_PER_INCH), _Page()
        keep_layout(self._paper)
        self._paper.add_artist(self._page)
        self._height = _PAPER_HEIGHT - _MARGIN

    def finish_page(self) -> None:
        number = str(self._file.get_pagecount() + 1)
        self._page.texts.append((_PAPER_WIDTH / 2, _MARGIN / 2, number, Font(8)))
        self._file.savefig(self._paper)
        self._begin()

    def reserve(self, height: float) -> bool:
        """Start a page unless so much is left of this one. Gives whether it did."""
        is_short = self._height - height < _MARGIN and bool(self._page.texts)
        if is_short:
            self.finish_page()
        return is_short

    def advance(self, height: float) -> None:
        self._height -= height

    def put(self, text: str, font: Font, left: float = 0, down: float = 0) -> None:
        if text:
            self._page.texts.append((_LEFT + left, self._height - down - font.size, text, font))

    def lines(self, lines: list[str], font: Font, indent: float = 0) -> None:
        for index, line in enumerate(lines):
            self.reserve(font.leading)
            self.put(line, font, indent * (index == 0))
            self.advance(font.leading)

    def rule(self, thickness: float) -> None:
        across = [_LEFT / _PAPER_WIDTH, (_LEFT + WIDTH) / _PAPER_WIDTH]
        level = [(self._height - 2) / _PAPER_HEIGHT] * 2
        self._paper.add_artist(Line2D(across, level, color=INK, linewidth=thickness))
        self.advance(4)

    def figure(self, figure: Figure, below: float) -> None:
        """A figure as wide as the text, on the same page as so much below it."""
        figure.set_dpi(POINTS_PER_INCH)
        height = figure.get_figheight() * POINTS_PER_INCH
        self.reserve(height + below)
        self.advance(height)
        corner = _LEFT / POINTS_PER_INCH, self._height / POINTS_PER_INCH
        figure.bbox_inches.set_points(figure.bbox_inches.get_points() + corner)
        self._page.figures.append(figure)
