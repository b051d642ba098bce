"""The CPU clock that both sides of a ratio are timed by."""

import time


def cpu_timed(function, *arguments):
    """The CPU seconds that the call took, and what it gave."""
    start_s = time.process_time()
    result = function(*arguments)
    return time.process_time() - start_s, result
