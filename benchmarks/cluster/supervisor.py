"""The process in which a Dask worker's trials are supervised.

A worker has threads, so it cannot fork trials safely. It starts this, which stays for later jobs.
"""

import os
import sys
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks import cli
from benchmarks.running import processes


def _serve(connection: Connection, root: Path) -> None:
    """Take a parcel, then jobs. Answer the parcel, each job's set-up and each trial."""
    from benchmarks.cluster import parcels
    from benchmarks.running import inheritance, preparation, trial

    parcel = connection.recv()
    parcel.unpack(root)
    connection.send(None)
    prepared: set[object] = set()
    while True:
        job = connection.recv()
        problem = job.problem(root)
        trials = [each._replace(entrant=parcels.moved(each.entrant, root)) for each in job.trials]
        needed = {(each.instance.suite, each.instance.group, each.entrant) for each in trials}
        if new := needed - prepared:
            preparation.warm_up((problem, entrant) for *_, entrant in new)
            inheritance.use_huge_pages()
            prepared |= new
        connection.send(None)
        for each in trials:
            connection.send(parcel.brought_home(trial.stored(problem, each), root))


def main(channel: str, lifeline: str, root: str) -> None:
    os.setpgid(0, 0)
    processes.tether(int(lifeline))
    cli.use_one_thread()
    from bilevel import InputError

    connection = Connection(int(channel))
    try:
        _serve(connection, Path(root))
    except InputError as error:
        connection.send(error)


if __name__ == "__main__":
    main(*sys.argv[1:])
