"""The report's contents, in reading order."""

import re
from collections import Counter

from benchmarks.manifest import Manifest
from benchmarks.reporting import (
    admission,
    anytime,
    findings,
    learned,
    method,
    slicing,
    style,
    tables,
)
from benchmarks.reporting.blocks import Block, Chapter, Heading, Listing, Paragraph
from benchmarks.reporting.wording import counted
from benchmarks.scores import Group
from benchmarks.store import Store

KIND_CHAPTERS = {"slicing": slicing.chapter, "admission": admission.chapter}
"""Functions of (group, file name prefix, styles, store). Other kinds get `anytime.chapter`."""

_LONGEST_NAME = 60


def title(group: Group) -> str:
    return f"{group.suite} · {group.name} ({counted(len(group.instances), group.noun)})"


def chapters(groups: list[Group], store: Store) -> dict[Group, Chapter]:
    made = {}
    uses: Counter[str] = Counter()
    for group in groups:
        name = re.sub(r"[^\w-]+", "_", f"{group.suite}-{group.name}".lower())[:_LONGEST_NAME]
        uses[name] += 1
        name += f".{uses[name]}" * (uses[name] > 1)
        suite = [each for other in groups if other.suite == group.suite for each in other.finished]
        styles = style.solver_styles(dict.fromkeys(trial.entrant.label for trial, _ in suite))
        made[group] = KIND_CHAPTERS.get(group.suite, anytime.chapter)(group, name, styles, store)
        if (failures := tables.failures(group, f"{name}-failures")).rows:
            made[group].blocks.append(failures)
    return made


def compose(manifest: Manifest, chapters: dict[Group, Chapter], store: Store) -> list[Block]:
    """A suite of several groups has each one's brief at the top, and its findings further down."""
    groups = list(chapters)
    groups_in = Counter(group.suite for group in groups)
    top: list[Block] = [Heading("Findings"), *_unfinished(manifest, groups)]
    body: list[Block] = []
    for group, chapter in chapters.items():
        top.append(Heading(title(group), 3))
        body.append(Heading(title(group)))
        if groups_in[group.suite] > 1:
            top.append(Paragraph(chapter.brief))
            body += chapter.findings
        else:
            top += chapter.findings
        body += chapter.blocks
    return [
        *top,
        Heading("The run", 3),
        *findings.health(groups),
        *body,
        *learned.sections(groups, store),
        Heading("Formal model"),
        *(Listing(str(store.problem(group.instances[0])), title(group)) for group in groups),
        Heading("Method"),
        *method.rules(groups),
        Heading("Set-up"),
        *method.set_up(manifest),
    ]


def _unfinished(manifest: Manifest, groups: list[Group]) -> list[Block]:
    done, planned = sum(len(group.instances) for group in groups), len(manifest.plan.instances)
    text = (
        f"Only {done} of {planned} instances have all their trials, and the rest are left out. "
        "Repeat the command to finish it."
    )
    return [Paragraph(text, "This run is unfinished.")] if done < planned else []
