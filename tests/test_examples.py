"""The examples work, and the pages show them as they are."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bilevel
import solvers
from examples.test_climber import TestClimber  # noqa: F401
from rl import jobs
from solvers import Options, Run, Solver, registry
from tests.bilevel.linear.oracles import enumerated_optimum

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PAGE = (ROOT / "docs/extending.md").read_text()
ENERGY = str(EXAMPLES / "energy_cost.py")
AMPLE_S = 120


def refereed(problem, solver):
    result = solvers.solve(problem, str(solver), AMPLE_S)
    assert result.status == "ok", result.message
    return bilevel.referee(problem, result.solution).value


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.*")), ids=lambda path: path.name)
def test_a_page_shows_each_example_as_it_is(path):
    pages = PAGE + (ROOT / "docs/linear.md").read_text()
    shown = re.search(rf"\(\.\./examples/{path.name}\).*?```\w+\n(.*?)```", pages, re.DOTALL)
    assert shown[1] == path.read_text()


def test_the_page_names_all_that_a_solver_can_use():
    internal = {"budgeted", "foreign_options", "set_up", "pulse"}
    run = Run(
        problem := bilevel.load("smd1"), solvers.journal.Journal(1, problem.packed_size_bytes), 0
    )
    for member in {*dir(run), *dir(Solver), *Options.model_fields} - internal:
        assert member.startswith("_") or re.search(f"`{member}[`(]", PAGE), member


def test_the_commands_of_the_learned_solver_run_as_shown(tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    commands = [line for line in PAGE.splitlines() if line.endswith("models/memoriser")]
    for command in commands:
        python = [sys.executable, *shlex.split(command)[1:]]
        printed = subprocess.check_output(
            python, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}
        )
    assert json.loads(printed)["value"] > refereed(bilevel.load("paper"), "random")


def test_the_climber_climbs():
    problem, climber = bilevel.load("paper"), EXAMPLES / "climber.py"
    short, long = (refereed(problem, f"{climber}:max_evaluations={n}") for n in (16, 1600))
    assert long > short + 1


def test_headroom_of_nothing_is_fifo_and_some_headroom_earns_more():
    (problem,) = bilevel.instances("scenario-1", 1)
    none, some = (refereed(problem, f"{EXAMPLES}/headroom.py:share={s}") for s in (0, 1))
    assert refereed(problem, "fifo") == none < some


def test_search_finds_the_best_prices():
    """The tenant buys worth / price − 1, so the operator's best price is the root of worth."""
    problem = bilevel.load(EXAMPLES / "pricing.py")
    worth = bilevel.seeds.instance_rng(0, 0).uniform(4, 8, size=3)
    best = ((np.sqrt(worth) - 1) ** 2).sum()
    assert refereed(problem, "search:max_evaluations=20000") == pytest.approx(best, rel=1e-3)


def test_exact_solves_the_linear_example():
    path = EXAMPLES / "spectrum.json"
    optimum = enumerated_optimum(json.loads(path.read_text()))
    assert refereed(bilevel.load(path), "exact") == optimum == 10


@pytest.mark.parametrize("solver", ["nblea:max_evaluations=400000", "search:max_evaluations=3000"])
def test_general_solvers_learn_to_save_energy(solver):
    problem = bilevel.load(ENERGY)
    assert refereed(problem, solver) > refereed(problem, "fixed") + 2


@pytest.mark.parametrize("example", ["energy_cost.py", "fair_slices.py"])
def test_no_built_in_solver_bounds_a_changed_model(example):
    problem = bilevel.load(EXAMPLES / example)
    for name in registry.BUILT_IN:
        result = solvers.solve(problem, f"{name}:max_evaluations=50", budget=AMPLE_S)
        assert result.status in ("ok", "unsupported"), (name, result.message)
        assert result.bound is None, name
        assert name not in ("milp", "exact") or "differs from the standard" in result.message


def test_training_follows_the_changed_objective(tmp_path):
    problem, memoriser = bilevel.load(ENERGY), str(EXAMPLES / "memoriser.py")
    frugal, _ = jobs.train(memoriser, ENERGY, out=tmp_path / "frugal")
    plain, _ = jobs.train(memoriser, "paper", out=tmp_path / "plain")
    values = [refereed(problem, f"{memoriser}:model={folder}") for folder in (frugal, plain)]
    assert values[0] > values[1] + 1
