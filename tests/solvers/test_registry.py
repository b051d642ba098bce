"""Names, options and users' files."""

import subprocess
import sys

import pytest

import bilevel
import solvers
from solvers import registry

USER_SOLVER = """
import solvers

class Settings(solvers.Options):
    step: float = 1.0

class Mine(solvers.Solver):
    name = "mine"
    options = Settings()

    def solve(self, problem, run):
        run.report({"x": [self.options.step, 0]})
"""


def test_a_users_file_takes_typed_options_and_shadows_nothing(tmp_path):
    path = tmp_path / "solvers.py"
    path.write_text(USER_SOLVER)
    problem = bilevel.load("smd1")
    assert solvers.solve(problem, str(path)).solution == {"x": [1, 0]}
    assert solvers.solve(problem, f"{path}:step=2.5").solution == {"x": [2.5, 0]}
    assert sys.modules["solvers"] is solvers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nblae", "unknown solver 'nblae'; did you mean 'nblea'"),
        ("NBLEA", "did you mean 'nblea'"),
        ("nblea:max_evals=5", "unknown option 'max_evals'; did you mean 'max_evaluations'"),
        ("nblea:max_evaluations=many", "max_evaluations: expected a valid integer"),
        ("nblea:max_evaluations=0", "greater than 0"),
        ("nblea:max_evaluations", "expected option=value"),
        ("nblea:max_evaluations=1,max_evaluations=2", "given twice"),
        ("missing.py", "missing.py: cannot be read"),
    ],
)
def test_a_bad_name_or_option_says_why(text, message):
    with pytest.raises(bilevel.InputError, match=message):
        registry.create(text)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1", "expected a class that extends solvers.Solver"),
        ("def f(:", "SyntaxError.*line 1"),
        ("\nimport nothing_of_the_kind", "line 2: ModuleNotFoundError"),
        (USER_SOLVER.replace('name = "mine"', ""), "Mine needs a name"),
        (USER_SOLVER.replace("def solve", "def slove"), "abstract method '?solve"),
        (USER_SOLVER + USER_SOLVER.replace("ine", "ore"), "found mine, more"),
    ],
)
def test_a_bad_file_says_why(tmp_path, source, message):
    (tmp_path / "bad.py").write_text(source)
    with pytest.raises(bilevel.InputError, match=f"bad.py: .*{message}"):
        registry.create(tmp_path / "bad.py")


def test_a_solver_declines_a_problem_of_another_kind():
    result = solvers.solve(bilevel.load("smd1"), "milp")
    assert (result.status, result.message) == ("unsupported", "milp does not solve smd problems")


def test_a_rule_imports_no_other_familys_library():
    script = (
        "import sys, bilevel, solvers; solvers.solve(bilevel.load('paper'), 'equal');"
        "print(*{'torch', 'pyomo', 'pymoo', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
