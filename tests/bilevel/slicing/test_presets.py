"""The real sizes against the paper's cell."""

import numpy as np
import pytest

import bilevel


@pytest.mark.parametrize(("preset", "size"), [("medium", (51, 3, 18)), ("large", (273, 8, 96))])
def test_the_real_sizes(preset, size):
    problem = bilevel.load(preset)
    assert problem.group == preset
    assert (problem.subchannel_count, problem.slice_count, problem.user_count) == size
    assert len({each.name for each in problem.file.slices}) == problem.slice_count


@pytest.mark.parametrize(("preset", "count"), [("paper", 100), ("medium", 50), ("large", 10)])
def test_the_promises_need_about_all_subchannels_at_every_size(preset, count):
    shares_needed = []
    for problem in bilevel.instances(preset, count, purpose="validation"):
        cell, subchannels = problem.cell, problem.subchannel_count
        promised_mbps = cell.min_rate_mbps[problem.slice_of_user]
        assert cell.total_power_w / subchannels == pytest.approx(0.6)
        assert promised_mbps.sum() / subchannels == pytest.approx(3)
        typical_mbps = 0.18 * np.log2(1 + 0.6 * cell.snr_per_w).mean(axis=1)
        shares_needed.append(np.ceil(promised_mbps / typical_mbps).sum() / subchannels)
    assert np.mean(shares_needed) == pytest.approx(1, abs=0.05)
