"""The report's contents, in reading order."""

import re
from collections import Counter

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Block, Chapter, Contents, Heading, Listing, Paragraph
from benchmarks.reporting.chapters import admission, anytime, linear, slicing, smd
from benchmarks.reporting.parts import health, tables
from benchmarks.reporting.sections import learned, method, sizes, sweeps
from benchmarks.results.manifest import Manifest
from benchmarks.results.store import Store
from benchmarks.statistics.scores import Group

GROUP_CHAPTERS = {"slicing": slicing.chapter, "admission": admission.chapter}
"""Functions of (group, file name prefix, styles, store). Other kinds get `anytime.chapter`."""
SUITE_CHAPTERS = {"smd": smd.chapter, "linear": linear.chapter}
"""For kinds whose problems are not averaged together: functions of (groups, prefix, styles)."""

_LONGEST_NAME = 60


def chapters(groups: list[Group], store: Store) -> list[Chapter]:
    made = []
    uses: Counter[str] = Counter()

    def file_name(text: str) -> str:
        name = re.sub(r"[^\w-]+", "_", text.lower())[:_LONGEST_NAME]
        uses[name] += 1
        return name + f".{uses[name]}" * (uses[name] > 1)

    for suite in dict.fromkeys(group.suite for group in groups):
        own = [group for group in groups if group.suite == suite]
        styles = style.solver_styles(own)
        for members in [own] if suite in SUITE_CHAPTERS else [[group] for group in own]:
            if suite in SUITE_CHAPTERS:
                chapter = SUITE_CHAPTERS[suite](members, name := file_name(suite), styles)
            else:
                name = file_name(f"{suite}-{members[0].name}")
                chapter = GROUP_CHAPTERS.get(suite, anytime.chapter)(
                    members[0], name, styles, store
                )
            if (failures := tables.failures(members, f"{name}-failures")).rows:
                chapter.blocks.append(failures)
            made.append(chapter)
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
        *sweeps.sections(manifest.plan.sweeps, groups),
        *([] if manifest.plan.sweeps else sizes.section(groups)),
        *body,
        *learned.sections(groups, store),
        Heading("Formal model"),
        *(Listing(store.formal_model(g.instances[0]), f"{g.suite} · {g.name}") for g in groups),
        Heading("Method"),
        *method.rules(groups),
        Heading("Set-up"),
        *method.set_up(manifest, groups),
    ]


def _unfinished(manifest: Manifest, groups: list[Group]) -> list[Block]:
    done, planned = sum(len(group.instances) for group in groups), len(manifest.plan.instances)
    text = (
        f"Only {done} of {planned} instances have all their trials, and the rest are left out. "
        "Repeat the command to finish it."
    )
    return [Paragraph(text, "This run is unfinished.")] if done < planned else []
