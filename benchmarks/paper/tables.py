"""The papers' tables, with our figures above theirs."""

import math
from collections.abc import Callable, Sequence

import pandas as pd

from benchmarks.paper import published
from benchmarks.paper.claims import Claim, last_part
from benchmarks.paper.data import Data
from benchmarks.paper.schedules import OUR_RULES, PAPERS_RULES, Schedule, matd3, ppo
from benchmarks.paper.slicing_claims import VALUES
from benchmarks.reporting.blocks import Column, Row, Table, column
from benchmarks.reporting.chapters.admission import paper as table_iii
from benchmarks.reporting.wording import duration, number, signed_percent
from benchmarks.statistics import inference

_ACCEPTANCES = ("accepted", "static", "elastic", "scale")


def claims(name: str, authors: str, judged: Sequence[Claim]) -> Table:
    columns = [
        column("where", "source"),
        Column("claim", lambda row: row["text"], numeric=False, below=lambda row: row["evidence"]),
        column("verdict", "verdict"),
    ]
    caption = f"The claims of {authors}, each above our figures with their 95% intervals."
    return Table(name, caption, columns, [claim._asdict() for claim in judged])


def yu_table_2(data: Data) -> Table:
    def row(figure: str, runs: pd.Series, best: float, theirs: published.Summary | None) -> Row:
        ours = {"figure": figure, "best": best, "mean": runs.mean(), "variance": runs.var()}
        return ours | {f"paper_{key}": getattr(theirs, key, math.nan) for key in fields}

    fields, reward = published.Summary._fields, last_part(data.curve(matd3(), "reward"))
    rows = [row("reward at the end of training", reward, reward.max(), published.REWARD)]
    for key, kind in VALUES.items():
        values = data.by_run(matd3(), key)
        theirs = published.REWARD if key == "claimed_value" else None
        rows.append(row(f"{kind} value on test cells", values, values.max(), theirs))
    for agent, theirs in published.CRITIC_LOSSES.items():
        losses = last_part(data.curve(matd3(), f"critic loss, {agent}"))
        rows.append(row(f"critic loss, {agent}", losses, losses.min(), theirs))
    return Table(
        "yu-table-2",
        f"Table 2 of {published.YU}: MATD3 at a learning rate of 1e-4, over {len(reward)} seeds.",
        [column("figure", "figure"), *(_beside_paper(key, key) for key in fields)],
        rows,
        "Rewards and losses are means over the last tenth of training. The test cells are played "
        "by the weights that validated best. The paper has no refereed value.",
    )


def methods(data: Data, schedule: Schedule, problem: str, name: str, caption: str) -> Table:
    rows = []
    for label in (each.label for each in schedule.series() if each.problem == problem):
        row: Row = {"solver": label}
        for key in VALUES:
            row |= _with_interval(key, data.by_run(label, key, problem))
        training = pd.Series([each.cpu_seconds for each in data.models(label)], dtype=float)
        solving = data.by_run(label, "cpu_seconds", problem)
        rows.append(row | {"cpu_seconds": solving.mean(), "training_seconds": training.mean()})
    columns = [
        column("solver", "solver"),
        *(_above_interval(f"{kind} value", key) for key, kind in VALUES.items()),
        column("CPU for a cell", "cpu_seconds", duration),
        column("CPU in training", "training_seconds", duration),
    ]
    note = (
        "Means over runs, with 95% intervals. search and fixed are ours: the best solver here, and "
        "one split for every cell. A leader's training includes that of the shared followers."
    )
    return Table(name, caption, columns, rows, note)


def wu_table_3(data: Data) -> Table:
    rows = []
    for scenario, gamma in published.BEST_GAMMA.items():
        for solver in ("ppo-paper", *PAPERS_RULES, *OUR_RULES):
            label = ppo(gamma) if solver == "ppo-paper" else solver
            theirs = table_iii.published(scenario).get(solver, {})
            paper = {f"paper_{k}": theirs.get(k, math.nan) for k in (*table_iii.KEYS, "margin")}
            rows.append(_policy_row(data, scenario, label) | paper)
    columns = [
        column("scenario", "scenario"),
        column("policy", "policy"),
        _beside_paper("revenue", "value", lambda value: number(value, 4)),
        _beside_paper("over fifo", "margin", signed_percent),
        *map(_beside_paper, _ACCEPTANCES, table_iii.KEYS[1:], [_ratio] * len(_ACCEPTANCES)),
    ]
    caption = f"Table III of {published.WU}: revenue, and the share of requests that are accepted."
    note = f"{table_iii.NOTE} peak and mdp are ours."
    return Table("wu-table-3", caption, columns, rows, note, sections="scenario")


def gammas(data: Data, schedule: Schedule) -> Table:
    rows = [
        _policy_row(data, scenario, ppo(gamma))
        for scenario in published.BEST_GAMMA
        for gamma in schedule.gammas
    ]
    columns = [
        column("scenario", "scenario"),
        column("policy", "policy"),
        _above_interval("revenue", "value"),
        _above_interval("over fifo", "margin", signed_percent),
        _above_interval("scale requests granted", "acceptance_scale", _ratio),
    ]
    caption = "The paper's PPO at each γ: means over runs, with 95% intervals."
    return Table("wu-gammas", caption, columns, rows, sections="scenario")


def _policy_row(data: Data, scenario: str, label: str) -> Row:
    row: Row = {"scenario": scenario, "policy": label}
    for key in table_iii.KEYS:
        row |= _with_interval(key, data.by_run(label, key, scenario))
    revenue, fifo = (data.by_run(each, "value", scenario) for each in (label, PAPERS_RULES[0]))
    return row | _with_interval("margin", revenue / fifo - 1)


def _with_interval(key: str, runs: pd.Series) -> Row:
    mean, low, high, _ = inference.estimate(runs)
    return {key: mean, f"{key}_low": low, f"{key}_high": high}


def _ratio(share: float) -> str:
    return number(share, 3)


def _above_interval(title: str, key: str, show: Callable[[float], str] = number) -> Column:
    def below(row: Row) -> str:
        low, high = row[f"{key}_low"], row[f"{key}_high"]
        return "" if math.isnan(low) else f"{show(low)} to {show(high)}"

    return Column(title, lambda row: show(row[key]), below=below)


def _beside_paper(title: str, key: str, show: Callable[[float], str] = number) -> Column:
    def below(row: Row) -> str:
        return "" if math.isnan(theirs := row[f"paper_{key}"]) else f"paper {show(theirs)}"

    return Column(title, lambda row: show(row[key]), below=below)
