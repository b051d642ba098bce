"""The section on learned solvers. It rests on what they state and on their models' records."""

from benchmarks.reporting.blocks import Block, Heading
from benchmarks.reporting.sections.learned import costs, curves, transfer
from benchmarks.reporting.sections.learned.uses import uses
from benchmarks.results.store import Store
from benchmarks.statistics.scores import Group


def sections(groups: list[Group], store: Store) -> list[Block]:
    learned = [standing for group in groups for standing in group.standings if standing.learned]
    if not learned:
        return []
    used = uses(learned, store.models())
    return [
        Heading("Learned solvers"),
        costs.break_even(learned),
        *transfer.tables(groups),
        *costs.models(used),
        *curves.figures(used),
    ]
