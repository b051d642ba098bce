"""The report's contents, in reading order."""

import re
from pkgutil import resolve_name

import numpy as np

from benchmarks import statistics
from benchmarks.manifest import Manifest
from benchmarks.reporting import plots, style, tables
from benchmarks.reporting.blocks import Block, Heading, Listing, Paragraph
from benchmarks.reporting.findings import findings
from benchmarks.reporting.wording import counted, duration
from benchmarks.scores import Group
from benchmarks.store import Store

KIND_SECTIONS = {"slicing": "benchmarks.reporting.slicing:sections"}
"""What a kind adds to a group: functions of (group, file name prefix, store) that give blocks."""


def title(group: Group) -> str:
    instances = counted(len(group.instances), "instance")
    return f"{group.suite} · {group.name} ({instances})"


def compose(manifest: Manifest, groups: list[Group], store: Store) -> list[Block]:
    styles = style.solver_styles(entrant.label for entrant in manifest.plan.all_entrants())
    blocks: list[Block] = [Heading("Findings")]
    done, planned = sum(len(group.instances) for group in groups), len(manifest.plan.instances)
    if done < planned:
        text = (
            f"Only {done} of {planned} instances have all their trials, and the rest are left out."
        )
        blocks.append(
            Paragraph(f"{text} Repeat the command to finish it.", "This run is unfinished.")
        )
    for group in groups:
        blocks += [Heading(title(group), 3), *findings(group)]
    for group in groups:
        blocks += [Heading(f"Results: {title(group)}"), *_results(group, styles, store)]
    blocks.append(Heading("Formal model"))
    for group in groups:
        blocks.append(Listing(str(store.problem(group.instances[0]))))
    return [*blocks, Heading("Method"), *_method(), Heading("Set-up"), *_set_up(manifest)]


def _results(group: Group, styles: style.Styles, store: Store) -> list[Block]:
    name = re.sub(r"[^\w-]", "_", f"{group.suite}-{group.name}")
    blocks: list[Block] = []
    if any(standing.answered.any() for standing in group.standings):
        blocks.append(plots.quality_against_time(group, f"{name}-time", styles))
    if group.standings:
        blocks += [tables.quality(group, f"{name}-quality"), tables.effort(group, f"{name}-effort")]
    if claiming := [each for each in group.standings if not np.isnan(each.claims).all()]:
        blocks.append(plots.claims_against_verdicts(group, claiming, f"{name}-claims", styles))
    if group.suite in KIND_SECTIONS:
        blocks += resolve_name(KIND_SECTIONS[group.suite])(group, name, store)
    if (failures := tables.failures(group, f"{name}-failures")).rows:
        blocks.append(failures)
    return blocks


def _method() -> list[Block]:
    return [
        Paragraph(
            "No solver's own figure is ranked. The referee takes the leader's decision, solves "
            "the followers' problems itself, and scores the leader under their answers.",
            "Referee.",
        ),
        Paragraph(
            "Each trial runs in a process of its own, with numerical libraries on one thread. The "
            "clock covers all that depends on the instance, but not imports, compilation or the "
            "referee. Quality at a time is the refereed value of the latest recommendation then, "
            "never the best in hindsight. Reports after the budget do not count.",
            "Clock.",
        ),
        Paragraph(
            "A trial keeps what it reported in time, however it ended. Without a feasible "
            "recommendation it scores the worst refereed value on its instance, or the value of "
            "doing nothing if that is worse. Declining an instance is not a failure.",
            "Failures.",
        ),
        Paragraph(
            "Gaps use the known optimum, or else the tightest bound from a built-in solver. A "
            "bound that a certified value contradicts is dropped, and its trial is an error.",
            "Bounds.",
        ),
        Paragraph(
            "Seeds are averaged first, and instances are then resampled "
            f"{statistics.RESAMPLES:,} times for {statistics.CONFIDENCE:.0%} bootstrap intervals; "
            "in a group of one instance the seeds are. A solver is called best only if, against "
            f"every other, on at least {statistics.FEWEST_UNITS} that both ran, the interval of "
            "their paired difference excludes zero. That can hold even where their own intervals "
            "overlap.",
            "Statistics.",
        ),
    ]


def _set_up(manifest: Manifest) -> list[Block]:
    hardware, seeds = manifest.hardware, manifest.seeds
    versions = [f"{name} {version}" for name, version in manifest.versions.items()]
    commit = f" Commit {manifest.commit}." if manifest.commit else ""
    return [
        Listing(manifest.command),
        Paragraph(
            f"{duration(manifest.plan.budget_s)} each, with {counted(len(seeds), 'seed')} from "
            f"{seeds[0]}, {manifest.jobs} at a time. Started {manifest.started}.",
            "Trials.",
        ),
        Paragraph(
            f"{hardware.processor}, {counted(hardware.cores, 'core')} available, "
            f"{hardware.system}.",
            "Machine.",
        ),
        Paragraph(f"{', '.join(versions)}.{commit}", "Software."),
    ]
