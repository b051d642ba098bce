"""The chapter of a group whose solvers work against a budget. It suits any bi-level kind."""

import numpy as np

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Chapter
from benchmarks.reporting.parts import findings, paired, plots, profiles, ranks, tables
from benchmarks.results.store import Store
from benchmarks.statistics.scores import Group


def chapter(group: Group, name: str, styles: style.Styles, store: Store) -> Chapter:
    quality = tables.quality(group, f"{name}-quality")
    blocks: list[Block] = []
    if styles and any(standing.answered.any() for standing in group.standings):
        blocks.append(plots.quality_against_time(group, f"{name}-time", styles))
        blocks += plots.closing_the_gap(group, f"{name}-bounds", styles)
    if group.standings:
        blocks += [
            quality,
            *paired.tables(group, f"{name}-paired"),
            *ranks.diagrams(group, f"{name}-ranks", styles),
            *profiles.blocks(group, name, styles),
            tables.effort(group, f"{name}-effort"),
        ]
    claiming = [each for each in group.standings if not np.isnan(each.claims).all()]
    if styles and claiming:
        blocks.append(plots.claims_against_verdicts(group, claiming, f"{name}-claims", styles))
    brief = f"{findings.winner(group)} {findings.distance(group)}"
    return Chapter([group], brief, findings.findings(group), blocks, quality)
