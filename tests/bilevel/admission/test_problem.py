import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

import bilevel
from bilevel import InputError, catalog
from tests.bilevel.admission.oracle import variant

DATA = Path(__file__).parents[2] / "data" / "admission"


def accept_all(problem):
    return problem.solution(np.ones(len(problem.trace), bool))


@pytest.mark.parametrize("name", ["scenario-1", "scenario-2"])
def test_built_in_scenarios_equal_the_reference_files(name):
    assert bilevel.load(name).scenario == bilevel.load(DATA / f"{name}.json").scenario
    assert "maximises" in str(bilevel.load(name))


def test_instances_extend_and_purposes_differ():
    few, more = bilevel.instances("scenario-1", 2, 5), bilevel.instances("scenario-1", 3, 5)
    assert [p.document() for p in few] == [p.document() for p in more[:2]]
    others = [bilevel.instances("scenario-1", 1, 5, use)[0] for use in ("train", "validation")]
    assert len({p.trace.start for p in more + others}) == len({p.name for p in more + others}) == 5


def test_documents_and_pickles_rebuild_an_instance():
    loaded = bilevel.load("scenario-1")
    for problem in (
        loaded,
        loaded.drawn(4, 2, duration=9),
        loaded.with_trace(DATA / "scenario-1.csv"),
    ):
        text = json.dumps(problem.document())
        assert len(text) < 1000
        for copy in catalog.from_document(json.loads(text)), pickle.loads(pickle.dumps(problem)):
            assert copy.name == problem.name
            assert accept_all(copy) == accept_all(problem)


def test_traces_follow_the_actual_probabilities():
    problem = variant(last_class={"actual_probabilities": [0.2, 0.8]}, trace={"duration": 3000})
    rows = problem.instances(1, 0)[0].trace.rows
    scales, deployments = rows[rows["parent"] >= 0], rows[rows["parent"] < 0]
    assert deployments["time"].max() < 3000
    assert np.bincount(deployments["class_index"]) == pytest.approx([3000] * 3, rel=0.06)
    held = deployments["duration"][deployments["class_index"] == 2].sum()
    assert scales["duration"].sum() / held == pytest.approx(0.8, abs=0.01)
    assert np.median(scales["duration"]) == pytest.approx(math.log(2) / 51, rel=0.02)


def test_a_level_that_was_never_declared_is_refused_at_no_cost():
    problem = variant(last_class={"probabilities": [1, 0], "actual_probabilities": [0.5, 0.5]})
    assert list(problem.scenario.alpha) == [1, 1, 0]


def test_a_solution_is_judged_on_the_trace_that_it_names_only_if_none_was_chosen():
    loaded = bilevel.load("scenario-1")
    first, second = loaded.instances(2, 7)
    solution = json.loads(json.dumps(accept_all(second)))
    assert bilevel.referee(loaded, solution) == bilevel.referee(second, solution)
    with pytest.raises(InputError, match="trace: expected"):
        bilevel.referee(first, solution)
    with pytest.raises(InputError, match="trace: expected"):
        loaded.pack(solution)


@pytest.mark.parametrize("accepted", ["AAAA", "not base64!", "é", [1, 0]])
def test_a_solution_of_the_wrong_shape_is_bad_input(accepted):
    with pytest.raises(InputError, match="accepted: expected"):
        bilevel.referee(bilevel.load("scenario-1"), {"accepted": accepted})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"probabilities": [0.5, 0.6]}, r"classes\[2\]: probabilities: expected a sum of 1"),
        ({"actual_probabilities": [1.0]}, "actual_probabilities: expected 2"),
        ({"levels": [8, 2]}, "levels: expected rising"),
        ({"name": "class-0"}, r"classes\[2\].name"),
        ({"service_rate": 0}, r"classes\[2\].service_rate"),
        ({"prize": 1}, "did you mean 'price'"),
    ],
)
def test_bad_classes_are_named(change, message):
    with pytest.raises(InputError, match=message):
        variant(last_class=change)


def test_a_trace_too_long_to_hold_is_refused_at_once():
    with pytest.raises(InputError, match="limit is 50,000,000"):
        _ = variant(switch_rate=1e9).trace


def test_recorded_traces_replace_drawn_ones(tmp_path):
    loaded = bilevel.load("scenario-1")
    for seed, folder in enumerate("abc"):
        (tmp_path / folder).mkdir()
        loaded.drawn(seed, deployments=5).write_trace(tmp_path / folder / "log.csv")
    traces = {"train": ["a/log.csv"], "test": ["b/log.csv", "c/log.csv"]}
    (tmp_path / "p.json").write_text(json.dumps(loaded.document() | {"traces": traces}))
    tests = bilevel.instances(tmp_path / "p.json", 9)
    assert [p.name for p in tests] == ["scenario-1-b-log", "scenario-1-c-log"]
    assert all(p.measured for p in tests)
    assert not loaded.measured
    assert tests[1].trace.rows.tolist() == loaded.drawn(2, deployments=5).trace.rows.tolist()
    assert tests[0].instances(3, 0, "train")[0].name == "scenario-1-a-log"


@pytest.mark.parametrize("purpose", ["train", "validation"])
def test_nothing_learns_from_a_test_trace(purpose):
    problem = variant(traces={purpose: ["./log.csv"], "test": ["log.csv"]})
    with pytest.raises(InputError, match=rf"traces\.{purpose}: .*log\.csv is a test trace too"):
        problem.instances(1, 0, purpose)


def test_a_slicing_problem_derives_as_the_model_says():
    slicing = bilevel.load("paper")
    scenario = bilevel.load("cell").scenario
    assert scenario.classes == catalog.derived(slicing, "admission").scenario.classes
    assert scenario.capacity == 20
    for given, derived in zip(slicing.file.slices, scenario.classes, strict=True):
        gain = 10 ** (np.array([user.gain_db for user in given.users]) / 10)
        rate = np.mean(0.18 * np.log2(1 + 0.6 * gain / (10**-20.4 * 180e3)))
        per_user = math.ceil(given.min_rate_mbps / rate)
        assert derived.levels == tuple(per_user * (n + 1) for n in range(len(given.users)))
        assert derived.price == pytest.approx(given.price * rate + 3 / per_user)
    assert sum(c.arrival_rate * np.mean(c.levels) for c in scenario.classes) == pytest.approx(24)


def test_slices_that_cannot_cover_a_user_have_no_class():
    document = bilevel.load("paper").document()
    document["slices"][0]["min_rate_mbps"] = 1e4
    assert len(catalog.derived(catalog.from_document(document), "admission").scenario.classes) == 2
    del document["slices"][1:]
    with pytest.raises(InputError, match="no admission scenario"):
        catalog.derived(catalog.from_document(document), "admission")
