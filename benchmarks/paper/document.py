"""The report on both papers, in reading order."""

import dataclasses
from collections import Counter

from benchmarks import cli
from benchmarks.paper import admission_claims, figures, published, slicing_claims, tables
from benchmarks.paper.claims import CONVERGED_CHANGE, VERDICTS, Claim
from benchmarks.paper.data import Data
from benchmarks.paper.schedules import FULL, OWN_LAYOUT, UNSEEN_LAYOUTS, Schedule
from benchmarks.paper.storage import Folder, Manifest
from benchmarks.reporting import formats, style
from benchmarks.reporting.blocks import Block, Contents, Figure, Heading, Listing, Paragraph, Table
from benchmarks.reporting.sections import method
from benchmarks.reporting.wording import counted, listed
from benchmarks.results.finished import csv_text
from benchmarks.results.store import RESULTS
from benchmarks.statistics.inference import FEWEST_UNITS

_LABEL = "Shortened run."
_SHORTENED = {
    "runs": "seeds for each slicing method",
    "leader_episodes": "leader episodes",
    "follower_episodes": "episodes for the largest follower",
    "cells": "test cells for a run",
    "nblea_evaluations": "evaluations for NBLEA",
    "search_evaluations": "evaluations for search",
    "ppo_runs": "seeds for each γ",
    "ppo_iterations": "iterations of PPO",
    "traces": "test traces for a run",
}


def publish(folder: Folder, manifest: Manifest, data: Data) -> int:
    """Write the report, print the verdicts and the page's path, and give the exit code."""
    schedule = manifest.schedule
    judged = {
        published.YU: slicing_claims.all_of(data),
        published.WU: admission_claims.all_of(data, schedule),
    }
    with style.applied():
        blocks = _compose(manifest, data, judged)
    title = f"{published.YU} and {published.WU}, run again"
    if schedule.name != FULL.name:
        title, blocks = f"{title} (shortened)", list(map(_labelled, blocks))
    rows = [{"schedule": schedule.name} | trial.model_dump() for trial in data.trials]
    folder.write(RESULTS, csv_text(rows))
    facts = [f"{schedule.name} schedule", counted(len(data.trained), "model")]
    facts += [counted(len(data.trials), "trial"), manifest.started[:10]]
    path = formats.write(folder, blocks, title, " · ".join(facts))
    for paragraph in [*_shortening(schedule), *_failures(data)]:
        print(f"{paragraph.lead} {paragraph.text}\n")
    for authors, claims in judged.items():
        print(authors)
        for claim in claims:
            print(f"  {claim.verdict:<16} {claim.source}: {claim.text}: {claim.evidence}")
    print(path)
    broke = any(trial.status in ("error", "crashed") for trial in data.trials)
    return cli.TRIAL_FAILED if broke else cli.DONE


def _compose(manifest: Manifest, data: Data, judged: dict[str, list[Claim]]) -> list[Block]:
    schedule = manifest.schedule
    own = f"The methods of Fig. 5 of {published.YU}, on their own layout with fresh shadowing."
    unseen = "The same models on layouts that they never saw. The paper makes no claim on these."
    return [
        Heading("Findings"),
        *_shortening(schedule),
        *_failures(data),
        *(block for authors in judged for block in _findings(authors, judged[authors])),
        Contents(),
        Heading("Set-up"),
        Listing(manifest.command),
        *_set_up(schedule),
        *method.equipment(manifest),
        Heading(f"Slicing: {published.YU}"),
        tables.claims("yu-claims", published.YU, judged[published.YU]),
        tables.yu_table_2(data),
        figures.yu_figure_4(data, schedule),
        figures.yu_figure_5(data, schedule),
        tables.methods(data, schedule, OWN_LAYOUT, "yu-methods", own),
        *figures.yu_figures_6_and_7(data, schedule),
        Heading("Unseen layouts", 3),
        tables.methods(data, schedule, UNSEEN_LAYOUTS, "yu-unseen-layouts", unseen),
        Heading(f"Admission: {published.WU}"),
        tables.claims("wu-claims", published.WU, judged[published.WU]),
        tables.wu_table_3(data),
        figures.wu_figure_6(data),
        figures.wu_figure_7(data, schedule),
        tables.gammas(data, schedule),
        Heading("Method"),
        *_method(),
        Listing("\n".join(each.command for each in data.trained if not each.run), "Trainings"),
    ]


