from pathlib import Path

import numpy as np
import pytest

import bilevel
import solvers
from bilevel import InputError, catalog
from bilevel.slicing import urban
from bilevel.slicing.urban import channel
from bilevel.slicing.urban.parameters import parameters_of

VIDEO = {"name": "v", "users": 5, "price": 1, "min_rate_mbps": 2, "max_desired_rate_mbps": 3}


@pytest.mark.parametrize(
    ("preset", "in_sight", "ground_m", "loss_db"),
    [
        ("uma", True, 100, 83.138),
        ("uma", True, 1000, 109.412),
        ("uma", False, 250, 118.208),
        ("umi", True, 50, 79.090),
        ("umi", True, 300, 98.244),
        ("umi", False, 100, 104.644),
    ],
)
def test_path_loss_matches_other_implementations(preset, in_sight, ground_m, loss_db):
    given = urban.ENVIRONMENTS[preset], parameters_of(preset), ground_m, in_sight
    assert channel.path_loss_db(*given) == pytest.approx(loss_db, abs=0.001)


@pytest.mark.parametrize(("preset", "share"), [("uma", 0.3477), ("umi", 0.2310)])
def test_line_of_sight_probability(preset, share):
    assert channel.los_probability(urban.ENVIRONMENTS[preset], 100) == pytest.approx(
        share, abs=1e-4
    )
    assert channel.los_probability(urban.ENVIRONMENTS[preset], 12) == 1


def test_fading_is_rayleigh_with_the_correlation_of_its_delay_spread():
    rng, parameters = np.random.default_rng(0), parameters_of("uma")
    power = np.array([channel.fading(parameters, False, rng) for _ in range(4000)])
    assert (power.mean(), power.var()) == pytest.approx((1, 1), abs=0.06)
    expected = 1 / (1 + (2 * np.pi * 360e3 * 300e-9) ** 2)
    assert np.corrcoef(power[:, 0], power[:, 1])[0, 1] == pytest.approx(expected, abs=0.04)


def test_the_link_budget_of_a_user_out_of_sight():
    """49 dBm over 51 PRBs gives 23.15 dB at 250 m. Nine in ten users there are out of sight."""
    ring = {"min_distance_m": 250, "max_distance_m": 250, "nlos_shadowing_db": 0}
    crowd = [VIDEO | {"users": 400}]
    cell = urban.uma(slices=crowd, interference_margin_db=0, **ring).cell
    snr = (cell.snr_per_w * cell.total_power_w / 20).mean(axis=1)
    assert 10 * np.log10(snr[snr < 1500].mean()) == pytest.approx(23.15, abs=0.3)


@pytest.mark.parametrize("preset", ["uma", "umi"])
def test_the_cell_is_contested_and_its_verdicts_are_certified(preset):
    problems, needed = bilevel.instances(preset, 40, purpose="validation"), []
    for problem in problems:
        cell = problem.cell
        efficiency = np.minimum(np.log2(1 + cell.snr_per_w * cell.total_power_w / 20), 7.4063)
        promised_mbps = cell.min_rate_mbps[problem.slice_of_user]
        needed.append((promised_mbps / (0.36 * efficiency.mean(axis=1))).sum() / 20)
    assert 0.8 < np.median(needed) < 1.1
    for problem in problems[:10]:
        assert bilevel.referee(problem, solvers.solve(problem, "random", 60).solution).certified


def test_a_changed_preset_draws_more_of_its_own_kind():
    problem = urban.umi(slices=[VIDEO], subchannels=7)
    other = catalog.generator(problem)(0, 0, "train")
    assert (other.user_count, other.subchannel_count) == (5, 7)
    assert other.group == problem.group != "umi"
    assert not np.allclose(other.cell.snr_per_w, problem.cell.snr_per_w)


def test_a_larger_cell_extends_a_smaller_one():
    small, large = urban.uma(users=5, subchannels=7), urban.uma(users=18, subchannels=51)
    assert (small.users_per_slice.tolist(), large.users_per_slice.tolist()) == (
        [1, 2, 2],
        [4, 6, 8],
    )
    for few, many in zip(small.file.slices, large.file.slices, strict=True):
        for user, same in zip(few.users, many.users, strict=False):
            assert user.gain_db == pytest.approx(same.gain_db[:7])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"subchannels": 4097}, "at most 4,096 sub-channels"),
        ({"users": 10_001}, "at most 10,000 users"),
        ({"users": 2}, "one for each of the 3 slices"),
        ({"slices": [VIDEO | {"users": 10**9}]}, "at most 10,000 users"),
        ({"carier_ghz": 2}, "did you mean 'carrier_ghz'"),
        ({"spacing_khz": 15, "carrier_width_mhz": 100}, "expected one of"),
    ],
)
def test_bad_parameters_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        urban.uma(**changes)


def test_the_manual_names_every_parameter():
    page = (Path(__file__).parents[3] / "docs/presets.md").read_text()
    assert [name for name in urban.Parameters.model_fields if f"`{name}`" not in page] == []
