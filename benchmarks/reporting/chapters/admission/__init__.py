"""The chapter of an admission scenario. Policies have no budget and no follower."""

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Chapter
from benchmarks.reporting.chapters.admission import findings, paper, plots, tables
from benchmarks.reporting.parts import paired, ranks
from benchmarks.results.store import Store
from benchmarks.statistics.scores import Group
from bilevel.admission import AdmissionProblem


def chapter(group: Group, name: str, styles: style.Styles, store: Store) -> Chapter:
    problem = store.problem(group.instances[0])
    assert isinstance(problem, AdmissionProblem)
    earned = tables.revenue(group, paper.figures(problem), f"{name}-revenue")
    spent = tables.costs(group, f"{name}-costs")
    blocks: list[Block] = []
    if group.standings:
        blocks += [earned, *paired.tables(group, f"{name}-paired")]
        blocks += [*ranks.diagrams(group, f"{name}-ranks", styles), spent]
    if styles and any(standing.answered.any() for standing in group.standings):
        blocks.append(plots.revenue(group, f"{name}-revenue", styles))
        blocks += plots.occupancy(group, problem, f"{name}-occupancy", store)
    brief, found = findings.brief(group), findings.findings(group, problem)
    return Chapter([group], brief, found, blocks, tables.summary(group, earned, spent))
