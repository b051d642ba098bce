"""The chapter of a group whose solvers work against a budget. It suits any bi-level kind."""

import numpy as np

from benchmarks.reporting import findings, plots, style, tables
from benchmarks.reporting.blocks import Block, Chapter
from benchmarks.scores import Group
from benchmarks.store import Store


def chapter(group: Group, name: str, styles: style.Styles, store: Store) -> Chapter:
    quality = tables.quality(group, f"{name}-quality")
    blocks: list[Block] = []
    if any(standing.answered.any() for standing in group.standings):
        blocks.append(plots.quality_against_time(group, f"{name}-time", styles))
    if group.standings:
        blocks += [quality, tables.effort(group, f"{name}-effort")]
    if claiming := [each for each in group.standings if not np.isnan(each.claims).all()]:
        blocks.append(plots.claims_against_verdicts(group, claiming, f"{name}-claims", styles))
    brief = f"{findings.best_at(group, -1)} {findings.learned_against_baselines(group)}"
    return Chapter(brief, findings.findings(group), blocks, quality)
