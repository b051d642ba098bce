"""Running the real commands, with solver files written for the test."""

import csv
import functools
import importlib
import json
import multiprocessing.forkserver
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from unittest import mock

import pytest

from benchmarks.reporting.wording import NAME_END, NAME_START

DATA = Path(__file__).parent.parent / "data" / "slicing"
CELL = DATA / "instances" / "cell-00.json"
ADMISSION = DATA.parent / "admission"

_SOLVER = """\
import ctypes, os, subprocess, sys, time
from solvers import Options, Solver

def even(problem):
    count = problem.slice_count
    return {{
        "slice_of_subchannel": [k % count for k in range(problem.subchannel_count)],
        "slice_power_w": [problem.file.total_power_w / count] * count,
    }}

class Mine(Solver):
    name = {name!r}
{members}
    def solve(self, problem, run):
{body}
"""

_POLICY = """\
import ctypes, os, time
from solvers import Policy

class Mine(Policy):
    name = {name!r}

    def start(self, scenario, run):
        self.run, self.count = run, 0

    def decide(self, view):
        self.count += 1
{body}
"""


@functools.cache
def _server():
    """Imports and loading kernels take seconds, so commands fork from a process that did both."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.benchmarks.preloaded"])
    with mock.patch.dict(os.environ, PYTHONPATH=str(DATA.parents[2])):
        multiprocessing.forkserver.ensure_running()
    return context


class Command:
    """A command in a process of its own. Without `figures`, they and the PDF are left blank."""

    def __init__(self, command, *arguments, cwd=None, figures=False, largest_file_bytes=None):
        self._folder = tempfile.TemporaryDirectory()
        self._outputs = [Path(self._folder.name) / name for name in ("out", "err")]
        given = command, list(map(str, arguments)), cwd or Path.cwd(), self._outputs
        self.process = _server().Process(target=_serve, args=(*given, figures, largest_file_bytes))
        self.process.start()

    def finish(self):
        self.process.join(600)
        self.process.kill()
        with self._folder:
            printed = [path.read_text() for path in self._outputs]
        return subprocess.CompletedProcess([], self.process.exitcode, *printed)


def _serve(command, arguments, cwd, outputs, figures, largest_file_bytes):
    from benchmarks.reporting.formats import drawings, paper

    os.chdir(cwd)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    if largest_file_bytes:  # As on a full disk, a write beyond this fails.
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file_bytes,) * 2)
    if not figures:
        drawings.files = lambda name, _: {f"{name}.svg": b"", f"{name}.pdf": b""}
        paper.render = lambda *_: b""
    sys.exit(importlib.import_module(f"benchmarks.{command}").main(arguments))


def run(command, *arguments, **options):
    return Command(command, *arguments, **options).finish()


def run_afresh(command, *arguments):
    """As a user does, in a new interpreter."""
    line = [sys.executable, "-m", f"benchmarks.{command}", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=600)


def is_running(pid):
    line = ["ps", "-o", "stat=", "-p", str(pid)]
    return subprocess.run(line, capture_output=True, text=True).stdout.strip()[:1] not in ("", "Z")


def compiled_tables(out, folder):
    """How many of a report's tables pdfLaTeX has set, which is all or an error."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex with booktabs: apt install texlive-latex-recommended")
    tables = [path.read_text() for path in sorted((out / "tables").glob("*.tex"))]
    opening = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
    (folder / "all.tex").write_text(opening + "\\clearpage\n".join(tables) + r"\end{document}")
    line = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return len(tables)


def words(text):
    """A page or a finding, without the marks around solvers' names."""
    return re.sub(f"</?code>|{NAME_START}|{NAME_END}", "", text)


def page_of(out):
    return words((out / "report.html").read_text())


def solver_file(path, body="run.report(even(problem))", name=None, members=""):
    """`body` is that of `solve`, where `even(problem)` is a feasible decision."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        _SOLVER.format(
            name=name or path.stem,
            members=textwrap.indent(textwrap.dedent(members), " " * 4),
            body=textwrap.indent(textwrap.dedent(body), " " * 8),
        )
    )
    return path


def policy_file(path, body="return True"):
    """`body` is that of `decide`, where `self.count` is the number of this request."""
    path.write_text(_POLICY.format(name=path.stem, body=textwrap.indent(body, " " * 8)))
    return path


def printed_json(done, code=0):
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout, parse_constant=pytest.fail)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
