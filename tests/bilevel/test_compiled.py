import os
import subprocess
import sys

from bilevel.compiled import kernel


def test_editing_a_callee_in_another_file_refreshes_its_cached_caller(tmp_path):
    header = "from bilevel.compiled import kernel\n"
    (tmp_path / "caller.py").write_text(
        f"{header}from callee import inner\n@kernel\ndef outer():\n    return inner()\n"
    )

    def run_with(number):
        (tmp_path / "callee.py").write_text(f"{header}@kernel\ndef inner():\n    return {number}\n")
        script = "from caller import outer; print(outer(), len(outer.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [run_with(1), run_with(1), run_with(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]


@kernel
def double(number):
    return 2 * number


@kernel
def double_constants():
    return double(1) + double(2)


def test_a_callee_is_not_compiled_again_for_each_constant():
    assert double_constants() == 6
    assert len(double.signatures) <= 1
