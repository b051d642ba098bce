"""Each call of the Python interface, on a small and a large input, beside the work under it."""

import json
import time

import numpy as np
import pytest

import bilevel
import solvers
from solvers.journal import Journal

PRESETS = ["paper", "large"]
SEED, BATCH = 2027, 256
_TIMED_S = 0.1


def microseconds(function):
    """The median time of a call, after one that warms it."""
    function()
    times_s, end_s = [], time.perf_counter() + _TIMED_S
    while len(times_s) < 3 or time.perf_counter() < end_s:
        start_s = time.perf_counter()
        function()
        times_s.append(time.perf_counter() - start_s)
    return 1e6 * np.median(times_s)


@pytest.fixture
def compare(benchmark, summary):
    def side_by_side(what, ours, floor, least):
        summary.floor(what, floor, ours=microseconds(ours), least=microseconds(least), unit="µs")
        if benchmark.stats is None:
            benchmark.pedantic(ours, rounds=3)

    return side_by_side


def decisions(preset, count):
    (problem,) = bilevel.instances(preset, 1, SEED)
    leader = problem.leader.space.sample(np.random.default_rng(SEED), count)
    problem.repair_leader(leader)
    return problem, leader


@pytest.mark.parametrize("preset", PRESETS)
def test_problem(compare, tmp_path, preset):
    problem, leader = decisions(preset, 1)
    (path := tmp_path / "cell.json").write_text(json.dumps(problem.document()))
    compare(
        f"bilevel.load, {preset}",
        lambda: bilevel.load(path),
        "json.loads",
        lambda: json.loads(path.read_bytes()),
    )
    solution = problem.solution(leader[0])
    compare(
        f"bilevel.referee, {preset}",
        lambda: bilevel.referee(problem, solution),
        "its exact follower",
        lambda: problem.best_response(leader),
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_run(compare, preset):
    """Solvers may pass mappings, which are checked and converted, or flat rows."""
    problem, leader = decisions(preset, BATCH)
    run = solvers.Run(problem, Journal(3600.0, problem.packed_size_bytes), SEED)
    follower = np.repeat(problem.respond(leader[:1]).rows, BATCH, axis=0)
    problem.repair_follower(leader, follower)
    solution = problem.solution(leader[0])
    response = run.respond(solution)
    blocks = [dict(each) for each in problem.blocks(leader, follower)]
    compare(
        f"run.respond, a mapping, {preset}",
        lambda: run.respond(solution),
        "a flat row",
        lambda: run.respond(leader[0]),
    )
    compare(
        f"run.evaluate, a mapping, {preset}",
        lambda: run.evaluate(solution, response),
        "a flat row",
        lambda: run.evaluate(leader[0], follower[0]),
    )
    compare(
        f"run.evaluate, {BATCH} by name, {preset}",
        lambda: run.evaluate(*blocks),
        "flat rows",
        lambda: run.evaluate(leader, follower),
    )
    compare(
        f"run.report, {preset}",
        lambda: run.report(solution),
        "json.dumps",
        lambda: json.dumps(solution),
    )


class Accepting(solvers.Policy):
    name = "accepting"

    def decide(self, view):
        return view.free >= view.bandwidth


@pytest.mark.parametrize("scenario", ["scenario-1", "scenario-2"])
def test_admission(compare, scenario):
    (problem,) = bilevel.instances(scenario, 1, SEED)
    solution = solvers.solve(problem, "fifo").solution
    for what, ours in {
        "a Python policy": lambda: solvers.solve(problem, Accepting()),
        "bilevel.referee": lambda: bilevel.referee(problem, solution),
    }.items():
        compare(f"{what}, {scenario}", ours, "fifo", lambda: solvers.solve(problem, "fifo"))
