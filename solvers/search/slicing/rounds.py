"""The search's rounds: probe the slices, join samples into plans, and race annealing chains."""

import numpy as np

from bilevel.slicing import SlicingProblem
from solvers.rules.fixed import Fixed
from solvers.rules.slicing import Demand, Equal, MaxRate
from solvers.run import Run
from solvers.search.slicing.annealing import Annealer, joined
from solvers.search.slicing.market import Market
from solvers.search.slicing.moves import Chains
from solvers.search.slicing.probes import Prober
from solvers.search.slicing.samples import Pool, Samples

_RULES = Fixed(), MaxRate(), Demand(), Equal()
"""Its starts, the likeliest to be good first."""
MOST_SLICES = 200
"""Past this, the dynamic program takes longer than most budgets."""
_FIRST_EFFORT, _EFFORT_GROWTH, _MOST_EFFORT = 15.0, 1.45, 2000.0
"""A unit of effort is about seven calls of each slice's follower."""
_PROBES = 5.0
_ENTRIES_A_WAVE = 2_000_000
"""Probes × users × sub-channels, which bounds memory and the time between looks at the clock."""
_HEAT, _LUCK, _WIDTH = 0.015, 0.1, 0.45
"""In units of a sub-channel's mean worth: the first temperature, and how far below the best a plan
may be to get a chain, and a sample to get neighbours."""
_POLISHING_MOVES = 150


class Rounds:
    """Better decisions are reported at once. Without sub-channels to give, there is no round."""

    def __init__(self, problem: SlicingProblem, run: Run) -> None:
        usable = [rule for rule in _RULES if not rule.declines(problem)]
        problem.repair_leader(first := usable[0].decide(problem, run.rng)[np.newaxis])
        run.report(problem.solution(first[0]))
        problem.repair_leader(others := np.array([r.decide(problem, run.rng) for r in usable[1:]]))
        self.market = Market(problem, run)
        self.annealer = Annealer(self.market, first[0])
        self.pool = Pool(self.market)
        self._prober = Prober(self.market)
        self._rules = others
        self._effort = _FIRST_EFFORT / np.clip(self.market.income.size / 2000, 1, 5)

    @property
    def value(self) -> float:
        """Of the best decision."""
        return self.annealer.value

    @property
    def _worth(self) -> float:
        return max(self.value, 1e-100) / self.market.usable

    def play(self, effort: float | None = None) -> None:
        """One round. Unless told, each works harder than the last, up to a limit."""
        market, annealer = self.market, self.annealer
        if effort is None:
            effort, self._effort = self._effort, min(self._effort * _EFFORT_GROWTH, _MOST_EFFORT)
        starts = []
        if len(self._rules):
            rules, self._rules = self._rules, self._rules[:0]
            self.pool.add(annealer.samples(annealer.rematched(annealer.assess(rules))))
        market.reprice(annealer.best.users[0])
        self._explore(int(_PROBES * effort * market.problem.slice_count), min(2 + effort // 60, 8))
        for plan in self.pool.plans(max(int(0.4 * effort**0.5), 1), _LUCK * self._worth):
            starts.append(self._start(plan, tries=min(1 + int(effort / 10), 8)))
        chains = annealer.rematched(joined(annealer.best, *starts))
        self._race(chains, int(effort * market.problem.slice_count / 3), _HEAT * self._worth)

    def adopt(self, plan: Samples) -> None:
        """Try a plan whose slices share no sub-channel, and polish it."""
        chain = self._start(plan, tries=1)
        self._race(joined(chain, chain), _POLISHING_MOVES, _HEAT * self._worth / 10)

    def _explore(self, probes: int, waves: float) -> None:
        size = max(min(int(probes / waves), _ENTRIES_A_WAVE // self.market.income.size), 1)
        for _ in range(probes // size):
            if self.market.run.remaining:
                self.pool.add(self._prober.probe(size, self.pool, _WIDTH * self._worth))

    def _start(self, plan: Samples, tries: int) -> Chains:
        row = self._prober.realise(plan, tries, self.annealer.fine_per_w)
        return self.annealer.assess(row[np.newaxis])

    def _race(self, chains: Chains, moves_a_stage: int, heat: float) -> None:
        """Anneal all chains, then the better half for longer, and so on. Then polish the best."""
        annealer = self.annealer
        while self.market.run.remaining:
            count = len(chains.rows)
            annealer.anneal(chains, max(moves_a_stage // max(count, 2), 1), heat)
            self.pool.add(annealer.samples(chains))
            if count <= 2:
                annealer.assess_repaired(chains)
                annealer.anneal(joined(annealer.best, annealer.best), moves_a_stage // 6, heat / 30)
                return
            chains = annealer.better_half(chains)
