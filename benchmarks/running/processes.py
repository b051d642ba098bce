"""Running code in a forked process that can be stopped, and that cannot harm its parent."""

import faulthandler
import fcntl
import json
import os
import resource
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from benchmarks.running import confinement

Tell = Callable[[dict[str, Any]], None]

_LOG_BYTES = 8192
_READ_BYTES = 1 << 16
_POLL_S = 0.05


def tether(lifeline: int) -> None:
    """When the pipe's other end closes, the kernel sends this group SIGIO, which ends it.

    A watching thread would not do: compiled code can hold the interpreter's lock for ever.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


class Fork:
    """A process that runs `work` in a group of its own. The group ends when the parent does."""

    def __init__(self, work: Callable[[], None]) -> None:
        lifeline, self._held_end = os.pipe()
        self._ending: tuple[int, int, resource.struct_rusage] | None = None
        sys.stdout.flush()
        sys.stderr.flush()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                os.setpgid(0, 0)
                tether(lifeline)
                os.close(self._held_end)
                work()
                os._exit(0)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(lifeline)

    def has_ended(self) -> bool:
        if self._ending is None and (ending := os.wait4(self._pid, os.WNOHANG))[0]:
            self._ending = ending
        return self._ending is not None

    def end(self) -> tuple[str, float]:
        """Kill the group. Gives how the process ended, and the CPU seconds that it used."""
        if self._ending is None:
            os.kill(self._pid, signal.SIGKILL)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        _, status, usage = self._ending or os.wait4(self._pid, 0)
        os.close(self._held_end)
        code = os.waitstatus_to_exitcode(status)
        how = f"exited with code {code}"
        if code < 0:
            how = f"died of signal {-code} ({signal.strsignal(-code)})"
        return how, usage.ru_utime + usage.ru_stime


@dataclass
class Child:
    """What is known of an isolated call. Times are from `time.monotonic`."""

    started_at: float = field(default_factory=time.monotonic)
    ended_at: float = 0.0
    told: dict[str, Any] = field(default_factory=dict)
    """Everything that it has passed to `tell`, merged."""
    log: bytes = b""
    stopped: bool = False
    """Whether it was killed at its deadline."""
    cause_of_death: str = ""
    cpu_seconds: float = 0.0

    @property
    def result(self) -> dict[str, Any] | None:
        """What the call returned, if it did."""
        return self.told.get("result")


def isolate(work: Callable[[Tell], dict[str, Any]], deadline: Callable[[Child], float]) -> Child:
    """Call `work` in a new process. `deadline` is asked again and again, so it may move.

    Only JSON comes back, so that no code of the child's runs here. Its helpers end with it.
    """
    (messages, message_end), (log, log_end) = os.pipe(), os.pipe()
    child = Child()
    with confinement.ending_strays():
        fork = Fork(lambda: _serve(work, message_end, log_end))
        os.close(message_end)
        os.close(log_end)
        try:
            _listen(child, fork, messages, log, deadline)
        finally:
            child.ended_at = time.monotonic()
            child.cause_of_death, child.cpu_seconds = fork.end()
            os.close(messages)
            os.close(log)
    return child


def _serve(work: Callable[[Tell], dict[str, Any]], message_end: int, log_end: int) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log_end, 1)
    os.dup2(log_end, 2)
    sys.stdout = sys.stderr = log = os.fdopen(log_end, "w", 1, "utf-8", "backslashreplace")
    faulthandler.enable(2)
    messages = os.fdopen(message_end, "w")

    def tell(facts: dict[str, Any]) -> None:
        with suppress(ValueError):  # The child may have closed it.
            log.flush()
        print(json.dumps(facts, default=_plain, skipkeys=True), file=messages, flush=True)

    tell({"result": work(tell)})


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _listen(
    child: Child, fork: Fork, messages: int, log: int, deadline: Callable[[Child], float]
) -> None:
    """Read until the child has answered or ended and its pipes are empty, or its time is up."""
    pipes, unread = [messages, log], b""
    while True:
        # Processes that the child started may hold its pipes open after it has died.
        over = child.result is not None or fork.has_ended()
        ready = select.select(pipes, [], [], 0 if over else _POLL_S)[0]
        for pipe in ready:
            if not (data := os.read(pipe, _READ_BYTES)):
                pipes.remove(pipe)
            elif pipe == log:
                child.log = (child.log + data)[-_LOG_BYTES:]
            else:
                *lines, unread = (unread + data).split(b"\n")
                for line in lines:
                    child.told |= json.loads(line, parse_constant=lambda _: None)
        if over and messages not in ready:
            return
        if time.monotonic() > deadline(child) and messages not in ready:
            child.stopped = True
            return
