"""Running the real commands, with solver files written for the test."""

import csv
import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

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
