"""What the two papers report. Table III of Wu et al. is with the admission report."""

from typing import NamedTuple

YU, WU = "Yu et al.", "Wu et al."

RUNS, LEADER_EPISODES, FOLLOWER_EPISODES = 10, 2500, 10_000
LEARNING_RATES, LEARNING_RATE = (1e-3, 1e-4, 1e-5), 1e-4


class Summary(NamedTuple):
    best: float
    mean: float
    variance: float


REWARD = Summary(49.5, 47.97143, 3.23238)
CRITIC_LOSSES = {
    "sub-channels": Summary(0.001, 0.71429, 0.0981),
    "power": Summary(0.001, 0.52357, 0.0487),
}
"""With REWARD, Table 2."""
SETTLED_LOSS = 0.1
"""Both critics of Fig. 4 end below it."""
REWARDED_BY, LOSS_SETTLED_BY = (50, 1000, 1000), (2000, 2000, 3000)
"""The episodes for each slice in Figs. 6 and 7."""

PPO_ITERATIONS, TEST_TRACES = 200, 10
DECISION_S = 3e-3
BEST_GAMMA = {"scenario-1": 0.9, "scenario-2": 0.5}
"""For the second, the paper says 0.4 or 0.5."""
GAMMA_FOR_SCALE_REQUESTS = 1.0
"""It grants the most of them in Fig. 7."""
