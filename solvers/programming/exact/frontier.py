"""The boxes that may still hold part of a better decision, and the bound that they give."""

import numpy as np

from bilevel.slicing import SlicingProblem, follower
from bilevel.slicing.follower.task import Records
from bilevel.slicing.formulas import follower_values, leader_values
from bilevel.variables import UNASSIGNED, Flags, Floats, Integers
from solvers.programming.exact.boxes import BOX, Patterns
from solvers.programming.exact.branching import branch
from solvers.programming.exact.desk import new_desk
from solvers.programming.exact.dual import bound_boxes
from solvers.programming.limits import Limits
from solvers.run import Run
from solvers.search.slicing.knapsack import Knapsack, Offers
from solvers.search.slicing.market import PROBE_WORK
from solvers.search.slicing.samples import Samples

_BATCH = 128
_GRANTED_STEPS = 512
_WATT_SHARE = 0.1
"""Roughly the share of the leader's value that its whole power is worth at the margin."""
_FIXING_MARKUP = 10
"""The master adds up least budgets exactly, so there a little power can decide much."""


class Frontier:
    """Sub-channels are charged at `prices`, so that slices share only a count and the power."""

    def __init__(self, problem: SlicingProblem, run: Run, prices: Floats, value: float) -> None:
        self._problem, self._run, self.prices = problem, run, prices
        limits = Limits(problem)
        self.total_power_w = limits.cell.total_power_w
        self._desk = new_desk(problem.subchannel_count)
        self._bonus = np.concatenate([[0.0], -np.sort(-prices).cumsum()])[: limits.usable + 1]
        self._unit = limits.bound()
        self._watt_price = _WATT_SHARE * self._unit / self.total_power_w
        patterns = Patterns(problem, limits, prices)
        knapsack = Knapsack(patterns.offers, problem.slice_count, self._bonus, 0)
        self.boxes = patterns.boxes(np.flatnonzero(knapsack.potentials() > value))
        self._granted: list[Samples] = []
        self._granted_step_w = self.total_power_w / _GRANTED_STEPS
        self._best_granted = np.full(
            (problem.slice_count, limits.usable + 1, _GRANTED_STEPS + 1), -np.inf
        )
        self.weigh(value, 32)

    def weigh(self, value: float, power_steps: int) -> None:
        """Find each box's potential: the best that a decision with it could earn.

        The next `refine` drops the boxes whose potential is not above `value`.
        """
        self._step_w = self.total_power_w / power_steps
        boxes = self.boxes
        offers = Offers(*self._places(boxes, self._step_w), boxes["bound"].copy())
        self.knapsack = Knapsack(offers, self._problem.slice_count, self._bonus, power_steps)
        self._value, self._floors = value, value - self.knapsack.rest
        self.potentials = self.knapsack.potentials()

    def _places(self, boxes: Records, step_w: float) -> tuple[Integers, Integers, Integers]:
        steps = (boxes["low_w"] / step_w).astype(np.int64)
        return boxes["owner"].astype(np.int64), boxes["subchannels"].astype(np.int64), steps

    def _potentials(self, boxes: Records) -> Floats:
        return boxes["bound"] + self.knapsack.rest[self._places(boxes, self._step_w)]

    def refine(self, target: float, tolerance: float, must_fix: bool, most_steps: int) -> int:
        """Work on the boxes whose potential is above `target`, and give the number of steps.

        A box rests once its bound is within `tolerance` of an outcome that the follower grants,
        and, with `must_fix`, its sub-channels are known. Call `weigh` afterwards.
        """

        def is_open(boxes: Records, potentials: Floats) -> Flags:
            if must_fix:
                return (potentials > target) & ((boxes["slack"] > tolerance) | ~boxes["is_fixed"])
            proven = granted[self._places(boxes, self._granted_step_w)]
            is_loose = (boxes["slack"] > tolerance) & (boxes["bound"] > proven + tolerance)
            return (potentials > target) & is_loose

        granted = np.maximum.accumulate(self._best_granted, axis=2)
        chosen = np.flatnonzero(is_open(self.boxes, self.potentials))
        chosen = chosen[np.argsort(-self.potentials[chosen])[:most_steps]]
        stays = self.potentials > self._value
        stays[chosen] = False
        waiting, done, steps = [_taken(self.boxes, chosen)], [], 0
        while waiting and steps < most_steps and self._run.remaining:
            boxes, waiting = _joined(waiting), []
            for start in range(0, len(boxes), _BATCH):
                batch = boxes[start : start + _BATCH]
                if steps < most_steps and self._run.remaining:
                    steps += len(batch)
                    batch = self._step(batch, tolerance, must_fix)
                potentials = self._potentials(batch)
                again = is_open(batch, potentials)
                waiting.append(_taken(batch, again))
                done.append(_taken(batch, ~again & (potentials > self._value)))
        self.boxes = _joined([_taken(self.boxes, stays), *waiting, *done])
        return steps

    def _step(self, boxes: Records, tolerance: float, must_fix: bool) -> Records:
        cell, fresh = self._problem.cell, boxes["is_stale"]
        parts = [_taken(boxes, fresh)]
        if not fresh.all():
            boxes = _taken(boxes, ~fresh)
            twins = np.zeros(len(boxes), BOX)
            watt_price = self._watt_price * (_FIXING_MARKUP if must_fix else 1)
            answers = self._ask(boxes, watt_price)
            settings = watt_price, tolerance, must_fix
            branch(cell, self.prices, boxes, twins, answers, *settings, self._desk)
            parts += [boxes, _taken(twins, twins["is_stale"])]
        boxes = _joined(parts)
        bound_boxes(cell, self.prices, self._floors, self._step_w, self._unit, boxes, self._desk)
        return boxes

    def _held(self, boxes: Records) -> Flags:
        """The sub-channels of each box's outcome."""
        holder = boxes["holder"][:, : len(self.prices)]
        return (holder >= 0) & (holder < boxes["users"][:, np.newaxis])

    def columns(self, places: Integers) -> Samples:
        """Fixed boxes as their sub-channels, their least budget and the most that they earn."""
        boxes = _taken(self.boxes, places)
        held = self._held(boxes)
        return Samples(boxes["owner"], held, boxes["low_w"], boxes["bound"] + held @ self.prices)

    def granted_value(self) -> float:
        """What the dynamic program makes of granted outcomes. No box can take its bound lower."""
        owner, size, steps = np.argwhere(self._best_granted > -np.inf).T.copy()
        offers = Offers(owner, size, steps, self._best_granted[owner, size, steps])
        knapsack = Knapsack(offers, self._problem.slice_count, self._bonus, _GRANTED_STEPS)
        return float(knapsack.potentials().max(initial=0.0))

    def take_granted(self) -> list[Samples]:
        """What followers have answered since the last call."""
        granted, self._granted = self._granted, []
        return granted

    def _ask(self, boxes: Records, watt_price: float) -> tuple[Floats, Floats, Floats]:
        """Put each box's sub-channels to its follower, at one end of its budgets."""
        cell, held, owner = self._problem.cell, self._held(boxes), boxes["owner"]
        budgets_w = np.where(
            self._run.rng.random(len(boxes)) < 0.7, boxes["low_w"], boxes["high_w"]
        )
        owners = np.where(held, owner[:, np.newaxis], UNASSIGNED)
        rows = np.hstack([owners, np.repeat(budgets_w[:, np.newaxis], len(cell.price), axis=1)])
        # Any response gives a valid cut, so a hard slice need not be solved to the end.
        responses, _ = follower.respond(cell, rows, PROBE_WORK)
        self._run.count(responses=len(rows))
        earned = leader_values(cell, rows, responses)
        self._granted.append(Samples(owner.astype(np.int64), held, budgets_w, earned))
        earned = earned - held @ self.prices
        steps = (budgets_w / self._granted_step_w).astype(np.int64)
        np.maximum.at(self._best_granted, (owner, boxes["subchannels"], steps), earned)
        boxes["slack"] = boxes["bound"] - earned + watt_price * (budgets_w - boxes["low_w"])
        return budgets_w, responses, follower_values(cell, rows, responses).sum(axis=1)


_BYTES = np.dtype((np.void, BOX.itemsize))
"""NumPy copies records field by field, and plain bytes many times faster."""


def _taken(boxes: Records, places: Integers | Flags) -> Records:
    return boxes.view(_BYTES)[places].view(BOX)


def _joined(parts: list[Records]) -> Records:
    return np.concatenate([part.view(_BYTES) for part in parts]).view(BOX)
