"""Run the manual's commands and Python blocks, each page's in order in a new folder."""

import argparse
import os
import shlex
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.shipping import manual
from tests.shipping.distributions import ROOT

SMALLER = {
    "benchmarks.compare": ["--instances", "2", "--budget", "0.05"],
    "benchmarks.solve": ["--budget", "0.05"],
    "rl.train": ["--seconds", "2"],
}
"""Arguments that make a module's run short. The last of a repeated option counts."""
TOO_LONG_TO_SHORTEN = {"benchmarks.paper", "solvers.rules.tune_fixed", "tests.speed.smd_accuracy"}
SCHEDULER = ("127.0.0.1", 8786)

_ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "PYTHONPATH": str(ROOT),
    "OMP_NUM_THREADS": "1",
}


def module_and_arguments(words):
    """The module is None for another program's command."""
    if words[:2] == ["python", "-m"]:
        return words[2], words[3:]
    if words[0] == "slicebench" and len(words) > 1:
        return "rl.train" if words[1] == "train" else f"benchmarks.{words[1]}", words[2:]
    return None, words[1:]


def adapted(words, in_full):
    """What to run for a command, or None. Installing is left to `make check-install`."""
    module, _ = module_and_arguments(words)
    if words[0] in ("source", "pip") or module in ("pip", "venv"):
        return None
    if words[0] == "make":
        return [*words, "--dry-run"]
    if in_full:
        return words
    if words[0] == "pytest" and (len(words) == 1 or "--benchmark-only" in words):
        return [*words, "--collect-only"]
    return None if module in TOO_LONG_TO_SHORTEN else words + SMALLER.get(module, [])


def python_script(page):
    """A page's blocks as one script. One that needs a SLURM cluster is left out."""
    blocks = [each for each in manual.blocks(page) if each.language == "python"]
    return "\n".join(each.text for each in blocks if "SLURMCluster" not in each.text)


def run(words, folder):
    done = subprocess.run(words, cwd=folder, env=_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, f"{shlex.join(words)}\n{done.stdout[-999:]}{done.stderr[-2000:]}"


def run_python(page, folder):
    if script := python_script(page):
        (folder / "page.py").write_text(script)
        run(["python", "page.py"], folder)


def serve(words, folder, cleanup):
    if words[1] == "scheduler":
        socket.create_server(SCHEDULER).close()  # Raises if the port is somebody else's.
    server = subprocess.Popen(words, cwd=folder, env=_ENVIRONMENT, stderr=subprocess.DEVNULL)
    cleanup.enter_context(server)
    cleanup.callback(server.terminate)


def run_page(page, in_full):
    with tempfile.TemporaryDirectory() as name, ExitStack() as cleanup:
        manual.furnish(folder := Path(name), page)
        for written in manual.commands(page):
            words = adapted(written, in_full)
            print(" ", "$" if words else "skipped:", shlex.join(words or written), flush=True)
            if words and words[0] == "dask":
                serve(words, folder, cleanup)
            elif words:
                run(words, folder)
        run_python(page, folder)


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("pages", nargs="*", type=Path, default=manual.PAGES)
    arguments.add_argument("--full", action="store_true", help="at the written size: hours")
    args = arguments.parse_args()
    failed = []
    for page in args.pages:
        print(page.name, flush=True)
        try:
            run_page(page, args.full)
        except AssertionError as error:
            print("FAILED:", error, flush=True)
            failed.append(page.name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
