"""What Linux adds to a trial's supervision. Elsewhere these do nothing."""

import ctypes
import os
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SET_CHILD_SUBREAPER = 36
_LIBC = ctypes.CDLL(None)


@contextmanager
def memory_limit(gigabytes: float) -> Iterator[None]:
    """Inside this, allocating more than so much raises MemoryError."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux":
        in_use = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        limits = [in_use + int(gigabytes * 1e9), *(each for each in before if each >= 0)]
        resource.setrlimit(resource.RLIMIT_DATA, (min(limits), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


@contextmanager
def ending_strays() -> Iterator[None]:
    """Adopt the orphans of processes started inside this, and kill them on leaving it.

    Killing a trial's process group misses a helper that started a session of its own. They are
    also killed if this process is tethered, and its parent dies meanwhile.
    """
    if sys.platform != "linux":
        yield
        return
    earlier = _children()

    def end_strays() -> None:
        while strays := _children() - earlier:
            for pid in strays:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)

    def follow_parent(*_: object) -> None:
        end_strays()
        os._exit(1)

    _LIBC.prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    handler = signal.signal(signal.SIGIO, follow_parent)
    try:
        yield
    finally:
        end_strays()
        signal.signal(signal.SIGIO, handler)
        _LIBC.prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


def _children() -> set[int]:
    with suppress(OSError):  # Not every kernel lists them.
        return set(map(int, Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()))
    return set()
