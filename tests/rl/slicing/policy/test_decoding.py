"""The network's symmetries, and the decoder's parts against exhaustive search."""

import itertools

import numpy as np
import pytest

import bilevel
from bilevel.slicing.formulas import subchannel_rates_mbps
from bilevel.slicing.problem import from_document
from rl import models
from rl.slicing.policy import knapsack, matching, solver
from rl.slicing.policy.decoding import Decoder
from tests.solvers.cells import variant


@pytest.fixture(scope="module")
def weights():
    return models.load(solver.SHIPPED).weights


def shuffled(problem, rng):
    """The same cell in another order, and the old index of each slice, user and sub-channel."""
    document = problem.document()
    slices, subchannels = map(rng.permutation, (problem.slice_count, problem.subchannel_count))
    document["slices"], users = [document["slices"][old] for old in slices], []
    for old, network_slice in zip(slices, document["slices"], strict=True):
        order = rng.permutation(len(network_slice["users"]))
        users.extend(problem.cell.first_user[old] + order)
        network_slice["users"] = [network_slice["users"][each] for each in order]
        for user in network_slice["users"]:
            user["gain_db"] = [user["gain_db"][each] for each in subchannels]
    return from_document(document), slices, users, subchannels


@pytest.mark.parametrize("preset", ["paper", "paper-k10", "paper-k40", "medium"])
def test_reordering_the_cell_reorders_the_forecast_and_the_decision(weights, preset):
    rng = np.random.default_rng(0)
    for problem in bilevel.instances(preset, 3, purpose="validation"):
        other, slices, users, subchannels = shuffled(problem, rng)
        before, after = Decoder(weights, problem.cell), Decoder(weights, other.cell)
        for old, new in zip(before.forecast, after.forecast, strict=True):
            np.testing.assert_allclose(new, old[users], rtol=1e-3, atol=1e-3)
        old, new = problem.solution(before.best()), other.solution(after.best())
        owners = [None if n is None else slices[n] for n in new["slice_of_subchannel"]]
        assert owners == [old["slice_of_subchannel"][k] for k in subchannels]
        assert new["slice_power_w"] == pytest.approx([old["slice_power_w"][n] for n in slices])


def test_other_units_give_the_same_decision(weights):
    cell = variant().cell
    rescaled = cell._replace(
        snr_per_w=cell.snr_per_w / 1024,
        total_power_w=cell.total_power_w * 1024,
        min_power_w=cell.min_power_w * 1024,
        max_power_w=cell.max_power_w * 1024,
        price=cell.price * 64,
        coverage_weight=cell.coverage_weight * 64,
    )
    expected = Decoder(weights, cell).best() * ([1] * 20 + [1024] * 3)
    assert Decoder(weights, rescaled).best() == pytest.approx(expected)


@pytest.mark.parametrize("slices", [1, 2, 3])
def test_the_knapsack_finds_the_best_options_that_fit(slices):
    rng, every = np.random.default_rng(slices), np.arange(slices)
    for _ in range(10):
        values = rng.normal(size=(slices, 4, 3))
        best = max(
            values[every, counts, powers].sum()
            for counts in itertools.product(range(4), repeat=slices)
            for powers in itertools.product(range(3), repeat=slices)
            if sum(counts) < 4 and sum(powers) < 3
        )
        (counts,), (powers,) = knapsack.choose(values, np.zeros((1, slices, 4)))
        assert counts.sum() < 4
        assert powers.sum() < 3
        assert values[every, counts, powers].sum() == pytest.approx(best)


def test_the_matching_earns_the_most_from_its_seats():
    cell = variant(users=(1, 1, 1), subchannels=6).cell
    income = np.vstack([cell.price[:, None] * subchannel_rates_mbps(cell, 0.8), np.zeros(6)])
    (owners,) = matching.match(cell, np.array([[2, 1, 2]]), np.ones((1, 3)), np.zeros((1, 3)))
    best = max(
        income[order, range(6)].sum() for order in itertools.permutations([0, 0, 1, 2, 2, -1])
    )
    assert sorted(owners) == [-1, 0, 0, 1, 2, 2]
    assert income[owners.astype(int), range(6)].sum() == pytest.approx(best)