def _labelled(block: Block) -> Block:
    """Tables and figures get passed on alone, so each says that its run was shortened."""
    if isinstance(block, Table):
        block = dataclasses.replace(block, rows=[r | {"schedule": "shortened"} for r in block.rows])
    if isinstance(block, Figure):
        with style.applied():
            block.drawing.suptitle(_LABEL.rstrip("."), fontsize="medium")
    if isinstance(block, Table | Figure):
        return dataclasses.replace(block, caption=f"{_LABEL} {block.caption}")
    return block


def _shortening(schedule: Schedule) -> list[Paragraph]:
    if schedule.name == FULL.name:
        return []
    cuts = [
        f"{getattr(schedule, field):,} of {getattr(FULL, field):,} {words}"
        for field, words in _SHORTENED.items()
        if getattr(schedule, field) != getattr(FULL, field)
    ]
    text = (
        f"It has {listed(cuts)}. Its verdicts are on these short trainings, and so neither confirm "
        "nor refute the papers. --full uses their schedules."
    )
    return [Paragraph(text, _LABEL)]


def _failures(data: Data) -> list[Paragraph]:
    counts = Counter(
        f"{trial.label}: {trial.status if trial.status != 'ok' else 'not certified'}"
        for trial in data.trials
        if trial.status != "ok" or not trial.certified
    )
    text = "; ".join(f"{what} in {counted(count, 'trial')}" for what, count in counts.items())
    return [Paragraph(f"{text}. A trial without a solution scores 0.", "Faults.")] if counts else []


def _findings(authors: str, claims: list[Claim]) -> list[Block]:
    blocks: list[Block] = [Heading(authors, 3)]
    for verdict in VERDICTS:
        if own := [f"{each.text} ({each.source})" for each in claims if each.verdict == verdict]:
            lead = f"{verdict.capitalize()}, {len(own)} of {len(claims)}:"
            blocks.append(Paragraph(f"{'; '.join(own)}.", lead))
    return blocks


def _set_up(schedule: Schedule) -> list[Block]:
    slicing = (
        "Every model trains on one layout of users, with new shadowing in each episode. The paper "
        "does not publish its own, so values compare with its figures only roughly. DCTD3 trains "
        f"once, for up to {schedule.follower_episodes:,} episodes, and answers every leader. Each "
        f"leader trains with {schedule.runs} seeds for {schedule.leader_episodes:,} episodes, and "
        f"each run is tested on {counted(schedule.cells, 'cell')} of its own. NBLEA stops after "
        f"{schedule.nblea_evaluations:,} evaluations of either level."
    )
    admission = (
        f"PPO trains for {schedule.ppo_iterations} iterations with {schedule.ppo_runs} seeds at "
        f"γ = {listed([f'{gamma:g}' for gamma in schedule.gammas])}. Each run is tested on "
        f"{counted(schedule.traces, 'trace')} of its own, with 300 deployments of each class."
    )
    return [Paragraph(slicing, "Slicing."), Paragraph(admission, "Admission.")]


def _method() -> list[Block]:
    parts = {
        "Values.": "A claimed value is the leader's objective under the solver's own follower, "
        "which is what Yu et al. report. A refereed value is under the followers' optimal "
        "response. A model keeps the weights that did best on validation instances, which for a "
        "leader is by refereed value. No test instance is used in training or validation.",
        "Runs.": "A run is one seed with its own test instances, and every method meets the same "
        "ones in it. Runs are the units of every interval and test, which so cover both training "
        "and instances. DCTD3 has one training: its units are the points in a third of a curve, "
        "or test cells, and its verdicts speak for that training only.",
        "Verdicts.": "A claim says that some figures are higher than others. It held if a paired "
        "test at 5% shows every one of these. It did not hold if a test shows the reverse of one, "
        f"or if no unit bears that one out. Otherwise, and always with fewer than {FEWEST_UNITS} "
        "units, there is not enough data. Each claim is tested on its own. A curve has converged "
        f"if its last two tenths differ by less than {CONVERGED_CHANGE:.0%}.",
        "Times.": "All are CPU times. That of an admission decision is for compiled code, and "
        "includes the simulator's work.",
    }
    return [Paragraph(text, lead) for lead, text in parts.items()]
