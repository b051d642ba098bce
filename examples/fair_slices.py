"""The paper's cell, where each slice shares its rate in proportional fairness."""

import numpy as np

from bilevel import Objective
from bilevel.slicing import SlicingProblem


class FairSlices(SlicingProblem):
    def vary_follower(self, level):
        def fairness(x, y):
            rate_mbps, _ = self.user_totals(x, y)
            return self.per_slice(np.log1p(rate_mbps))

        return level.replace(objective=Objective("Σ over its users of ln(1 + R_u)", fairness))


problem = FairSlices.of("paper")
