"""Users' problems in Python files."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import bilevel
from bilevel import InputError, catalog

PRICING = Path(__file__).parents[2] / "examples/pricing.py"

DUOPOLY = """
import numpy as np
from bilevel import Constraint, CustomProblem, Level, Objective, Variable

problem = CustomProblem(
    leader=Level(
        variables=[Variable("q", "real", (2,), 0, 12)],
        sense="max",
        objective=Objective("F", lambda x, y: (x["q"] * (12 - x["q"] - y["r"])).sum(axis=1)),
    ),
    follower=Level(
        variables=[Variable("r", "real", (2,), 0, 9)],
        sense="max",
        objective=Objective("f", lambda x, y: np.sum(y["r"] * (12 - x["q"] - y["r"]), 1)),
        constraints=[Constraint("cap", "r ≤ 5", lambda x, y: y["r"] - 5)],
    ),
)
"""


@pytest.fixture
def write(tmp_path):
    def written(source=DUOPOLY, name="duopoly.py"):
        (tmp_path / name).write_text(source)
        return tmp_path / name

    return written


def test_a_file_gives_one_problem_with_an_uncertified_verdict(write):
    (problem,) = bilevel.instances(write(), 5)
    verdict = bilevel.referee(problem, {"q": [6, 1]})
    assert (problem.name, problem.kind, catalog.generator(problem)) == ("duopoly", "custom", None)
    assert verdict.response["r"] == pytest.approx([3, 5], abs=1e-5)
    assert (verdict.value, verdict.certified) == (pytest.approx(18 + 6, abs=1e-4), False)


def worths(problem):
    """The tenant's utility is linear in them."""
    purchases = np.eye(3) * (np.e - 1)
    return problem.evaluate_followers(np.zeros((3, 3)), purchases)[0].ravel().tolist()


def test_a_generator_gives_instances_that_extend_and_keep_purposes_apart():
    two, three = bilevel.instances(PRICING, 2, seed=4), bilevel.instances(PRICING, 3, seed=4)
    assert [worths(each) for each in two] == [worths(each) for each in three[:2]]
    assert [each.name for each in two] == ["pricing-s4-000", "pricing-s4-001"]
    trained = catalog.generator(two[0])(4, 0, "train")
    assert len({tuple(worths(each)) for each in [*three, trained]}) == 4


def test_an_instance_survives_pickling_and_its_document():
    problem = bilevel.instances(PRICING, 2, seed=3)[1]
    for copy in pickle.loads(pickle.dumps(problem)), catalog.from_document(problem.document()):
        assert (worths(copy), copy.document()) == (worths(problem), problem.document())


@pytest.mark.parametrize("edited", ["duopoly.py", "duopoly_data.py"])
def test_the_document_changes_with_the_file_and_with_what_it_imports(write, edited):
    write("LIMIT = 5\n", "duopoly_data.py")
    path = write("import duopoly_data\n" + DUOPOLY)
    before = bilevel.load(path).document()
    assert bilevel.load(path).document() == before
    write(path.with_name(edited).read_text().replace("5", "4"), edited)
    assert bilevel.load(path).document() != before
    with pytest.raises(InputError, match="has changed"):
        catalog.from_document(before)


def test_two_files_each_get_their_own_helper_of_one_name(tmp_path, write):
    for folder, limit in ("a", 5), ("b", 4):
        (tmp_path / folder).mkdir()
        write(f"LIMIT = {limit}", f"{folder}/limits.py")
        source = "from limits import LIMIT" + DUOPOLY.replace("- 5", "- LIMIT")
        verdict = bilevel.referee(bilevel.load(write(source, f"{folder}/p.py")), {"q": [0, 0]})
        assert verdict.response["r"] == pytest.approx([limit] * 2)


