import pytest

import bilevel
import solvers
from bilevel.admission import AdmissionProblem
from tests.solvers.admission.cases import decisions, link, revenues, slice_class, write_trace


@pytest.mark.parametrize("name", ["scenario-1", "cell"])
def test_it_beats_fifo_and_peak_and_nears_the_mdp(name):
    instances = bilevel.load(name).instances(20, 0)
    mean = {rule: revenues(instances, rule).mean() for rule in ("fifo", "peak", "trunk", "mdp")}
    assert mean["trunk"] > max(1.08 * mean["fifo"], mean["peak"], 0.97 * mean["mdp"])


def test_it_is_optimal_where_trunk_reservation_is_known_to_be():
    """Classes that differ only in price."""
    problem = link(10, slice_class([1], 8, price=1), slice_class([1], 8, price=4))
    instances = [problem.drawn(0, deployments=100_000)]
    fifo, trunk, mdp = (revenues(instances, policy)[0] for policy in ("fifo", "trunk", "mdp"))
    assert trunk == pytest.approx(mdp, rel=0.01)
    assert trunk > 1.1 * fifo


def test_it_draws_only_training_traces(monkeypatch):
    problem, drawn, purposes = link(3, slice_class([1, 2])).drawn(0), AdmissionProblem.drawn, set()

    def spy(self, *recipe, **length):
        instance = drawn(self, *recipe, **length)
        purposes.add(instance.source.purpose)
        return instance

    monkeypatch.setattr(AdmissionProblem, "drawn", spy)
    solvers.solve(problem, "trunk")
    assert purposes == {"train"}


@pytest.mark.parametrize("kept", [0, 1])
def test_it_learns_from_the_recorded_training_traces_and_not_the_test_ones(kept, tmp_path):
    def blocked(wanted):
        """A small request of the other class comes just before each large one of this class."""
        pairs = [[(t, 1 - wanted, 1, 1, -1), (t + 0.5, wanted, 10, 1, -1)] for t in range(0, 40, 2)]
        return [request for pair in pairs for request in pair]

    traces = {
        "train": [str(write_trace(tmp_path / "train.csv", blocked(kept)))],
        "test": [str(write_trace(tmp_path / "test.csv", blocked(1 - kept)))],
    }
    problem = link(10, slice_class([1]), slice_class([1]), traces=traces)
    assert decisions(problem.with_trace(traces["train"][0]), "trunk").tolist() == [False, True] * 20
