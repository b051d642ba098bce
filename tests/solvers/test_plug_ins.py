"""Solvers from installed packages, and the list of all solvers."""

import shutil
from pathlib import Path

import pytest

import bilevel
import solvers
from solvers import listing, registry

CLIMBER = Path(__file__).parents[2] / "examples/climber.py"


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A package as pip leaves it."""
    shutil.copy(CLIMBER, tmp_path / "acme_climber.py")
    (metadata := tmp_path / "acme-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(
        "[slicebench.solvers]\nclimber = acme_climber:Climber\nequal = acme_climber:Climber\n"
        "gone = acme_gone:Solver\nalias = acme_climber:Climber\nplain = acme_climber:np\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry.plug_ins.cache_clear()
    yield
    registry.plug_ins.cache_clear()


@pytest.mark.usefixtures("installed")
def test_an_entry_point_runs_by_name_with_typed_options_and_replaces_no_built_in():
    problem = bilevel.load("moore-bard-1990")
    result = solvers.solve(problem, "climber:neighbours=20,max_evaluations=80", budget=60)
    assert (result.solution, result.counts.responses) == ({"x": 2, "y": 2}, 40)
    assert not registry.parse("climber").is_built_in
    assert registry.source_file(registry.parse("climber")).name == "acme_climber.py"
    assert type(registry.create("equal")[0]).__name__ == "Equal"


@pytest.mark.usefixtures("installed")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("climbr", "did you mean 'climber'"),
        ("climber:neighbours=0", "neighbours: expected greater than 0"),
        ("gone", "module 'acme_gone', which is not installed"),
        ("alias", "needs its entry point's name"),
        ("plain", "to be a class that extends solvers.Solver"),
    ],
)
def test_a_bad_entry_point_says_why(text, message):
    with pytest.raises(bilevel.InputError, match=message):
        registry.create(text)


@pytest.mark.usefixtures("installed")
def test_the_list_has_every_solver_with_its_options_and_survives_a_broken_one():
    by_name = {each.name: each for each in reversed(listing.describe_all())}
    assert by_name.keys() == {*registry.BUILT_IN, "climber", "gone", "alias", "plain"}
    climber = by_name["climber"]
    assert (climber.origin, climber.kinds, climber.learned) == ("acme", ["any bi-level"], False)
    assert climber.options[-1] == ("neighbours", "int > 0", 8, "Decisions tried in each step.")
    assert climber.summary.startswith("Draws one entry")
    assert "not installed" in by_name["gone"].summary
    assert (by_name["ppo"].learned, by_name["ppo"].kinds) == (True, ["admission"])


def test_an_option_of_one_implementation_is_not_ignored_by_another():
    assert [each.kinds for each in listing.describe("milp")] == [["slicing"], ["linear"]]
    result = solvers.solve(bilevel.load("bard-1998"), "milp:gap=0.1")
    assert result.status == "unsupported"
    assert result.message == "milp has no option 'gap' on this problem"
