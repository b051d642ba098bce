"""The closing sections: the rules of the comparison, and what it ran on."""

import json

from benchmarks.reporting.blocks import Block, Listing, Paragraph
from benchmarks.reporting.wording import budgets, counted, duration, listed
from benchmarks.results.manifest import Manifest, Origin
from benchmarks.statistics import inference
from benchmarks.statistics.scores import Group
from solvers.journal import SILENCE_LIMIT_S

_REFEREE = (
    "No solver's own figure is ranked. The referee takes the leader's decision, solves the "
    "followers' problems itself, and scores the leader under their answers."
)
_CLOCK = (
    "Each trial runs in a process of its own, with numerical libraries on one thread. The clock "
    "covers all that depends on the instance, but not imports, compilation or the referee. "
    "Quality at a time is the refereed value of the latest recommendation then, never the best in "
    "hindsight. Reports after the budget do not count."
)
_POLICIES = (
    "An admission policy answers one request at a time and never sees the future. The referee "
    "replays its decisions to find its revenue. All policies play the same traces. Their time is "
    f"measured and not limited, but {duration(SILENCE_LIMIT_S)} without a decision is a timeout. "
    "Work that depends on the scenario alone is done once, and shown as training or tuning time."
)
_FAILURES = (
    "A trial keeps what it reported in time, however it ended. Without a feasible recommendation "
    "it scores the worst refereed value on its instance, or the value of doing nothing if that is "
    "worse. Declining an instance is not a failure."
)
_BOUNDS = (
    "Gaps use the known optimum, or else the tightest bound from a built-in solver. A bound that "
    "a certified value contradicts is dropped, and its trial is an error."
)
_STATISTICS = (
    f"Seeds are averaged first, and instances are then resampled {inference.RESAMPLES:,} times "
    f"for {inference.CONFIDENCE:.0%} bootstrap intervals; in a group of one instance the seeds "
    "are. A solver is called best only if, against every other, on at least "
    f"{inference.FEWEST_UNITS} that both ran, the interval of their paired difference excludes "
    "zero, and under 5% of the ways of swapping the two within those give as large a difference. "
    "That can hold even where their own intervals overlap."
)
_BLOCKS = (
    "The snapshots of a recording are not independent. They are averaged within each block of "
    "time, and intervals and tests count blocks in place of instances."
)
_TRAINING = (
    "A retrained solver has a model for each training seed, trained for the same CPU time on "
    "instances that are not tested, and every model meets every instance. Its intervals add, in "
    "quadrature, Student's interval over the models' means. A training that failed counts as a "
    "failure in each of its trials."
)


def rules(groups: list[Group]) -> list[Block]:
    suites = {group.suite for group in groups}
    parts = {"Referee.": _REFEREE, "Clock.": _CLOCK} if suites - {"admission"} else {}
    parts |= {"Policies.": _POLICIES} if "admission" in suites else {}
    parts |= {"Failures.": _FAILURES, "Bounds.": _BOUNDS, "Statistics.": _STATISTICS}
    if any(group.block_count for group in groups):
        parts["Recordings."] = _BLOCKS
    if any(instance.training_key for group in groups for instance in group.instances):
        parts["Training."] = _TRAINING
    return [Paragraph(text, lead) for lead, text in parts.items()]


def set_up(manifest: Manifest, groups: list[Group]) -> list[Block]:
    seeds = manifest.seeds
    fixed = [
        f"{name} = {json.dumps(v, ensure_ascii=False)}" for name, v in manifest.plan.fixed.items()
    ]
    pace, elsewhere = f"{manifest.jobs} at a time", ""
    hosts = sorted({record.host for group in groups for _, record in group.finished} - {""})
    if manifest.scheduler or len(hosts) > 1:
        pace = "on Dask workers" if manifest.scheduler else pace
        elsewhere = f"The trials ran on {listed(hosts)}, and the command on this: "
    return [
        Listing(manifest.command),
        Paragraph(
            f"{budgets(manifest.plan).capitalize()}, with {counted(len(seeds), 'seed')} "
            f"from {seeds[0]}, {pace}. Started {manifest.started}.",
            "Trials.",
        ),
        *([Paragraph(f"{'; '.join(fixed)}.", "Changed parameters.")] if fixed else []),
        *equipment(manifest, elsewhere),
    ]


def equipment(origin: Origin, opening: str = "") -> list[Block]:
    hardware, cores = origin.hardware, counted(origin.hardware.cores, "core")
    machine = f"{opening}{hardware.processor}, {cores} available, {hardware.system}."
    versions = [f"{name} {version}" for name, version in origin.versions.items()]
    commit = f" Commit {origin.commit}." if origin.commit else ""
    return [
        Paragraph(machine, "Machine."),
        Paragraph(f"{', '.join(versions)}.{commit}", "Software."),
    ]
