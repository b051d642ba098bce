"""What the report adds for slicing: solvers' own followers, the paper's claim, an allocation."""

import math

import numpy as np

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Chapter, Paragraph, Row, Table, column
from benchmarks.reporting.chapters import allocation, anytime
from benchmarks.reporting.wording import named, number, percent, short, whole
from benchmarks.results.store import Store
from benchmarks.statistics.scores import Group, Standing
from bilevel import catalog
from bilevel.slicing import SlicingProblem

_PAPER_MATD3_REWARD = 47.97
"""The mean over 10 seeds in Table 2 of Yu et al. (2023)."""
_MOST_SLICES_SHOWN = 8


def chapter(group: Group, name: str, styles: style.Styles, store: Store) -> Chapter:
    made = anytime.chapter(group, name, styles, store)
    if text := paper_claim(group):
        made.findings.append(Paragraph(text, "The paper's MATD3."))
    if responding := [s for s in group.standings if any(r.own_follower_values for r in s.records)]:
        made.blocks.append(_followers(responding, _slice_names(group, store), f"{name}-followers"))
    if styles:
        made.blocks.extend(allocation.figures(group, f"{name}-allocation", store))
    return made


def paper_claim(group: Group) -> str:
    """Only on the paper's own preset, and for our own `matd3`."""
    built_in = {each.label: each for each in group.standings if each.entrant.built_in}
    sentences = [
        f"Here {named(label)} claims {number(each.mean(each.claims))} and earns "
        f"{number(each.final.mean())}."
        for label, each in built_in.items()
        if each.entrant.built_in_name == "matd3" and not np.isnan(each.claims).all()
    ]
    if group.name != "paper" or not sentences:
        return ""
    if "fixed" in built_in:
        value = number(built_in["fixed"].final.mean())
        sentences.append(f"{named('fixed')}, one split for every instance, earns {value}.")
    opening = (
        f"Yu et al. report a mean of {_PAPER_MATD3_REWARD}, which is a claimed value, apparently "
        "on one user layout."
    )
    return " ".join([opening, *sentences])


def _slice_names(group: Group, store: Store) -> list[str]:
    problem = store.problem(group.instances[0])
    assert isinstance(problem, SlicingProblem)
    alike = group.name in catalog.PRESETS or len(group.instances) == 1
    return [
        f"Slice {index}" + f" ({short(each.name, 16)})" * alike
        for index, each in enumerate(problem.file.slices)
    ]


def _followers(responding: list[Standing], slice_names: list[str], name: str) -> Table:
    columns = [
        column("Solver", "solver"),
        column("Follower used", "follower_use"),
        *(
            column(title, f"slice_{index}", percent)
            for index, title in enumerate(slice_names[:_MOST_SLICES_SHOWN])
        ),
        column("All slices", "all", percent),
        column("Invalid responses", "invalid", whole),
    ]
    caption = (
        "How good each solver's own followers are: their objective as a share of the exact "
        "followers', under the same leader decisions and summed over trials. A response that "
        "breaks a constraint counts as 0. A dash means that even the exact follower got nothing."
    )
    if any(each.entrant.built_in_name in ("matd3", "maddpg") for each in responding):
        caption += " The followers of matd3 and maddpg are DCTD3."
    return Table(name, caption, columns, [_followers_row(each) for each in responding])


def _followers_row(standing: Standing) -> Row:
    records = [record for record in standing.records if record.own_follower_values]
    own = np.array([record.own_follower_values for record in records], float)
    reached = np.nansum(own, axis=0)
    exact = np.sum([record.verdict.follower_values or [] for record in records], axis=0)
    return {
        "solver": standing.label,
        "follower_use": records[0].follower_use,
        **{f"slice_{index}": _share(reached[index], best) for index, best in enumerate(exact)},
        "all": _share(reached.sum(), exact.sum()),
        "invalid": int(np.isnan(own).sum()),
    }


def _share(part: float, total: float) -> float:
    return float(part / total) if total > 0 else math.nan
