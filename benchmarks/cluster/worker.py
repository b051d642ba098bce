"""What runs in a Dask worker: each of its threads passes jobs to a supervisor of its own."""

import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from distributed import get_worker

from benchmarks.cluster.parcels import Job, Parcel
from benchmarks.results.records import Record
from bilevel import InputError
from bilevel.errors import blaming

_LOCK = threading.RLock()
_supervisors: dict[int, "_Supervisor"] = {}
_dismissed: set[str] = set()


class _Supervisor:
    """Its process ends, and its trial with it, as soon as this worker does."""

    def __init__(self, run: str) -> None:
        self.run, self.has_parcel = run, False
        self._root = Path(tempfile.mkdtemp(dir=get_worker().local_directory)).resolve()
        self.connection, far_end = Pipe()
        lifeline, self._held_end = os.pipe()
        passed = far_end.fileno(), lifeline
        module = ["-m", "benchmarks.cluster.supervisor"]
        self._process = subprocess.Popen(
            [sys.executable, *module, *map(str, passed), self._root],
            pass_fds=passed,
            cwd=self._root,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        far_end.close()
        os.close(lifeline)

    def ask(self, message: Parcel | Job) -> None:
        try:
            self.connection.send(message)
            self.answer()
        except (EOFError, ConnectionError):
            raise InputError("the supervisor died during set-up; see this worker's log") from None

    def answer(self) -> Any:
        if isinstance(answer := self.connection.recv(), InputError):
            raise answer
        return answer

    def end(self) -> None:
        os.close(self._held_end)
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._root, ignore_errors=True)


def run_job(run: str, parcel: bytes, pickled_job: bytes) -> list[bytes]:
    """A record for each trial. One that kills the supervisor costs no other.

    Each is also sent at once, as an event of `run`, so that stopping the command loses none.
    All travels pickled, since Dask would search it for tasks and rebuild its tuples.
    """
    job: Job = pickle.loads(pickled_job)
    host, records = socket.gethostname(), list[bytes]()

    def finish(record: Record) -> None:
        records.append(pickle.dumps(record))
        get_worker().log_event(run, (job.trials[len(records) - 1].key, records[-1]))

    while len(records) < len(job.trials):
        supervisor = _own_supervisor(run)
        with blaming(f"worker {get_worker().address} on {host}"):
            if not supervisor.has_parcel:
                supervisor.ask(pickle.loads(parcel))
                supervisor.has_parcel = True
            supervisor.ask(job._replace(trials=job.trials[len(records) :]))
        try:
            while len(records) < len(job.trials):
                finish(supervisor.answer())
        except (EOFError, ConnectionError):
            _end(threading.get_ident())
            finish(Record(status="crashed", message="its supervisor died", host=host))
    return records


def dismiss(run: str) -> None:
    """End the supervisors of a comparison, and start no more."""
    with _LOCK:
        _dismissed.add(run)
        for thread in [thread for thread, each in _supervisors.items() if each.run == run]:
            _end(thread)


def _own_supervisor(run: str) -> _Supervisor:
    thread = threading.get_ident()
    with _LOCK:
        if run in _dismissed:
            raise InputError("the comparison has ended")
        if thread not in _supervisors or _supervisors[thread].run != run:
            _end(thread)
            _supervisors[thread] = _Supervisor(run)
        return _supervisors[thread]


def _end(thread: int) -> None:
    with _LOCK:
        if supervisor := _supervisors.pop(thread, None):
            supervisor.end()
