"""The report's contents, in reading order."""

import re
from collections import Counter

import numpy as np

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Chapter, Contents, Heading, Listing, Paragraph
from benchmarks.reporting.chapters import admission, anytime, linear, slicing, smd
from benchmarks.reporting.parts import health, tables
from benchmarks.reporting.sections import learned, method, sizes, sweeps
from benchmarks.reporting.wording import budgets, counted
from benchmarks.results.manifest import Manifest
from benchmarks.results.store import Store
from benchmarks.statistics.scores import Group

GROUP_CHAPTERS = {"slicing": slicing.chapter, "admission": admission.chapter}
"""Functions of (group, file name prefix, styles, store). Other kinds get `anytime.chapter`.

Without styles they draw no figures.
"""
SUITE_CHAPTERS = {"smd": smd.chapter, "linear": linear.chapter}
"""For kinds whose problems are not averaged together: functions of (groups, prefix, styles)."""

TITLE = "A refereed comparison of solvers"

_LONGEST_NAME = 60
_MOST_CHAPTERS_DRAWN = 5
"""In each suite. A sweep can have hundreds, and its own section draws them together."""
_NOT_DRAWN = Paragraph(
    f"At most {_MOST_CHAPTERS_DRAWN} groups of a suite have figures. To see this one's, repeat the "
    "command with the same --out and fewer problems or values: no trial runs again."
)


def subtitle(manifest: Manifest) -> str:
    plan = manifest.plan
    facts = [
        counted(len(plan.entrants), "solver"),
        counted(len({each.key for each in plan.instances}), "instance"),
        counted(len(plan.seeds), "seed"),
        budgets(plan),
        manifest.started[:10],
    ]
    return " · ".join(facts)


def chapters(groups: list[Group], store: Store) -> list[Chapter]:
    made, styles = [], style.solver_styles(groups)
    uses: Counter[str] = Counter()

    def file_name(text: str) -> str:
        name = re.sub(r"[^a-z0-9_-]+", "_", text.lower())[:_LONGEST_NAME]
        uses[name] += 1
        return name + f".{uses[name]}" * (uses[name] > 1)

    def add(chapter: Chapter, name: str) -> None:
        if (failures := tables.failures(chapter.groups, f"{name}-failures")).rows:
            chapter.blocks.append(failures)
        made.append(chapter)

    for suite in dict.fromkeys(group.suite for group in groups):
        own = [group for group in groups if group.suite == suite]
        if suite in SUITE_CHAPTERS:
            add(SUITE_CHAPTERS[suite](own, name := file_name(suite), styles), name)
            continue
        drawn = np.linspace(0, len(own) - 1, _MOST_CHAPTERS_DRAWN).round()
        for place, group in enumerate(own):
            name, looks = file_name(f"{suite}-{group.name}"), styles if place in drawn else {}
            chapter = GROUP_CHAPTERS.get(suite, anytime.chapter)(group, name, looks, store)
            chapter.blocks.extend([] if looks else [_NOT_DRAWN])
            add(chapter, name)
    return made


def compose(manifest: Manifest, chapters: list[Chapter], store: Store) -> list[Block]:
    """A suite of several chapters has their briefs at the top, and their findings further down."""
    groups = [group for chapter in chapters for group in chapter.groups]
    chapters_in = Counter(chapter.groups[0].suite for chapter in chapters)
    top: list[Block] = [Heading("Findings"), *_unfinished(manifest, groups)]
    body: list[Block] = []
    for chapter in chapters:
        top.append(Heading(chapter.title, 3))
        body.append(Heading(chapter.title))
        if chapters_in[chapter.groups[0].suite] > 1:
            top.append(Paragraph(chapter.brief))
            body += chapter.findings
        else:
            top += chapter.findings
        body += chapter.blocks
    return [
        *top,
        Heading("The run", 3),
        *health.health(groups),
        Contents(),
        Heading("Set-up"),
        *method.set_up(manifest, groups),
        *sweeps.sections(manifest.plan.sweeps, groups),
        *([] if manifest.plan.sweeps else sizes.section(groups)),
        *body,
        *learned.sections(groups, store),
        Heading("Formal model"),
        *(Listing(store.formal_model(g.instances[0]), f"{g.suite} · {g.name}") for g in groups),
        Heading("Method"),
        *method.rules(groups),
    ]


def _unfinished(manifest: Manifest, groups: list[Group]) -> list[Block]:
    done, planned = sum(len(group.instances) for group in groups), len(manifest.plan.instances)
    text = (
        f"Only {done} of {planned} instances have all their trials, and the rest are left out. "
        "Repeat the command to finish it."
    )
    return [Paragraph(text, "This run is unfinished.")] if done < planned else []
