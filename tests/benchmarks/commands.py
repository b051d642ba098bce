"""Running the real commands, with solver files written for the test."""

import csv
import subprocess
import sys
import textwrap
from pathlib import Path

DATA = Path(__file__).parent.parent / "data" / "slicing"
CELL = DATA / "instances" / "cell-00.json"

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


def command_line(command, *arguments):
    return [sys.executable, "-m", f"benchmarks.{command}", *map(str, arguments)]


def run(command, *arguments, cwd=None):
    line = command_line(command, *arguments)
    return subprocess.run(line, capture_output=True, text=True, cwd=cwd, timeout=600)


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


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
