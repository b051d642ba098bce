"""How soon `search` reaches 99% of the best known values, beside its peers, and `exact`'s gap."""

from statistics import mean, median

import numpy as np
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.core.variable import Choice, Real

import bilevel
import solvers
from tests.speed.reference import cells, expected, refereed

TARGET = 0.99
SEARCH_BUDGET_S, PEER_BUDGET_S, EXACT_BUDGET_S = 0.25, 2.0, 2.0


class MixedGa(solvers.Solver):
    """pymoo's own mixed-variable GA, with the same repair and the same exact follower."""

    name = "pymoo mixed-variable GA"

    def solve(self, problem, run):
        owners = {
            f"k{k}": Choice(options=list(range(-1, problem.slice_count)))
            for k in range(problem.subchannel_count)
        }
        budgets = {
            f"p{n}": Real(bounds=(0, problem.cell.total_power_w))
            for n in range(problem.slice_count)
        }
        best = -np.inf

        class Leader(Problem):
            def _evaluate(self, members, out):
                nonlocal best
                rows = np.array([[each[name] for name in self.vars] for each in members], float)
                problem.repair_leader(rows)
                values = run.evaluate(rows, run.respond(rows)).value
                if values.max() > best:
                    best = values.max()
                    run.report(problem.solution(rows[values.argmax()]))
                out["F"] = -values

        algorithm = MixedVariableGA()
        algorithm.setup(Leader(vars=owners | budgets), termination=NoTermination(), seed=0)
        while run.remaining:
            algorithm.next()


def run_all(problems, solver, budget_s):
    return [solvers.solve(problem, solver, budget_s) for problem in problems]


def reach(problems, results):
    """When the mean share of the best known values passed the target, if it did, and its last."""
    steps = sorted(
        (each.seconds, index, bilevel.referee(problem, each.solution).value)
        for index, (problem, result) in enumerate(zip(problems, results, strict=True))
        for each in result.incumbents
    )
    best_known = expected(problems)
    values, reached_s = np.zeros(len(problems)), None
    for seconds, index, value in steps:
        values[index] = value
        if reached_s is None and np.mean(values / best_known) >= TARGET:
            reached_s = seconds
    return reached_s, np.mean(values / best_known), values.mean()


def test_search_against_its_peers(benchmark, summary):
    problems = cells()
    solvers.solve(problems[0], "search", 0.01)
    results = benchmark.pedantic(run_all, (problems, "search", SEARCH_BUDGET_S), rounds=1)
    ours_s, share, value = reach(problems, results)
    summary.value("search", value=value, seconds=SEARCH_BUDGET_S, note=f"{share:.1%} of the best")
    for peer in ("nblea-exact", MixedGa()):
        theirs_s, share, _ = reach(problems, run_all(problems, peer, PEER_BUDGET_S))
        name = getattr(peer, "name", peer)
        summary.ratio(
            f"search, time to {TARGET:.0%}",
            name if theirs_s else f"{name}, at least: it ended at {share:.1%}",
            ours=ours_s or np.inf,
            theirs=theirs_s or PEER_BUDGET_S,
            unit="s",
        )


def test_exact_against_the_high_point_bound(benchmark, summary):
    problems = cells()
    solvers.solve(problems[0], "exact", 0.01)
    results = benchmark.pedantic(run_all, (problems, "exact", EXACT_BUDGET_S), rounds=1)
    values = refereed(problems, [result.solution for result in results])
    assert ([result.bound for result in results] >= expected(problems)).all()
    summary.value("exact", value=mean(values), seconds=EXACT_BUDGET_S)

    def gap_percent(results):
        return 100 * median(1 - v / r.bound for v, r in zip(values, results, strict=True))

    summary.ratio(
        f"exact in {EXACT_BUDGET_S:g} s",
        "milp's bound",
        ours=gap_percent(results),
        theirs=gap_percent(run_all(problems, "milp", EXACT_BUDGET_S)),
        unit="median gap, %",
    )
