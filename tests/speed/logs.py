"""Made-up request logs of any length, and what ingesting and playing one costs.

`python -m tests.speed.logs [REQUESTS ...]` prints the cost of the two commands as a table.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

DIALECTS = {
    "numbers, commas": ["--duration", "length"],
    "dates, semicolons": ["--end", "length"],
}
"""With the options that read them."""

_ROWS_AT_A_TIME = 250_000
_DAY_FIRST = [8, 9, 7, 5, 6, 4, 0, 1, 2, 3, *range(10, 23)]


def write_log(path, count, dialect):
    """Four requests a second, which stay for a minute."""
    rng, now = np.random.default_rng(0), 0.0
    with path.open("w") as file:
        file.write(
            f"start{(mark := ';' if 'semi' in dialect else ',')}length{mark}size{mark}class\n"
        )
        for first in range(0, count, _ROWS_AT_A_TIME):
            rows = min(_ROWS_AT_A_TIME, count - first)
            start = now + rng.exponential(0.25, rows).cumsum()
            now, length = start[-1], rng.exponential(60, rows)
            size = rng.choice(["0.5", "2", "12.25"], rows)
            if mark == ";":
                times, size = (
                    (_dates(start), _dates(start + length)),
                    np.char.replace(size, ".", ","),
                )
            else:
                times = (map(str, own.round(3).tolist()) for own in (start, length))
            cells = *times, size.tolist(), rng.choice(["video", "voice", "iot"], rows).tolist()
            file.write("\n".join(map(mark.join, zip(*cells, strict=True))) + "\n")


def _dates(seconds):
    """Such as 31.03.2024 14:05:00,250."""
    iso = (np.datetime64("2024-03-01") + (seconds * 1000).astype("timedelta64[ms]")).astype("S23")
    letters = iso.view("S1").reshape(-1, 23)[:, _DAY_FIRST].copy()
    letters[:, [2, 5, 10, 19]] = [b".", b".", b" ", b","]
    return letters.view("S23").ravel().astype(str).tolist()


def ingest_arguments(log, dialect, out):
    return ["trace", str(log), *DIALECTS[dialect], "--class=class", "--load=1.2", f"--out={out}"]


def _cost(module, *arguments):
    """Seconds on the wall and of CPU, and the peak in GB, of a command and its children."""
    begun = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", module, *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - begun, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def main(counts):
    print(
        "| log | requests | ingest, s | `fifo`, s | both, CPU s | peak, GB |\n" + "|---" * 6 + "|"
    )
    for dialect in DIALECTS:
        for count in counts:
            with tempfile.TemporaryDirectory() as name:
                log, out = Path(name, "log.csv"), Path(name, "out")
                write_log(log, count, dialect)
                read = _cost("benchmarks.ingest", *ingest_arguments(log, dialect, out))
                trace = f"--trace={out / 'trace.csv'}"
                played = _cost("benchmarks.solve", out / "problem.json", "--solver=fifo", trace)
            figures = f"{read[0]:.1f} | {played[0]:.1f} | {read[1] + played[1]:.1f}"
            print(f"| {dialect} | {count:,} | {figures} | {max(read[2], played[2]):.2f} |")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [500_000, 5_000_000])
