"""`hindsight`: a bound on any policy's revenue, from the LP over the whole trace.

Descent and HiGHS only propose prices. Every bound reported is worked out from them by `bound`.
"""

import functools
import math

import numpy as np

from bilevel.admission import AdmissionProblem, presets
from bilevel.variables import Floats
from solvers.admission.hindsight.descent import Descent
from solvers.admission.hindsight.packing import Packing, bound, income_bound, load, pack
from solvers.admission.hindsight.polish import Polish
from solvers.base import Solver
from solvers.programming.highs import allow_one_thread
from solvers.run import Run

_GAP = 1e-7
"""It stops once the bound is proved to be this close to the LP's optimum, relative."""
_MOST_STEPS_A_ROUND, _MOST_VISITS_A_ROUND = 40, 4_000_000
"""A visit is one request in one step."""
_FIRST_POLISH_STEPS = 3000
_BOX_OVER_MEAN_PRICE = 0.05
_VISITS_PER_LINE = 6000
"""The descent that takes as long as a line in Pyomo. So the estimate follows the machine's pace."""


class Hindsight(Solver):
    """A step of descent counts as one of `max_evaluations`."""

    name = "hindsight"
    family = "mathematical programming"
    accepts = (AdmissionProblem,)
    follower_use = "none"
    bound_only = True

    def prepare(self) -> None:
        _warm_up()

    def solve(self, problem: AdmissionProblem, run: Run) -> None:
        run.details["knew"] = ["the whole trace"]
        run.bound(income_bound(problem.scenario, problem.trace))
        packing = pack(problem.scenario, problem.trace)
        bracket = _Bracket(packing, run)
        bracket.offer(np.ones(len(packing.value)), np.zeros(packing.peak_count))
        if packing.peak_count and not bracket.closed:
            _close(bracket, packing, run, self.options.max_evaluations or math.inf)
        run.details["relaxation_solved"] = bracket.closed or not packing.peak_count


class _Bracket:
    """The LP's optimum lies between the value of a feasible point and a bound."""

    def __init__(self, packing: Packing, run: Run) -> None:
        self._packing, self._run = packing, run
        self._feasible, self._bound = 0.0, math.inf

    @property
    def closed(self) -> bool:
        return self._bound - self._packing.rounding <= self._feasible * (1 + _GAP)

    def offer(self, accepted: Floats, prices: Floats) -> None:
        self._bound = min(self._bound, bound(self._packing, prices))
        self._run.bound(self._bound)
        overload = load(self._packing, accepted).max(initial=1)
        self._feasible = max(self._feasible, float(self._packing.value @ accepted / overload))


def _close(bracket: _Bracket, packing: Packing, run: Run, most_steps: float) -> None:
    """Descend, and each time that the steps have tripled, polish if there is time."""
    descent, size = Descent(packing), len(packing.value)
    steps = int(np.clip(_MOST_VISITS_A_ROUND // size, 1, _MOST_STEPS_A_ROUND))
    polish_steps, round_s, descent_s = _FIRST_POLISH_STEPS, 0.0, 0.0
    while not bracket.closed and descent.steps < most_steps and run.remaining > 2 * round_s:
        start_s = run.elapsed
        descent.advance(int(min(steps, most_steps - descent.steps)))
        bracket.offer(descent.accepted, descent.prices)
        round_s = run.elapsed - start_s
        descent_s += round_s
        if descent.steps >= polish_steps and not bracket.closed:
            polish_steps *= 3
            polish = Polish(packing, descent.prices, _BOX_OVER_MEAN_PRICE * descent.mean_price)
            building_s = polish.lines * _VISITS_PER_LINE * descent_s / (descent.steps * size)
            solving_s = (run.remaining - building_s) / 2
            if solving_s > building_s / 3 and (answer := polish.solve(solving_s)):
                bracket.offer(*answer)


@functools.cache
def _warm_up() -> None:
    allow_one_thread()
    problem = presets.paper("scenario-1").drawn(0, purpose="train", deployments=5)
    packing = pack(problem.scenario, problem.trace)
    descent = Descent(packing)
    descent.advance(_MOST_STEPS_A_ROUND)
    Polish(packing, descent.prices, descent.mean_price).solve(math.inf)
