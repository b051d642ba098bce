"""What an install holds, and how it behaves elsewhere. `make check-install` does whole installs."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from tests.shipping.distributions import PACKAGES, ROOT, copy_sources, wheel_from_sdist

CELL, BEST = (ROOT / f"tests/data/slicing/{each}/cell-00.json" for each in ("instances", "best"))

AS_ON_WINDOWS = """
import os, sys
sys.modules.update(fcntl=None, resource=None)
for name in ("fork", "killpg", "pread", "sched_getaffinity", "setpgid", "wait4"):
    vars(os).pop(name, None)
"""


def python(*arguments, cwd=ROOT):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )


def on_windows(module, *arguments):
    script = f"{AS_ON_WINDOWS}import runpy; runpy.run_module({module!r}, run_name='__main__')"
    return python("-c", script, *arguments)


def test_the_wheel_from_the_sdist_has_every_file_of_the_packages(tmp_path):
    source = copy_sources(tmp_path / "source")
    files = [path for name in PACKAGES for path in (source / name).rglob("*") if path.is_file()]
    with zipfile.ZipFile(wheel_from_sdist(source, tmp_path)) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
        assert any(name.endswith("/LICENSE") for name in wheel.namelist())
    assert held == {path.relative_to(source).as_posix() for path in files}


def test_a_users_solvers_py_is_not_taken_for_ours(tmp_path):
    (tmp_path / "solvers.py").write_text((ROOT / "examples/climber.py").read_text())
    solve = ["-m", "benchmarks.solve", "bard-1998", "--budget", "0.01", "--solver", "solvers.py"]
    assert python(*solve, cwd=tmp_path).returncode == 0
    refused = python("-m", "rl.train", "solvers.py", cwd=tmp_path)
    assert "expected a learned solver" in refused.stderr


@pytest.mark.parametrize(
    "command",
    ["benchmarks.compare", "benchmarks.solve paper --solver fixed", "rl.train ppo"],
)
def test_on_windows_a_command_that_cannot_run_says_so(command):
    done = on_windows(*command.split())
    assert done.returncode == 2
    assert "WSL" in done.stderr


def test_on_windows_score_and_ingest_work(tmp_path):
    assert json.loads(on_windows("benchmarks.score", CELL, BEST).stdout)["feasible"]
    columns = "--start requested --duration minutes --duration-unit min --size mbps --capacity 120"
    log = ["trace", "docs/data/requests.csv", *columns.split(), "--out", tmp_path]
    assert on_windows("benchmarks.ingest", *log).returncode == 0


def test_on_windows_every_solver_and_environment_loads():
    script = """
import bilevel, rl.environments, solvers
from solvers import registry
for name in registry.BUILT_IN:
    registry.create(name)
print(solvers.solve(bilevel.load("paper"), "fixed", budget=60).status)
"""
    done = python("-c", AS_ON_WINDOWS + script)
    assert done.stdout == "ok\n", done.stderr
