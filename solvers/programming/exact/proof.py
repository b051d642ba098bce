"""Lowering the bound step by step, while `search` raises the best value from what it turns up."""

import contextlib
import functools

import numpy as np

from bilevel.slicing import SlicingProblem, presets
from solvers.journal import Journal
from solvers.programming import highs
from solvers.programming.exact.boxes import MOST_BOXES, OutOfReachError
from solvers.programming.exact.frontier import Frontier
from solvers.programming.exact.master import solve_master, undominated
from solvers.programming.limits import Limits
from solvers.run import Run
from solvers.search.slicing.rounds import Rounds

_MARGIN = 1e-8
"""Added to every bound, for rounding and the referee's tolerance on power. Relative."""
_MOST_COLUMNS = 2000
_MOST_POWER_STEPS = 4096
_REACH = 0.3
"""A step aims to close this share of the gap."""
_FINE, _GRANTED = 0.04, 0.2
"""Splitting stops paying once each box, or all together, overstate by such a share of the gap."""
_STEPS_A_SEARCH_EFFORT = 15
_LEAST_EFFORT = 60
_HIGHS_SHARE = 0.7


class Proof:
    """Raises OutOfReachError for a problem that boxes cannot describe."""

    def __init__(self, problem: SlicingProblem, run: Run, rounds: Rounds) -> None:
        self._problem, self._run, self._rounds = problem, run, rounds
        self._bound = Limits(problem).bound()
        self._start()
        self.steps = self._steps_searched = 0

    def _start(self) -> None:
        market, self._priced_for = self._rounds.market, self._rounds.annealer.best.users[0]
        market.reprice(self._priced_for)
        self._frontier = Frontier(self._problem, self._run, market.prices, self._rounds.value)
        self._tolerance, self._must_fix = np.inf, False

    @property
    def bound(self) -> float:
        return self._bound * (1 + _MARGIN)

    @property
    def gap(self) -> float:
        return self._bound - self._rounds.value

    def advance(self) -> bool:
        """Work for a while. False if there may be no more work for it."""
        frontier, gap = self._frontier, self.gap
        if len(frontier.boxes) > MOST_BOXES:
            self._rounds.play()
            frontier.refine(np.inf, 0.0, False, 0)  # Drops what a better value has ruled out.
            self._weigh()
            return False
        self._tolerance = min(self._tolerance, self.gap / 2)
        quota, target = 300 + len(frontier.boxes) // 3, self._bound - _REACH * gap
        steps = frontier.refine(target, self._tolerance, self._must_fix, quota)
        self.steps += steps
        if not self._run.remaining:
            return False
        is_stuck = steps < quota / 8
        if self.steps > 1.3 * self._steps_searched + 1000:
            self._search((self.steps - self._steps_searched) / _STEPS_A_SEARCH_EFFORT)
        self._weigh()
        if self._must_fix:
            self._choose_among_fixed(target, steps < quota)
        elif self.gap > 0.95 * gap:
            is_fine = self._tolerance < _FINE * self.gap
            if (is_stuck and is_fine) or self._is_nearly_granted():
                self._change_tack()
            elif not is_fine:
                self._tolerance /= 1.4 if is_stuck else 1.1
        return self.gap > 0 and not (self._must_fix and steps == 0)

    def _is_nearly_granted(self) -> bool:
        return self._bound - self._frontier.granted_value() < _GRANTED * self.gap

    def _weigh(self) -> None:
        frontier, value = self._frontier, self._rounds.value
        # Rounding budgets down can let two cliffs fit, so the steps grow finer with the work done.
        power_steps = max(4 * self._bound / max(self.gap, 1e-300), self.steps / 20)
        frontier.weigh(value, int(np.clip(power_steps, 32, _MOST_POWER_STEPS)))
        self._prove(frontier.potentials.max(initial=value))

    def _prove(self, bound: float) -> None:
        self._bound = min(self._bound, max(bound, self._rounds.value))

    def _search(self, effort: float) -> None:
        self._steps_searched = self.steps
        self._rounds.pool.add(*self._frontier.take_granted())
        self._rounds.play(effort)

    def _change_tack(self) -> None:
        """Boxes are tight. So a better decision exists, or the prices are off, or boxes clash."""
        gap = self.gap
        self._search(_LEAST_EFFORT + self.steps / _STEPS_A_SEARCH_EFFORT / 4)
        if self.gap < gap / 1.5:
            return
        if sorted(self._priced_for) != sorted(self._rounds.annealer.best.users[0]):
            with contextlib.suppress(OutOfReachError):
                self._start()
                return
        self._must_fix, self._tolerance = True, max(self._tolerance, self.gap / 8)

    def _choose_among_fixed(self, target: float, is_tight: bool) -> None:
        """A decision has a box at or below the target, or it is one of the master's choices."""
        frontier, run = self._frontier, self._run
        above = frontier.potentials > target
        if not above.any() or not frontier.boxes["is_fixed"][above].all():
            return
        columns = frontier.columns(np.flatnonzero(above))
        kept = undominated(columns)
        potentials = frontier.potentials[above][kept]
        order = np.argsort(-potentials)
        left_out = potentials[order[_MOST_COLUMNS:]].max(initial=target)
        columns = columns.at(kept[order[:_MOST_COLUMNS]])
        if not run.remaining:
            return
        bound, chosen = solve_master(columns, frontier.total_power_w, _HIGHS_SHARE * run.remaining)
        self._prove(max(bound, left_out))
        if len(chosen):
            self._rounds.adopt(columns.at(chosen))
        if is_tight and bound > target:
            self._tolerance /= 2
        if is_tight and max(bound, left_out) > target:
            self._search(_LEAST_EFFORT)


@functools.cache
def warm_up() -> None:
    """Compile the kernels, and start HiGHS."""
    problem, budget_s = presets.paper(purpose="train"), 3600.0
    run = Run(problem, Journal(budget_s, problem.packed_size_bytes), 0)
    rounds = Rounds(problem, run)
    rounds.play()
    Proof(problem, run, rounds).advance()
    highs.allow_one_thread()
    solve_master(
        rounds.annealer.samples(rounds.annealer.best), problem.cell.total_power_w, budget_s
    )
