import os
import subprocess
import sys

import pytest

from bilevel.compiled import kernel

CALLER = """
from bilevel.compiled import kernel
from callee import inner
from constants import OFFSET

@kernel
def outer(number):
    return inner(number) + OFFSET
"""
CALLEE = """
from bilevel.compiled import inner_kernel

@inner_kernel
def inner(number):
    return {factor} * number
"""


@pytest.fixture
def run(tmp_path):
    """Calls `outer` in a new process. Gives what it returned, and what the process said."""

    def run(argument=1, factor=10, offset=0, cache=tmp_path / "cache"):
        (tmp_path / "caller.py").write_text(CALLER)
        (tmp_path / "callee.py").write_text(CALLEE.format(factor=factor))
        (tmp_path / "constants.py").write_text(f"OFFSET = {offset}")
        done = subprocess.run(
            [sys.executable, "-B", "-c", f"from caller import outer; print(outer({argument}))"],
            cwd=tmp_path,
            env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), done.stderr

    return run


def test_only_a_first_run_compiles_and_an_edit_in_another_file_is_seen(run):
    result, said = run()
    assert result == "10"
    assert said.count("Compiling") == 1
    assert run() == ("10", "")
    assert run(offset=3)[0] == "13"  # It links the callee that is in the cache.
    assert run(factor=20)[0] == "20"


def test_a_damaged_cache_is_replaced(run, tmp_path):
    run()
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(index.read_bytes()[:40])
    assert run()[0] == "10"
    assert run() == ("10", "")


def test_code_that_a_race_stored_for_other_types_is_not_run(run, tmp_path):
    run(1)
    run(0.25)
    for_integers, for_floats = sorted(tmp_path.rglob("caller.*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert run(0.25)[0] == "2.5"


def test_without_a_cache_folder_it_runs_and_says_what_to_set(run, tmp_path):
    result, said = run(cache=tmp_path / "caller.py" / "cache")
    assert result == "10"
    assert "NUMBA_CACHE_DIR" in said
    assert not list(tmp_path.rglob("*.nbi"))


@kernel
def double(number):
    return 2 * number


@kernel
def double_constants():
    return double(1) + double(2)


def test_a_callee_is_not_compiled_again_for_each_constant():
    assert double_constants() == 6
    assert len(double.signatures) <= 1
