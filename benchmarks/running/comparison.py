"""Running the trials of a plan that its folder does not hold yet."""

from collections.abc import Mapping

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from benchmarks import cli, entrants
from benchmarks.manifest import Manifest
from benchmarks.planning import Trial
from benchmarks.records import Record
from benchmarks.running import pool, trial
from benchmarks.store import Store
from bilevel import Problem


def finish(manifest: Manifest, problems: Mapping[str, Problem], store: Store) -> None:
    """Nothing is written until the solvers are prepared, which may still find bad input."""
    stored = {key for key, _ in store.records()}
    planned = {each.key: each for each in manifest.plan.trials()}
    missing = [each for key, each in planned.items() if key not in stored]
    if others := len(stored - planned.keys()):
        cli.say(
            f"{others} stored trials are of other instances, solvers, settings or code. "
            f"They stay in {store.trials_path}, and are not in this report."
        )
    cli.say(f"{len(missing)} of {len(planned)} trials to run, into {store.folder}")
    if missing:
        trial.warm_up(problems.values(), dict.fromkeys(each.entrant for each in missing))
    store.begin(manifest, problems)
    try:
        _run(missing, problems, store, manifest.jobs)
    except KeyboardInterrupt:
        cli.say(f"Finished trials are kept. To go on, repeat the command with --out {store.folder}")
        raise


def _run(trials: list[Trial], problems: Mapping[str, Problem], store: Store, jobs: int) -> None:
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

    def work(index: int) -> Record:
        instance, entrant, seed, budget_s = trials[index]
        return trial.run(problems[instance.key], entrant, seed, budget_s)

    def done(index: int, record: Record) -> None:
        entrants.require_unchanged(trials[index].entrant)
        store.add(trials[index], record)
        progress.update(bar, advance=1, refresh=True)

    def lost(index: int, cause: str) -> None:
        done(index, Record(status="crashed", message=f"its supervisor {cause}"))

    with progress:
        pool.run_all(len(trials), jobs, work, done, lost)
