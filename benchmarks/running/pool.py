"""Worker processes that survive each other: one that dies costs its own task and no other."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Generic, TypeVar

from benchmarks.running import confinement
from benchmarks.running.processes import Fork

Answer = TypeVar("Answer")


def available_cores() -> list[int]:
    if sys.platform == "linux":
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


class _Worker(Generic[Answer]):
    def __init__(self, work: Callable[[int], Answer], slot: int, slots: int) -> None:
        self.connection, far_end = Pipe()
        self.slot = slot
        self.fork = Fork(lambda: self._serve(work, far_end, slots))
        self.task = 0
        far_end.close()

    def _serve(self, work: Callable[[int], Answer], connection: Connection, slots: int) -> None:
        if sys.platform == "linux":  # So that one trial's threads cannot take another's time.
            cores = available_cores()
            os.sched_setaffinity(0, cores[self.slot % len(cores) :: slots])
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        while True:
            connection.send(work(connection.recv()))

    def start(self, task: int) -> None:
        self.task = task
        self.connection.send(task)

    def end(self) -> str:
        cause_of_death, _ = self.fork.end()
        self.connection.close()
        return cause_of_death


def run_all(
    count: int,
    jobs: int,
    work: Callable[[int], Answer],
    done: Callable[[int, Answer], None],
    lost: Callable[[int, str], None],
) -> None:
    """Call `work` on 0 to `count - 1` in forked workers, and `done` here with each answer.

    `lost` gets the cause when a worker dies. Ctrl-C takes effect once the answers in hand are done.
    """
    waiting = deque(range(count))
    busy: dict[Any, _Worker[Answer]] = {}

    def receive(worker: _Worker[Answer]) -> None:
        try:
            answer = worker.connection.recv()
        except (EOFError, ConnectionResetError):
            lost(worker.task, busy.pop(worker.connection).end())
            return
        done(worker.task, answer)
        if waiting:
            worker.start(waiting.popleft())
        else:
            busy.pop(worker.connection).end()

    def end_all() -> None:
        for worker in busy.values():
            worker.end()

    with confinement.ending_strays(), ExitStack() as stack:  # A killed worker leaves strays.
        stack.callback(end_all)
        while waiting or busy:
            with _uninterrupted():
                while waiting and len(busy) < jobs:
                    slot = min(set(range(len(busy) + 1)) - {each.slot for each in busy.values()})
                    worker = _Worker(work, slot, jobs)
                    busy[worker.connection] = worker
                    worker.start(waiting.popleft())
                for connection in wait(list(busy), timeout=0.1):
                    receive(busy[connection])


def run_one(work: Callable[[], Answer], lost: Callable[[str], Answer]) -> Answer:
    """Call `work` in a worker. Unlike this process, it can still clean up after a kill -9."""
    answers: list[Answer] = []
    run_all(
        1,
        1,
        lambda _: work(),
        lambda _, answer: answers.append(answer),
        lambda _, cause: answers.append(lost(cause)),
    )
    return answers[0]


@contextmanager
def _uninterrupted() -> Iterator[None]:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
