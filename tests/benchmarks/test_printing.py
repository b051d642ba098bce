"""`report.pdf`, and names in any script in PDFs and LaTeX."""

import re

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.backends.backend_pdf import RendererPdf
from matplotlib.font_manager import fontManager

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Contents, Figure, Heading, Paragraph, Table, column
from benchmarks.reporting.formats import drawings, latex, letters, paper
from tests.benchmarks.commands import compiled_tables

ODD_NAME = r"<script>$x_1$%=1+1\(Ωж"
RARE, RARER = "\U0003134a", "\U00031349"
"""Chinese letters that hardly any font has."""


@pytest.fixture
def drawn(monkeypatch):
    """Each text that goes into a PDF, with its left and right end and its height."""
    texts, draw_text = {}, RendererPdf.draw_text

    def noting(renderer, context, x, y, text, font, *others, **named):
        width = renderer.get_text_width_height_descent(text, font, False)[0]
        texts[len(texts), text] = x, x + width, y
        draw_text(renderer, context, x, y, text, font, *others, **named)

    monkeypatch.setattr(RendererPdf, "draw_text", noting)
    return texts


@pytest.fixture
def rare_font(monkeypatch, tmp_path):
    """Installs a font whose only letter is `RARE`."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 700))
    pen.lineTo((900, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "rare"], pen.glyph())
    font = FontBuilder(1000, isTTF=True)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(RARE): "rare"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Rare", "styleName": "Regular", "psName": "Rare"})
    font.setupOS2()
    font.setupPost()
    font.save(tmp_path / "rare.ttf")
    monkeypatch.setattr(fontManager, "ttflist", list(fontManager.ttflist))
    fontManager.addfont(tmp_path / "rare.ttf")


def test_every_block_is_set_as_text_inside_the_pages(drawn):
    rows = [{"name": f"row{index}", "said": "y" * 400 * (index == 3)} for index in range(90)]
    with style.applied():
        drawing = style.figure(2)
        drawing.subplots().set(xlabel="across")
        blocks = [
            Paragraph(f"{ODD_NAME} {RARER}", "Lead."),
            Contents(),
            Heading("Results"),
            Table("t", "Rows.", [column("Name", "name"), column("Said", "said")], rows),
            Figure("f", "word " * 100, drawing, folded=True),
        ]
        content = paper.render(blocks, "Title", "Subtitle")

    assert all(40 < left < right < 555 and 20 < y < 800 for left, right, y in drawn.values())
    texts = [text for _, text in drawn]
    assert len(re.findall(rb"/Type /Page\b", content)) == texts.count("Name") == 2
    assert f"{ODD_NAME} (U+31349)" in texts
    assert [text for text in texts if text.startswith("row")] == [row["name"] for row in rows]
    assert sum(len(text) for text in texts if set(text) == {"y"}) == 400
    assert " ".join(texts).count("word") == 100
    assert texts.index("Results") < texts.index("row0") < texts.index("across")


def test_a_figure_shows_each_name_in_a_font_that_has_it_or_as_code_points(drawn, rare_font):
    names = ["_Жук", "λ$\\x$", "سلام", RARE, RARER]
    with style.applied():
        figure = style.figure(3)
        axes = figure.subplots()
        style.add_legend(figure, [(axes.plot([0, 1])[0], name) for name in names])
        axes.set_yticks(range(len(names)), names)
        files = drawings.files("f", figure)

    texts = [text for _, text in drawn]
    assert [texts.count(name) for name in [*names[:-1], "(U+31349)"]] == [2] * len(names)
    assert b"+Rare" in files["f.pdf"]
    assert b"LastResort" not in files["f.pdf"]  # The font of boxes.
    assert all(f">{name}</text>" in files["f.svg"].decode() for name in names)


def test_an_arabic_name_leaves_the_words_around_it_in_order():
    assert letters.pieces("a سلام لك 44") == ["a ", "سلام لك", " 44"]


def test_a_long_table_with_names_in_any_script_compiles(tmp_path):
    names = [ODD_NAME, "../a_b", "Жук", "日本", "سلام", "[x]", "a---b", "\x1b\0\ud800", "😀"] * 200
    table = Table("t", "日本 & λ", [column("Жук", "name")], [{"name": name} for name in names])
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables" / "t.tex").write_text(text := latex.table(table), "utf-8")
    assert text.count(r"\otherletters{日本}{(U+65E5 672C)}") == 201
    assert r"\& $\lambda$" in text
    assert compiled_tables(tmp_path, tmp_path) == 1
