"""A recording is cut into blocks of time, which part training from testing."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import signal, stats

import bilevel
import solvers
from benchmarks.ingest.gains.blocks import needed_length
from bilevel import InputError, catalog
from solvers.rules import tune_fixed

IN_DB = "gains --quantity gain --unit db --value g "
RAMP = "t,g\n" + "".join(f"{n / 10},{-100 - n}\n" for n in range(40))


def drifting(rng, memory, shape):
    """Its correlation falls by e in `memory` steps, and its variance is 1."""
    kept = np.exp(-1 / memory)
    noise = rng.normal(0, np.sqrt(1 - kept**2), shape)
    return signal.lfilter([1], [1, -kept], noise, axis=0, zi=rng.normal(0, kept, (1, shape[1])))[0]


def step_of(problem):
    return round(-100 - problem.file.slices[0].users[0].gain_db[0])


def blocks_of(purpose):
    found = {}
    for problem in map(bilevel.load, sorted(Path("out").glob(f"{purpose}-*.json"))):
        found.setdefault(problem.file.recording.block, []).append(step_of(problem))
    return found


@pytest.mark.parametrize("fading", [0, 2])
def test_intervals_over_the_chosen_blocks_cover_the_true_mean(fading):
    """Fast fading on top must not hide the slow drift."""
    rng, covered = np.random.default_rng(0), {"blocks": [], "snapshots": []}
    for _ in range(300):
        series = drifting(rng, 20, (2000, 4)) + rng.normal(0, fading, (2000, 4))
        for unit, count in [("blocks", 2000 // needed_length(series)), ("snapshots", 2000)]:
            means = series[: 2000 // count * count].reshape(count, -1).mean(axis=1)
            covered[unit].append(stats.ttest_1samp(means, 0).pvalue > 0.05)
    assert np.mean(covered["blocks"]) > 0.89
    assert np.mean(covered["snapshots"]) < 0.6


def test_independent_snapshots_stand_alone_and_equal_ones_are_one_block():
    assert needed_length(np.random.default_rng(0).normal(size=(500, 9))) == 1
    assert needed_length(np.full((500, 9), 0.1)) == 500


@pytest.mark.parametrize("length", ["--blocks 10", "--time t --time-unit s --block-seconds 0.4"])
def test_blocks_part_training_from_testing(ingest, length):
    printed = ingest(IN_DB + f"{length} --train-share 0.6", RAMP)
    every = [list(range(first, first + 4)) for first in range(0, 40, 4)]
    assert blocks_of("train") == dict(enumerate(every[:6]))
    assert blocks_of("validation") == {6: every[6]}
    assert blocks_of("test") == dict(enumerate(every[7:], start=7))
    assert "Blocks of time: 10, of about 4 snapshots" in printed
    assert "intervals will be too narrow" in printed


def test_a_short_recording_is_all_for_testing(ingest):
    assert "too few blocks" in ingest(IN_DB + "--blocks 4 --per-block 2", RAMP)
    assert blocks_of("test") == {0: [2, 7], 1: [12, 17], 2: [22, 27], 3: [32, 37]}
    assert catalog.generator(bilevel.load("out")) is None
    with pytest.raises(InputError, match="a recording that has training blocks"):
        tune_fixed.tune("out", 0)


def test_learners_draw_each_snapshot_of_their_own_blocks(ingest):
    ingest(IN_DB + "--blocks 20", RAMP)
    problem = bilevel.load("out")
    assert (problem.group, step_of(problem)) == ("recording t0", 24)
    draw = catalog.generator(problem)
    for purpose, steps in [("train", range(20)), ("validation", range(20, 24))]:
        drawn = [step_of(draw(3, index, purpose)) for index in range(2 * len(steps))]
        assert sorted(drawn) == sorted([*steps, *steps])


def test_a_test_snapshot_is_not_learned_from_under_another_file_name(ingest):
    ingest(IN_DB + "--blocks 20", RAMP)
    shutil.copy("out/test-block19-39.json", "out/train-block00-00.json")
    with pytest.raises(InputError, match="expected a train snapshot of 't0'"):
        tune_fixed.tune("out", 0, instances=20)


def test_fixed_is_tuned_without_the_test_blocks(ingest):
    ingest(IN_DB + "--blocks 20", RAMP, RAMP)
    for path in sorted(Path("out").glob("test-*"))[1:]:
        path.write_text(json.dumps({}))
    split = tune_fixed.tune("out", 0, instances=20, generations=2)
    trained = [bilevel.load(path) for path in Path("out").glob("train-*")]
    solutions = [solvers.solve(each, tune_fixed.solver_of(split), 60).solution for each in trained]
    values = [verdict.value for verdict in map(bilevel.referee, trained, solutions)]
    assert np.mean(values) == pytest.approx(split.mean_training_value, rel=1e-4)
