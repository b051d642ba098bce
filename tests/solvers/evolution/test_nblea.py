import numpy as np
import pytest
from pymoo.optimize import minimize

import bilevel
import solvers
from bilevel import BilevelProblem, Constraint, InputError, Level, Objective, Variable
from bilevel.slicing.presets import paper
from solvers import Run
from solvers.evolution.follower import evolve_followers
from solvers.evolution.leader import NestedProblem, SteadyStateLeader
from solvers.journal import Journal
from tests.solvers.cells import EDGE_CASES, variant

SHORT = ["nblea:max_evaluations=60000,follower_generations=30", "nblea-exact:max_evaluations=300"]


class Mixed(BilevelProblem):
    """A maximising leader over a minimising follower, who copies the leader as far as it may.

    The optimum is n = 7, colours = (2, 0, 3) and r = 0.25, which earns 0.
    """

    kind = name = group = "mixed"

    def __init__(self):
        self.follower_points = 0
        self.leader = Level(
            variables=[
                Variable("n", "integer", (), 0, 20),
                Variable("colours", "categorical", (3,), 0, 3),
                Variable("r", "real", (), -1, 1),
            ],
            sense="max",
            objective=Objective("", self._leader_value),
            constraints=[Constraint("small", "", lambda x, y: y["m"] - 7.0)],
            trusted=True,  # Otherwise NaN is refused.
        )
        self.follower = Level(
            variables=[Variable("m", "integer", (), 0, 20), Variable("s", "real", (), -1, 1)],
            sense="min",
            objective=Objective("", self._follower_value),
        )

    def _leader_value(self, x, y):
        wrong = (x["colours"] != [2, 0, 3]).sum(axis=1)
        value = y["m"] - 7 - wrong - (y["s"] - 0.25) ** 2
        return np.where(x["r"] < -0.5, np.nan, value)

    def _follower_value(self, x, y):
        self.follower_points += len(y.rows)
        return (y["m"] - x["n"]) ** 2 + (y["s"] - x["r"]) ** 2

    def document(self):
        raise NotImplementedError


def solve(problem, solver, seed=0):
    result = solvers.solve(problem, solver, budget=600, seed=seed)
    assert result.status == "ok", result.message
    return result


def new_run(problem):
    return Run(problem, Journal(600, problem.packed_size_bytes), seed=0)


def test_mixed_variables_opposite_senses_and_undefined_points():
    problem = Mixed()
    result = solve(problem, "nblea:max_evaluations=600000")
    solution, counts = result.solution, result.counts
    assert (solution["n"], solution["colours"], solution["m"]) == (7, [2, 0, 3], 7)
    assert solution["r"] == pytest.approx(0.25, abs=0.02)
    # A batch also carries the rows of followers that have converged. Those are not counted.
    assert 0.5 < counts.follower_evaluations / problem.follower_points <= 1


@pytest.mark.parametrize("solver", SHORT)
@pytest.mark.parametrize("case", EDGE_CASES)
def test_both_levels_are_feasible(solver, case):
    problem = variant(**EDGE_CASES[case])
    if "power" in case and "exact" not in solver:  # Followers that own nothing count nothing.
        solver = "nblea:max_evaluations=3000,follower_generations=5"
    verdict = bilevel.referee(problem, solve(problem, solver).solution)
    assert verdict.feasible
    assert not verdict.response_violations
    assert verdict.claimed_value is not None
    if "exact" in solver:
        assert verdict.claimed_value == pytest.approx(verdict.value)


def test_ten_times_the_papers_size():
    problem = paper(0, 0, "validation", scale=10)
    point = problem.evaluate(*problem.read_solution(solve(problem, SHORT[0]).solution))
    assert point.violation.sum() + point.follower_violation.sum() == 0


@pytest.mark.parametrize("solver", SHORT)
def test_a_seed_repeats_exactly(solver):
    first, again, other = (solve(variant(), solver, seed) for seed in (1, 1, 2))
    assert (first.solution, first.counts) == (again.solution, again.counts)
    assert first.solution != other.solution


@pytest.mark.parametrize("name", ["nblea", "nblea-exact"])
def test_one_evaluation_is_enough_for_a_feasible_answer(name):
    problem = variant()
    assert bilevel.referee(problem, solve(problem, f"{name}:max_evaluations=1").solution).feasible


@pytest.mark.parametrize(
    ("source", "solver", "error"),
    [
        ("smd2", "nblea:max_evaluations=400000", 1e-2),
        ("smd6", "nblea:max_evaluations=500000", 1e-2),
        ("smd1", "nblea-exact:max_evaluations=100000", 1e-2),
        ("smd11", "nblea-exact:max_evaluations=50000", 0.3),
    ],
)
def test_it_nears_the_published_optima(source, solver, error):
    problem = bilevel.load(source).drawn(seed=0, purpose="validation")
    verdicts = [bilevel.referee(problem, solve(problem, solver, s).solution) for s in range(3)]
    assert all(verdict.feasible for verdict in verdicts)
    assert np.median([abs(verdict.value - problem.optimum) for verdict in verdicts]) < error


def test_the_exact_variant_beats_the_tuned_rule():
    problems = bilevel.instances("paper", 3, seed=1, purpose="validation")
    evolved, rule = (
        sum(bilevel.referee(problem, solve(problem, solver).solution).value for problem in problems)
        for solver in ("nblea-exact:max_evaluations=16000", "fixed")
    )
    assert evolved > rule


def test_evolved_followers_come_close_to_the_exact_ones():
    problem = variant()
    leader = problem.leader.space.sample(np.random.default_rng(0), 20)
    problem.repair_leader(leader)
    rows = evolve_followers(problem, new_run(problem), leader, None, size=20, generations=1000)
    found, violation = problem.evaluate_followers(leader, rows)
    optimal, _ = problem.evaluate_followers(leader, problem.best_response(leader).rows)
    assert not violation.any()
    assert (found <= optimal * (1 + 1e-6)).all()
    assert found.sum() > 0.95 * optimal.sum()


def test_a_slice_without_subchannels_is_not_counted():
    problem = variant()
    run, leader = new_run(problem), np.array([[0.0] * 10 + [2.0] * 10 + [6, 0, 6]])
    evolve_followers(problem, run, leader, None, size=20, generations=5)
    assert run.evaluations == 2 * (20 + 5 * 3)


def test_pymoo_runs_the_leader_and_it_restarts():
    problem = bilevel.load("smd1")
    nested = NestedProblem(problem, new_run(problem), lambda x, _: problem.best_response(x).rows)
    algorithm = SteadyStateLeader(size=20)
    result = minimize(nested, algorithm, ("n_gen", 1000), seed=0)
    assert pytest.approx([0], abs=1e-3) == result.F
    assert result.algorithm.restarts > 0


@pytest.mark.parametrize("text", ["nblea:population=2", "nblea-exact:follower_generations=5"])
def test_a_bad_option_is_refused(text):
    with pytest.raises(InputError, match=text.split(":")[1].split("=")[0]):
        solvers.solve(variant(), text)
