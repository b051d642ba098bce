"""The command's side: a task for each instance, so that all its solvers meet the same machine."""

import pickle
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from queue import SimpleQueue

from distributed import Client, Future, KilledWorker

from benchmarks import cli
from benchmarks.cluster import parcels, worker
from benchmarks.planning.plans import Trial
from benchmarks.results.records import Record
from benchmarks.running import pool
from bilevel import InputError, Problem

_GO_ON = "Finished trials are kept; repeat the command with the same --out"
_Arrival = Future | tuple[str, bytes]
"""A task that has ended, or the key and the record of one of its trials."""


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: expected a Dask scheduler: {error}") from None
    with client:
        yield client


def require_scheduler(address: str) -> None:
    """It connects from a fork, since Dask's threads would make this process unsafe to fork."""

    def fault() -> str:
        try:
            with connected(address):
                return ""
        except InputError as error:
            return str(error)

    if message := pool.run_one(fault, lambda cause: f"--scheduler {address}: its client {cause}"):
        raise InputError(message)


def run_all(
    address: str,
    trials: Sequence[Trial],
    problems: Mapping[str, Problem],
    done: Callable[[int, Record], None],
) -> None:
    """Call `done` with each trial's index and record. A lost worker's instances start afresh."""
    indices = defaultdict(list)
    for index, each in enumerate(trials):
        indices[each.instance.key].append(index)
    parcel = parcels.pack((problems[key] for key in indices), {each.entrant for each in trials})
    run = uuid.uuid4().hex
    with connected(address) as client:
        if not client.nthreads():
            cli.say(f"Waiting for a worker to join {address}.")
        arrivals: SimpleQueue[_Arrival] = SimpleQueue()
        client.subscribe_topic(run, lambda event: arrivals.put(event[1]))
        # A task's result, since scattered data would be lost with the worker that held it.
        sent = client.submit(bytes, pickle.dumps(parcel), key=f"parcel-{run}")
        tasks: dict[Future, list[int]] = {}
        for key, own in indices.items():
            job = pickle.dumps(parcels.Job.of(problems[key], (trials[index] for index in own)))
            name, order = f"instance-{run}{key}", -len(tasks)
            tasks[client.submit(worker.run_job, run, sent, job, key=name, priority=order)] = own
        for task in tasks:
            task.add_done_callback(arrivals.put)
        try:
            _collect(tasks, arrivals, trials, done)
        finally:
            with suppress(OSError):
                client.run(worker.dismiss, run, on_error="ignore")


def _collect(
    tasks: dict[Future, list[int]],
    arrivals: SimpleQueue[_Arrival],
    trials: Sequence[Trial],
    done: Callable[[int, Record], None],
) -> None:
    """A task's records replace those that came early from a worker that has since been lost."""
    awaited = {trial.key: index for index, trial in enumerate(trials)}
    early: dict[int, bytes] = {}
    lost = []
    while tasks:
        if not isinstance(arrival := arrivals.get(), Future):
            key, record = arrival
            if key in awaited and awaited[key] not in early:
                early[awaited[key]] = record
                done(awaited[key], pickle.loads(record))
            continue
        own = tasks.pop(arrival)
        try:
            records = arrival.result()
        except KilledWorker:  # No result of a solver's, so it is left to be run again.
            lost.append(trials[own[0]].instance.name)
            continue
        except (CancelledError, OSError) as error:
            raise InputError(f"--scheduler: the cluster is gone ({error}). {_GO_ON}") from None
        except ImportError as error:
            raise InputError(f"--scheduler: a worker cannot import slicebench: {error}") from None
        for index, record in zip(own, records, strict=True):
            del awaited[trials[index].key]
            if early.pop(index, None) != record:
                done(index, pickle.loads(record))
        arrival.release()
    if lost:
        raise InputError(f"--scheduler: workers kept dying on {', '.join(lost)}. {_GO_ON}")
