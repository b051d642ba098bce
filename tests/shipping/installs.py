"""Install into a new environment outside the checkout, and run the main job there.

oldest: a wheel, built from the sdist, with the least versions that pyproject.toml allows.
newest: the last commit, from its git URL, with the newest versions that pip will take.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.shipping.distributions import ROOT, copy_sources, wheel_from_sdist

NOBODY = 65534


def requirements(versions, folder):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    cluster = project["optional-dependencies"]["cluster"]
    if versions == "newest":
        return [f"git+{ROOT.as_uri()}", *cluster]  # pip 23 refuses "name[extra] @" a local URL.
    bounds = project["dependencies"] + cluster
    wheel = wheel_from_sdist(copy_sources(folder / "source"), folder)
    return [wheel, *(bound.replace(">=", "==") for bound in bounds)]


def install(python, versions, folder):
    programs = folder / "environment/bin"
    subprocess.run([python, "-m", "venv", programs.parent], check=True)
    pip = [programs / "python", "-I", "-m", "pip"]  # Or it may take the checkout for an install.
    subprocess.run([*pip, "install", "--quiet", *requirements(versions, folder)], check=True)
    subprocess.run([*pip, "list", "--format=freeze"], check=True)
    subprocess.run(["chmod", "-R", "a=rX", programs.parent], check=True)
    return programs


def use(programs, folder):
    """As a user who can write to neither the install nor a home, among files named like ours."""
    work = folder / "work"
    (work / "reports").mkdir(parents=True, exist_ok=True)
    for name in ("solvers.py", "bilevel.py"):
        (work / name).write_text("raise SystemExit('a file of the user was imported as ours')")
    subprocess.run(["chmod", "-R", "a+rwX", work], check=True)
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}

    def run(program, *arguments, **variables):
        print("$", program, *arguments, flush=True)
        variables |= {"PATH": os.defpath, "HOME": str(programs / "no-home")}
        command = [programs / program, *arguments]
        return subprocess.check_output(command, cwd=work, env=variables, text=True, **user)

    print(run("python", "-m", "benchmarks.compare", "--instances", "3"))
    report = max((work / "reports").iterdir())
    assert (report / "report.html").stat().st_size
    with (report / "results.csv").open() as file:
        trials = list(csv.DictReader(file))
    assert {trial["solver"] for trial in trials} >= {"matd3", "policy", "ppo", "exact", "fixed"}
    assert {trial["status"] for trial in trials} == {"ok"}

    cache = {"NUMBA_CACHE_DIR": str(work / "cache")}
    for problem, solver in [("scenario-1", "ppo"), ("bard-1998", "exact"), ("smd1", "search")]:
        result = run("slicebench", "solve", problem, "--solver", solver, **cache)
        assert json.loads(result)["feasible"]
    training = ["ppo", "--seconds", "3"]
    assert json.loads(run("python", "-m", "rl.train", *training, **cache))["training_seconds"]


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--only", choices=["oldest", "newest"])
    arguments.add_argument(
        "--python",
        default=sys.executable,
        help="for the new environment; root runs the job as nobody, who must be able to read it",
    )
    args = arguments.parse_args()
    for versions in [args.only] if args.only else ["oldest", "newest"]:
        with tempfile.TemporaryDirectory() as name:
            (folder := Path(name)).chmod(0o755)
            use(install(args.python, versions, folder), folder)
        print(f"The {versions} versions pass.")


if __name__ == "__main__":
    main()
