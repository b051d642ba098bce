"""The worked study in docs/data.md runs as shown."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from bilevel.slicing import urban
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
    for line in re.search(r"```sh\n(.*?)```", PAGE, re.S)[1].splitlines():
        _, _, module, *arguments = shlex.split(line)
        done = run(module.removeprefix("benchmarks."), *arguments)
        assert done.returncode == 0, done.stderr
    results = pd.read_csv("reports/link-study/results.csv").set_index(["solver", "instance"])
    for number in range(1, 9):
        recorded = pd.read_csv(f"reports/link/test-{number}.csv")
        value = results["value"]["fifo", f"requests-test-{number}"]
        assert value == pytest.approx(fifo_revenue(recorded, 120))
    assert pd.read_csv("reports/cell-study/results.csv")["certified"].sum() == 2 * 8
    assert "measured" in page_of(Path("reports/link-study"))


def test_the_page_names_every_parameter_of_the_presets():
    assert [name for name in urban.Parameters.model_fields if f"`{name}`" not in PAGE] == []