def test_a_json_file_never_runs_code(write):
    with pytest.raises(InputError, match="may not run code"):
        bilevel.load(write('{"script": {}}', "problem.json"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".sum(axis=1)", "", r"objective 'F': wrong shape: expected \(batch,\) .* got \(37, 2\)"),
        (".sum(axis=1)", ".sum()", r"objective 'F': wrong shape: .* got \(\)"),
        (".sum(axis=1)", '.sum(axis=1) + x["q"].sum()', "leader's objective: .* in its batch"),
        ('np.sum(y["r"]', 'np.sum(np.log(y["r"] - 3)', r"objective 'f': it gives NaN at q = \["),
        ('np.sum(y["r"]', 'np.inf + np.sum(y["r"]', "objective 'f': it gives .*unbounded"),
        ('y["r"] - 5', 'y["rr"] - 5', "constraint 'cap': unknown variable 'rr'; did you mean 'r'"),
        ('y["r"] - 5', 'x["r"] - 5', "constraint 'cap': 'r' is the follower's variable"),
        ('y["r"] - 5', 'y["r"] <= 5', "constraint 'cap': .* got bool; for a ≤ b, return a − b"),
        ('y["r"] - 5', 'y["r"][0] - 5', "constraint 'cap': wrong shape"),
        ('y["r"] - 5', "None", "constraint 'cap': .* got NoneType"),
        ('y["r"] - 5', "limit", "constraint 'cap': line 15: NameError"),
        ('y["r"] - 5', 'y["r"] - 5, leader_only=True', "marked leader_only, but reads"),
        ("0, 9)", "0, np.inf)", "the follower's variable 'r' is unbounded"),
        ("0, 9)", "9, 0)", "r: expected lower ≤ upper"),
        ("0, 9)", "0, [1, 2, 3])", r"r: expected bounds that fit \(2,\)"),
        ('"r", "real", (2,)', '"r", "real", 2', "r: expected a shape"),
        ('"r", "real"', '"r", "float"', "r: unknown kind 'float'"),
        ('Variable("r"', 'Variable("q"', "'q' belongs to both levels"),
        ('"max"', '"maximise"', "unknown sense 'maximise'"),
        ("problem =", "model =", "expected either a variable `problem` or a function"),
        ("problem =", "problem = 3; _ =", "problem: expected a problem"),
        ("problem =", "def generate(): pass\n_ =", "TypeError: generate"),
        ("import numpy", "import nunpy", "line 2: ModuleNotFoundError"),
    ],
)
def test_a_mistake_gets_a_message_that_names_it(write, old, new, message):
    assert old in DUOPOLY
    with pytest.raises(InputError, match=f"duopoly.py: .*{message}"):
        bilevel.load(write(DUOPOLY.replace(old, new, 1)))


def test_nan_is_named_where_it_first_shows_but_a_claim_out_of_bounds_is_only_void(write):
    rare = '.sum(axis=1) + np.log(x["q"][:, 0] - 1e-9) + np.sqrt(y["r"][:, 0])'
    problem = bilevel.load(write(DUOPOLY.replace(".sum(axis=1)", rare)))
    with pytest.raises(InputError, match=r"gives NaN at q = \[0. 1.\]"):
        bilevel.referee(problem, {"q": [0, 1]})
    verdict = bilevel.referee(problem, {"q": [1, 1], "r": [-1, 0]})
    assert (verdict.feasible, verdict.claimed_value) == (True, None)


def test_a_function_that_writes_to_its_arguments_harms_nothing(write):
    source = DUOPOLY.replace('y["r"] - 5', 'np.subtract(y["r"], 5, out=y["r"])')
    response = bilevel.referee(bilevel.load(write(source)), {"q": [6, 1]}).response
    assert response["r"] == pytest.approx([3, 5], abs=1e-5)


def test_a_whole_follower_too_large_to_enumerate_is_searched(write):
    source = DUOPOLY.replace("(2,)", "(8,)").replace('"r", "real"', '"r", "integer"')
    verdict = bilevel.referee(bilevel.load(write(source)), {"q": [0, 2, 4, 5, 6, 8, 9, 12]})
    # At q = 5 and q = 9 two answers tie, and the leader prefers the smaller.
    assert (verdict.response["r"], verdict.certified) == ([5, 5, 4, 3, 3, 2, 1, 0], False)


@pytest.mark.parametrize("limit", ["np.random.rand()", "np.loadtxt(__file__ + '.txt')"])
def test_a_file_that_gives_another_problem_each_time_is_not_rebuilt(write, limit):
    write("5", "duopoly.py.txt")
    source = DUOPOLY.replace("- 5", "- LIMIT").replace("problem =", f"LIMIT = {limit}\nproblem =")
    sent = pickle.dumps(bilevel.load(write(source)))
    write("4", "duopoly.py.txt")
    with pytest.raises(InputError, match="another problem than before"):
        pickle.loads(sent)


@pytest.mark.parametrize("name", ["smd1", "bard-1998", "scenario-1"])
def test_a_file_may_hand_on_a_built_in_problem(write, name):
    (problem,) = bilevel.instances(write(f"import bilevel\nproblem = bilevel.load({name!r})"), 1)
    assert pickle.loads(pickle.dumps(problem)).document() == problem.document()
