"""The paper's cell, where the operator also pays for every watt that the slices spend."""

from bilevel import Objective
from bilevel.slicing import SlicingProblem

COST_PER_W = 2.0


class EnergyCost(SlicingProblem):
    def vary_leader(self, level):
        def profit(x, y):
            _, power_w = self.user_totals(x, y)
            return level.objective.function(x, y) - COST_PER_W * power_w.sum(axis=1)

        formula = f"{level.objective.formula} − {COST_PER_W} · Σ_u P_u"
        return level.replace(objective=Objective(formula, profit))


problem = EnergyCost.of("paper")
