"""`report.pdf`, and figures one column wide."""

import re

import pytest
from matplotlib.backends.backend_pdf import RendererPdf

from benchmarks.planning.plans import Plan
from benchmarks.reporting import style
from benchmarks.reporting.blocks import Contents, Figure, Heading, Paragraph, Table, column
from benchmarks.reporting.formats import paper
from benchmarks.results import manifest
from tests.benchmarks.commands import CELL, run
from tests.benchmarks.scored import group

ODD_NAME = r"<script>$x_1$%=1+1\(Ωж"


def test_every_block_is_set_as_text_inside_the_pages(monkeypatch):
    drawn, draw_text = [], RendererPdf.draw_text

    def noting(renderer, context, x, y, text, font, *others, **named):
        width = renderer.get_text_width_height_descent(text, font, False)[0]
        drawn.append(text)
        assert 40 < x < x + width < 555
        assert 20 < y < 800
        draw_text(renderer, context, x, y, text, font, *others, **named)

    monkeypatch.setattr(RendererPdf, "draw_text", noting)
    rows = [{"name": f"row{index}", "said": "y" * 400 * (index == 3)} for index in range(90)]
    plan = Plan(budget_s=1, memory_gb=1, seeds=[0], entrants=[], instances=group(a=[1]).instances)
    with style.applied():
        drawing = style.figure(2)
        drawing.subplots().set(xlabel="across")
        blocks = [
            Paragraph(f"{ODD_NAME} 日", "Lead."),
            Contents(),
            Table("t", "Rows.", [column("Name", "name"), column("Said", "said")], rows),
            Figure("f", "word " * 100, drawing, folded=True),
            Heading("Set-up"),
        ]
        content = paper.render(blocks, manifest.describe(plan, [], 1, 1, None))

    assert len(re.findall(rb"/Type /Page\b", content)) == drawn.count("Name") == 2
    assert f"{ODD_NAME} (U+65E5)" in drawn
    assert [text for text in drawn if text.startswith("row")] == [row["name"] for row in rows]
    assert sum(len(text) for text in drawn if set(text) == {"y"}) == 400
    assert " ".join(drawn).count("word") == 100
    assert drawn.index("Set-up") < drawn.index("row0") < drawn.index("across")


def test_print_output_is_one_column_wide_and_never_outdated(tmp_path):
    options = "--problems", CELL, "--solvers", "equal", "--budget", 30, "--out", tmp_path
    done = run("compare", *options, "--pdf", figures=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    for name, inches in ("time", 3.4), ("allocation", 7):
        content = (tmp_path / "figures" / f"slicing-files-{name}.pdf").read_bytes()
        width = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", content)[1]
        assert float(width) == pytest.approx(72 * inches)

    assert run("report", tmp_path, "--no-pdf").returncode == 0
    assert not (tmp_path / "report.pdf").exists()
    (tmp_path / "report.pdf").write_text("mine")
    assert run("report", tmp_path).returncode == 0
    assert (tmp_path / "report.pdf").read_text() == "mine"
