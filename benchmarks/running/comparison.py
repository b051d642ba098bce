"""Running the trials of a plan that its folder does not hold yet."""

import time
from collections.abc import Mapping
from contextlib import suppress

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from benchmarks import cli
from benchmarks.planning import entrants
from benchmarks.planning.plans import Plan, Trial
from benchmarks.results import stated
from benchmarks.results.manifest import Manifest
from benchmarks.results.records import Record
from benchmarks.results.store import Store, model_key
from benchmarks.running import inheritance, pool, preparation, trial
from bilevel import InputError, Problem

_REDRAW_S = 0.1
_MANY_TRIALS = 50
"""From so many, the time that huge pages save is more than it takes to make them."""


def prepare(plan: Plan, problems: Mapping[str, Problem]) -> None:
    """Set each solver up on its first instance of each group. Call it before writing anything."""
    firsts: dict[tuple[str, str, str], Trial] = {}
    for each in plan.trials():
        firsts.setdefault((each.instance.suite, each.instance.group, each.entrant.key), each)
    preparation.warm_up((problems[each.instance.key], each.entrant) for each in firsts.values())


def finish(manifest: Manifest, problems: Mapping[str, Problem], store: Store) -> None:
    stored = {key for key, _ in store.records()}
    planned = {each.key: each for each in manifest.plan.trials()}
    missing = [each for key, each in planned.items() if key not in stored]
    if others := len(stored - planned.keys()):
        cli.say(
            f"{others} stored trials are of other instances, solvers, settings or code. "
            f"They stay in {store.trials_path}, and are not in this report."
        )
    cli.say(f"{len(missing)} of {len(planned)} trials to run, into {store.folder}")
    store.begin(manifest, problems)
    try:
        _run(missing, problems, store, manifest)
    except KeyboardInterrupt:
        cli.say(f"Finished trials are kept. To go on, repeat the command with --out {store.folder}")
        raise


def _run(
    trials: list[Trial], problems: Mapping[str, Problem], store: Store, manifest: Manifest
) -> None:
    # No refreshing thread and no redirection, since workers are forked while the bar is up.
    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        disable=not trials,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar = progress.add_task("Trials", total=len(trials))
    stored_models = set(store.models())
    drawn_at = 0.0

    def work(index: int) -> Record:
        return trial.stored(problems[trials[index].instance.key], trials[index])

    def keep_model(key: str, folder: str) -> None:
        if key not in stored_models:
            stored_models.add(key)
            with suppress(InputError):  # A user's solver may name a folder that is not ours.
                store.add_model(key, stated.model_record(folder))

    def done(index: int, record: Record) -> None:
        nonlocal drawn_at
        entrants.require_unchanged(trials[index].entrant)
        if model := record.stated.model:
            keep_model(model_key(trials[index].entrant, model), model.folder)
        store.add(trials[index], record)
        progress.advance(bar)
        if time.monotonic() > drawn_at + _REDRAW_S:
            progress.refresh()
            drawn_at = time.monotonic()

    def lost(index: int, cause: str) -> None:
        done(index, trial.lost(cause))

    with progress:
        if manifest.scheduler is None:
            if len(trials) >= _MANY_TRIALS:
                inheritance.use_huge_pages()
            pool.run_all(len(trials), manifest.jobs, work, done, lost)
        elif trials:
            from benchmarks.cluster import client

            client.run_all(manifest.scheduler, trials, problems, done)
