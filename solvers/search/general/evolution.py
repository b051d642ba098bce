"""One restart of the search on real entries: a descent, and then CMA-ES and hops in turns."""

from bilevel.numerical.descent import Descent
from bilevel.numerical.differences import Differences
from bilevel.variables import Floats
from solvers.run import Run
from solvers.search.general.cma import cma_es, default_population
from solvers.search.general.hopping import ROUGH_STEPS, Hopper, rough_descent
from solvers.search.general.nested import Nested

_BROAD = Differences(2e-3, 1e-7, central=True)
"""Far from the optimum, the errors of broken ties would swamp narrower differences."""
_FIRST_STEP, _STEP_AFTER_HOP = 0.3, 0.05
_FIRST_DESCENT = 8
"""The generation of CMA-ES from whose best point a descent starts. Then twice that, and so on."""
_HOP_SHARE = 0.4
"""Of all evaluations."""


class Evolution:
    """The hops go on from one restart to the next."""

    def __init__(self, nested: Nested, run: Run) -> None:
        self._nested, self._run = nested, run
        self._hopper = Hopper(nested.landscape, run.rng)
        self._hop_evaluations = 0

    def __call__(self, start: Floats, doublings: int) -> None:
        landscape, near = self._nested.landscape, start
        if dropped := self._nested.leader_constraint_count:
            free = Descent(_BROAD, ROUGH_STEPS).unhindered(landscape, start, dropped)
            near = rough_descent()(landscape, landscape.at(free.position)).position
        self._descend(near)
        population = default_population(landscape) << doublings
        better = self._evolve(start, _FIRST_STEP, population)
        while better is not None:
            better = self._evolve(better, _STEP_AFTER_HOP, population)

    def _evolve(self, start: Floats, step: float, population: int) -> Floats | None:
        """One run of CMA-ES. A hop that beats the recommendation ends it, and is returned."""
        generations = cma_es(self._nested.landscape, self._run.rng, start, step, population)
        next_descent, latest = _FIRST_DESCENT, start
        for generation, latest in enumerate(generations, 1):
            if generation == next_descent:
                self._descend(latest)
                next_descent *= 2
            if generation >= _FIRST_DESCENT and (better := self._hop()) is not None:
                return better
        self._descend(latest)
        return None

    def _hop(self) -> Floats | None:
        """Until the hops have had their share, or one beats the recommendation."""
        while self._hop_evaluations < _HOP_SHARE * self._run.evaluations:
            before, best = self._run.evaluations, self._nested.best
            end = self._hopper.hop()
            self._hop_evaluations += self._run.evaluations - before
            if end.beats(best, 0.0):
                return end.position
        return None

    def _descend(self, start: Floats) -> None:
        self._hopper.note(self._nested.descend(start))
