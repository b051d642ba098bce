"""The worked study in docs/data.md runs as shown."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import bilevel
from tests.benchmarks.commands import page_of, run

DOCS = Path(__file__).parents[3] / "docs"
PAGE = (DOCS / "data.md").read_text()


def fifo_revenue(requests, capacity):
    running, revenue = [], 0
    for time, name, size, duration in requests[["time", "class", "bandwidth", "duration"]].values:
        running = [(end, used) for end, used in running if end > time + 1e-9]
        if size + sum(used for _, used in running) <= capacity:
            running.append((time + duration, size))
            revenue += (3 if name == "control" else 1) * size * duration
    return revenue


def test_the_study_goes_from_csv_files_to_a_report(in_tmp_path):
    Path("docs").symlink_to(DOCS)
    for line in "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.S)).splitlines():
        _, _, module, *arguments = shlex.split(line)
        done = run(module.removeprefix("benchmarks."), *arguments)
        assert done.returncode == 0, done.stderr
    results = pd.read_csv("reports/link-study/results.csv").set_index(["solver", "instance"])
    for number in range(1, 9):
        recorded = pd.read_csv(f"reports/link/test-{number}.csv")
        value = results["value"]["fifo", f"requests-test-{number}"]
        assert value == pytest.approx(fifo_revenue(recorded, 120))
    tested = [bilevel.load(path) for path in Path("reports/cell").glob("test-*")]
    results = pd.read_csv("reports/cell-study/results.csv")
    assert sorted(results["instance"]) == sorted(problem.name for problem in tested * 2)
    assert results["certified"].all()
    assert len(tested) < len(list(Path("reports/cell").iterdir())) / 2
    assert f"{len(tested) // 2} blocks" in page_of(Path("reports/cell-study"))
    assert "measured" in page_of(Path("reports/link-study"))
