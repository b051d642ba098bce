"""The claims of Wu et al. Their PPO is `ppo-paper` at the γ that they give for each scenario."""

import pandas as pd

from benchmarks.paper import published
from benchmarks.paper.claims import Claim, convergence, judge, mean_text
from benchmarks.paper.data import Data
from benchmarks.paper.schedules import PAPERS_RULES, Schedule, ppo
from benchmarks.reporting.wording import duration, listed, number, percent, signed_percent
from rl.training import VALIDATION

SWEPT_IN_FIGURE_7 = "scenario-2"


def all_of(data: Data, schedule: Schedule) -> list[Claim]:
    claims = []
    for scenario in published.BEST_GAMMA:
        claims += _in_scenario(data, schedule, scenario)
    most, gammas = published.GAMMA_FOR_SCALE_REQUESTS, schedule.gammas
    granted = {g: data.by_run(ppo(g), "acceptance_scale", SWEPT_IN_FIGURE_7) for g in gammas}
    seconds = {
        scenario: data.by_run(ppo(gamma), "seconds_per_decision", scenario)
        for scenario, gamma in published.BEST_GAMMA.items()
    }
    return [
        *claims,
        Claim(
            "Fig. 7",
            f"γ = {most:g} grants the most scale requests in {SWEPT_IN_FIGURE_7}",
            "; ".join(f"{percent(own.mean())} at {gamma:g}" for gamma, own in granted.items()),
            judge(_ahead_of_the_rest(granted, most)),
        ),
        Claim(
            "Section I",
            f"a decision takes no more than {duration(published.DECISION_S)}",
            "; ".join(f"{duration(own.mean())} in {name}" for name, own in seconds.items()),
            judge((published.DECISION_S, own) for own in seconds.values()),
        ),
    ]


def _in_scenario(data: Data, schedule: Schedule, scenario: str) -> list[Claim]:
    gamma, (fifo, *random_rules) = published.BEST_GAMMA[scenario], PAPERS_RULES

    def of(label: str, key: str = "value") -> pd.Series:
        return data.by_run(label, key, scenario)

    def earns_more(rules: list[str], name: str) -> Claim:
        gains = {rule: of(ppo(gamma)) / of(rule) - 1 for rule in rules}
        leads = [f"{mean_text(own, signed_percent)} over {rule}" for rule, own in gains.items()]
        return Claim(
            "Table III",
            f"PPO earns more than {name} in {scenario}",
            f"it gains {listed(leads)}",
            judge((of(ppo(gamma)), of(rule)) for rule in rules),
        )

    accepted, by_fifo = of(ppo(gamma), "acceptance"), of(fifo, "acceptance")
    validated = data.curve(ppo(gamma), VALIDATION, scenario)
    revenues = {each: of(ppo(each)) for each in schedule.gammas}
    return [
        earns_more([fifo], "FIFO"),
        earns_more(random_rules, "the random rules"),
        Claim(
            "Table III",
            f"it accepts more requests than FIFO in {scenario}",
            f"{mean_text(accepted, percent)} against {percent(by_fifo.mean())}",
            judge([(accepted, by_fifo)]),
        ),
        convergence("Fig. 6", f"its validation revenue converges in {scenario}", validated),
        Claim(
            "Section V",
            f"γ = {gamma:g} earns most in {scenario}",
            "; ".join(f"{number(own.mean())} at {each:g}" for each, own in revenues.items()),
            judge(_ahead_of_the_rest(revenues, gamma)),
        ),
    ]


def _ahead_of_the_rest(
    samples: dict[float, pd.Series], gamma: float
) -> list[tuple[pd.Series, pd.Series]]:
    return [(samples[gamma], own) for other, own in samples.items() if other != gamma]
