"""The high-point relaxation of a slicing problem, as a MILP in Pyomo.

A tangent of one slope bounds a user's rate on each of its sub-channels. Their sum is one row,

    rate_u ≤ Σ_k intercept_uk · serves_uk + slope · power_u,

and the least such row is the water-filling rate itself. So a user needs one rate and one power,
not one for each sub-channel. Powers are in units of the highest power, and a user's rates in units
of its best sub-channel, which keeps coefficients near 1 at any SNR.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression

from bilevel.variables import UNASSIGNED, Flags, Floats, Integers
from solvers.programming.highs import OPTIONS, dot, dual_bound, new_highs
from solvers.programming.limits import Limits
from solvers.programming.water import tangent

_FIRST_TANGENTS = 12
_OBJECTIVE_SIZE = 1e3
"""What the closed-form bound is scaled to, far above HiGHS's absolute tolerances."""
_SLACK = 1e-6
"""HiGHS's feasibility tolerance. Cover rows and the bound are loosened by it."""
_NEGLIGIBLE = 2e-5
"""A smaller term that tightens a tangent is left out. At high SNR that leaves four in a row."""
_STEEPEST = 1e6


class Choice(NamedTuple):
    """The whole-number part of a solution."""

    users: Integers
    """Each sub-channel's user, numbered through all slices."""
    covered: Flags


class Relaxation:
    """Call `add_user` for every user, then `close`, then `solve` and `refine` in turn.

    Each step passes its rows to HiGHS at once, so the caller can watch the clock between them.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.rate_unit_mbps = limits.top_rate_mbps.max(axis=1)
        self.value_unit = limits.bound() / _OBJECTIVE_SIZE
        self._levels_w: list[list[float]] = [[] for _ in limits.price]
        self.model = pyo.ConcreteModel()
        self.model.user = pyo.Block(pyo.Any)
        self.model.rows = pyo.ConstraintList()
        self._highs = new_highs()
        for check in self._highs.config.auto_updates:
            self._highs.config.auto_updates[check] = False
        # Only a solve passes options on, and until then HiGHS prints to standard output.
        self._highs.solve(self.model)

    def add_user(self, user: int) -> None:
        limits, cell, unit_mbps = self._limits, self._limits.cell, self.rate_unit_mbps[user]
        block = self.model.user[user]
        block.serves = pyo.Var(range(cell.snr_per_w.shape[1]), domain=pyo.Binary)
        block.covered = pyo.Var(domain=pyo.Binary, bounds=(0, int(limits.coverable[user])))
        block.count = pyo.Var(domain=pyo.Integers, bounds=(0, limits.usable))
        for name in ("power", "rate", "top_rate"):
            block.add_component(name, pyo.Var(bounds=(0, limits.usable)))
        serves = list(block.serves.values())
        self._highs.add_variables([*block.component_data_objects(pyo.Var)])
        needed = min(limits.needed_mbps[user] / unit_mbps, limits.usable)
        self.add_rows(
            [
                LinearExpression(serves) == block.count,
                dot(limits.top_rate_mbps[user] / unit_mbps, serves) >= block.top_rate,
                block.rate <= block.top_rate,
                block.power >= cell.min_power_w / cell.max_power_w * block.count,
                block.rate + _SLACK >= float(needed) * block.covered,
                block.count >= int(limits.fewest[user]) * block.covered,
            ]
        )
        noise_w = 1 / cell.snr_per_w[user]
        lowest_w, highest_w = noise_w.min() + cell.min_power_w, noise_w.max() + cell.max_power_w
        self._add_tangents(user, np.geomspace(lowest_w, highest_w, _FIRST_TANGENTS))

    def close(self) -> None:
        """Add what joins the users: the sub-channels, the power and the objective."""
        limits, cell, blocks = self._limits, self._limits.cell, list(self.model.user.values())
        rivals = zip(*(block.serves.values() for block in blocks), strict=True)
        self.add_rows(
            [
                *(LinearExpression(list(serves)) <= 1 for serves in rivals),
                sum(block.count for block in blocks) <= limits.usable,
                sum(block.power for block in blocks) <= cell.total_power_w / cell.max_power_w,
            ]
        )
        reward = cell.coverage_weight * limits.coverable
        self.model.value = pyo.Objective(
            expr=dot(
                np.append(limits.price * self.rate_unit_mbps, reward) / self.value_unit,
                [block.rate for block in blocks] + [block.covered for block in blocks],
            ),
            sense=pyo.maximize,
        )
        self._highs.set_objective(self.model.value)

    def refine(self, levels_w: Floats) -> bool:
        """Add tangents at a row of water levels for each user. Says whether any was new."""
        return sum(self._add_tangents(user, row) for user, row in enumerate(levels_w)) > 0

    def _add_tangents(self, user: int, levels_w: Iterable[float]) -> bool:
        cell, block = self._limits.cell, self.model.user[user]
        unit_mbps, known_w = self.rate_unit_mbps[user], self._levels_w[user]
        lowest_w = 1 / cell.snr_per_w[user].max() + cell.min_power_w
        rows = []
        for level_w in (max(level_w, lowest_w) for level_w in levels_w):
            if any(math.isclose(level_w, other_w) for other_w in known_w):
                continue
            known_w.append(level_w)
            slope, intercepts = tangent(cell, user, level_w)
            slope *= cell.max_power_w / unit_mbps
            # Intercepts lie a nearly constant way below the top rates: say that once, by `count`.
            loss = (self._limits.top_rate_mbps[user] - intercepts) / unit_mbps
            further = np.flatnonzero(loss - loss.min() > _NEGLIGIBLE)
            if 1 / _STEEPEST < slope < _STEEPEST:
                weights = np.append([1, -1, -slope, loss.min()], loss[further] - loss.min())
                totals = [block.rate, block.top_rate, block.power, block.count]
                rows.append(dot(weights, totals + [block.serves[k] for k in further]) <= 0)
        self.add_rows(rows)
        return bool(rows)

    def solve(self, time_limit_s: float, gap: float, *, whole: bool) -> tuple[float, Choice | None]:
        """HiGHS's dual bound, infinite if it has none, and its best choice, if it has one.

        Without `whole` it solves only the LP, and rounds the answer.
        """
        options = OPTIONS | {"solve_relaxation": not whole}
        results = self._highs.solve(
            self.model, time_limit=time_limit_s, rel_gap=gap, solver_options=options
        )
        bound = dual_bound(results) * (1 + _SLACK) + _SLACK
        if results.incumbent_objective is None:
            return bound * self.value_unit, None
        value, blocks = results.solution_loader.get_vars(), list(self.model.user.values())
        serves = np.array([[value[each] for each in block.serves.values()] for block in blocks])
        users = np.where(serves.sum(axis=0) > 0.5, serves.argmax(axis=0), UNASSIGNED)
        covered = np.array([value[block.covered] > 0.5 for block in blocks])
        return bound * self.value_unit, Choice(users, covered)

    def add_rows(self, rows: list[Any]) -> None:
        self._highs.add_constraints([self.model.rows.add(row) for row in rows])
