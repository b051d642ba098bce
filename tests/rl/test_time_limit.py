"""Trainings that are given CPU time in place of a schedule, mostly on a clock that they advance."""

import numba
import numpy as np
import pytest

import bilevel
from rl import clock, history, jobs, training
from rl.slicing.td3.dctd3 import Dctd3Stack
from rl.slicing.td3.settings import Dctd3Settings
from rl.training import VALIDATION, Learner, Training


class Clock:
    seconds = 0.0


class Annealer(Learner):
    """Its first iteration takes 5 s, each other one `each_s`, and a validation 2 s."""

    iterations, validation_interval = 100, 10

    def __init__(self, each_s=1.0, interrupted_in=None):
        self.each_s, self.interrupted_in, self.shares = each_s, interrupted_in, []

    def iterate(self, iteration, rng):
        if iteration == self.interrupted_in:
            raise KeyboardInterrupt
        Clock.seconds += 5 if iteration == 1 else self.each_s
        self.shares.append(iteration / self.iterations)
        return {"share": self.shares[-1]}

    def validate(self):
        Clock.seconds += 2
        return len(self.shares)

    def weights(self):
        return {"shares": np.array(self.shares)}

    state = weights

    def restore(self, state):
        self.shares = state["shares"].tolist()


@pytest.fixture
def own_clock(monkeypatch):
    monkeypatch.setattr(training, "cpu_seconds", lambda: Clock.seconds)


@pytest.mark.parametrize("limit_s", [40, 400])
def test_a_schedule_shrinks_or_grows_to_end_with_its_time(own_clock, tmp_path, limit_s):
    limited = Training(tmp_path, 0, limit_s=limit_s)
    shares = limited.run(Annealer())["shares"]
    assert limited.seconds == pytest.approx(limit_s, abs=2)
    assert shares[2:] == pytest.approx(np.linspace(0, 1, len(shares) + 1)[3:], abs=0.05)
    assert shares[-1] == 1


def test_a_limit_too_short_for_anything_still_gives_a_validated_model(own_clock, tmp_path):
    assert len(Training(tmp_path, 0, limit_s=1).run(Annealer())["shares"]) == 1


def test_stages_share_the_time_and_a_resumed_training_gets_only_the_rest(own_clock, tmp_path):
    def both_stages(interrupted_in):
        limited = Training(tmp_path, 0, limit_s=150)
        (first,) = limited.run_stack(training._StackOfOne(Annealer()), "first")
        return (
            len(first["shares"]),
            len(limited.run(Annealer(1, interrupted_in))["shares"]),
            limited,
        )

    with pytest.raises(KeyboardInterrupt):
        both_stages(30)
    first, second, limited = both_stages(None)
    # After the 7 s of its first iteration, each takes 1.2 s with its share of the validations.
    assert (first, second) == pytest.approx(((50 - 7) / 1.2, (100 - 7) / 1.2), abs=2)
    assert limited.seconds == pytest.approx(150, abs=2)


def test_the_curves_of_many_quick_iterations_stay_short(own_clock, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_MOST_POINTS", 20)
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKPOINTS", 1e9)
    limited = Training(tmp_path, 0, limit_s=100)
    assert len(limited.run(Annealer(0.01))["shares"]) > 400
    outcome = limited.outcome(0)
    assert max(map(len, outcome["curves"].values())) <= 20
    assert outcome["chosen_iteration"] in dict(outcome["curves"][VALIDATION])


def test_td3_reaches_its_last_noise_in_a_resized_schedule(own_clock, tmp_path, monkeypatch):
    options = {"episodes": 100, "warm_up_episodes": 1, "rows": 2, "batch": 4, "width": 4}
    limited, noises = Training(tmp_path, 0, limit_s=6), []
    stack = Dctd3Stack(bilevel.load("paper-k10"), Dctd3Settings(**options), limited)
    paced, iterate = stack._paced, stack.iterate

    def noting(*step):
        noises.append(paced(*step)[0])
        return paced(*step)

    def slowly(*arguments):
        Clock.seconds += 1
        return iterate(*arguments)

    vars(stack).update(_paced=noting, iterate=slowly, validate=lambda _: {VALIDATION: 0})
    limited.run_stack(stack)
    assert (stack.iterations, noises[0]) == (6, 0.8)
    assert noises[-1] == pytest.approx(0.1, rel=0.45)


def test_compiling_is_not_training_time():
    before = clock.cpu_seconds(), clock._all_cpu_seconds()
    numba.njit(lambda x: x + 1)(1)
    assert clock.cpu_seconds() - before[0] < (clock._all_cpu_seconds() - before[1]) / 2


def test_the_limit_is_part_of_what_a_folder_holds(tmp_path):
    spec = "ppo:steps=256,rows=2000"
    ((_, record),) = jobs.train_seeds(spec, "scenario-1", range(1), tmp_path, 0.01)
    assert record.command.endswith("--seed 0 --seconds 0.01")
    assert record.chosen_iteration == 1
    with pytest.raises(bilevel.InputError, match="differs in seconds"):
        jobs.train(spec, "scenario-1", out=tmp_path)
