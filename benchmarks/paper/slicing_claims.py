"""The claims of Yu et al., judged on the layout that the models trained on."""

import itertools

import pandas as pd

from benchmarks.paper import published
from benchmarks.paper.claims import (
    Claim,
    convergence,
    judge,
    last_part,
    mean_text,
    thirds,
)
from benchmarks.paper.data import Data
from benchmarks.paper.schedules import FOLLOWERS, MADDPG, NBLEA, SEARCH, SLICES, matd3
from benchmarks.reporting.wording import duration, listed, number, percent

VALUES = {"claimed_value": "claimed", "value": "refereed"}

_GOOD_SHARE = 0.9
"""Of the exact follower's objective. The paper calls its followers' results promising."""
_TOLERANCE, _VARIANCE_FACTOR = 0.05, 2.0
"""For Table 2, since the paper's layout is not ours."""


def all_of(data: Data) -> list[Claim]:
    return [*_table_2(data), *_figure_4(data), *_figure_5(data), *_followers(data)]


def _table_2(data: Data) -> list[Claim]:
    wanted = published.REWARD
    refereed, best = (data.by_run(label, "value") for label in (matd3(), SEARCH))
    claimed = data.by_run(matd3(), "claimed_value")
    squares = (claimed - claimed.mean()) ** 2 * len(claimed) / (len(claimed) - 1)
    return [
        Claim(
            "Table 2",
            f"MATD3's claimed value comes within {_TOLERANCE:.0%} of {number(wanted.mean)}",
            f"{mean_text(claimed)}, on a layout where search earns {number(best.mean())}",
            judge([(claimed, (1 - _TOLERANCE) * wanted.mean)]),
        ),
        Claim(
            "Table 2",
            f"its variance over seeds is under twice {number(wanted.variance, 3)}",
            f"{mean_text(squares)}, of claimed values",
            judge([(_VARIANCE_FACTOR * wanted.variance, squares)]),
        ),
        Claim(
            "Section 5.1",
            f"it is accurate, which we read as earning within {_TOLERANCE:.0%} of search",
            f"its refereed value is {mean_text(refereed / best, percent)} of search's",
            judge([(refereed, (1 - _TOLERANCE) * best)]),
        ),
    ]


def _figure_4(data: Data) -> list[Claim]:
    reward = data.curve(matd3(), "reward")
    first, last = reward.iloc[:, 0], last_part(reward)
    losses = {
        agent: last_part(data.curve(matd3(), f"critic loss, {agent}"))
        for agent in published.CRITIC_LOSSES
    }
    return [
        Claim(
            "Fig. 4",
            "MATD3's reward rises in training",
            f"from {mean_text(first)} to {mean_text(last)}",
            judge([(last, first)]),
        ),
        convergence("Fig. 4", "its reward converges", reward),
        Claim(
            "Fig. 4",
            f"both critics' losses end below {published.SETTLED_LOSS:g}",
            "; ".join(f"{agent} {mean_text(loss)}" for agent, loss in losses.items()),
            judge((published.SETTLED_LOSS, loss) for loss in losses.values()),
        ),
    ]


def _figure_5(data: Data) -> list[Claim]:
    other_rates = [matd3(rate) for rate in published.LEARNING_RATES if matd3(rate) != matd3()]
    contests = {
        "1e-4 is MATD3's best learning rate": (matd3(), other_rates),
        "MATD3 beats MADDPG": (matd3(), [MADDPG]),
        "NBLEA beats MATD3": (NBLEA, [matd3()]),
    }
    claims = []
    for text, (winner, losers) in contests.items():
        for key, kind in VALUES.items():
            ahead = data.by_run(winner, key)
            behind = {loser: data.by_run(loser, key) for loser in losers}
            leads = [f"less {loser}: {mean_text(ahead - own)}" for loser, own in behind.items()]
            evidence = f"{winner}: {number(ahead.mean())}; {'; '.join(leads)}"
            verdict = judge((ahead, own) for own in behind.values())
            claims.append(Claim("Fig. 5", f"{text} in {kind} value", evidence, verdict))
    seconds = {label: data.by_run(label, "cpu_seconds") for label in (NBLEA, matd3(), MADDPG)}
    slowest = Claim(
        "Fig. 5",
        "NBLEA is the slowest to solve a cell",
        "; ".join(f"{label} {duration(own.mean())}" for label, own in seconds.items()),
        judge((seconds[NBLEA], seconds[label]) for label in (matd3(), MADDPG)),
    )
    return [*claims, slowest]


def _followers(data: Data) -> list[Claim]:
    """There is one training, so the units are its stretches of episodes, or the test cells."""
    shares = pd.DataFrame(data.follower_shares, columns=list(SLICES))
    claims = []
    for index, name in enumerate(SLICES):
        (*_, reward), losses = (
            thirds(data.curve(FOLLOWERS, f"{kind}, slice {index}").iloc[0])
            for kind in ("reward", "critic loss")
        )
        first = data.curve(FOLLOWERS, f"reward, slice {index}").iloc[0, 0]
        claims += [
            Claim(
                "Fig. 6",
                f"DCTD3's reward rises for {name}",
                f"from {number(first)} at first to {mean_text(reward)} in the last third",
                judge([(reward, first)]),
            ),
            Claim(
                "Fig. 7",
                f"DCTD3's critic loss keeps falling for {name}",
                f"the thirds of training have {listed([number(each.mean()) for each in losses])}",
                judge((before.mean(), after) for before, after in itertools.pairwise(losses)),
            ),
        ]
    good = Claim(
        "Section 5.2",
        f"DCTD3 allocates well, which we read as {_GOOD_SHARE:.0%} of the follower's optimum",
        "; ".join(f"{name} {mean_text(shares[name], percent)}" for name in SLICES),
        judge((shares[name], _GOOD_SHARE) for name in SLICES),
    )
    return [*sorted(claims, key=lambda claim: claim.source), good]
