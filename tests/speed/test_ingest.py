"""`ingest trace` beside the pandas script that a user would write, and beside reading alone."""

import pandas as pd
import pytest

from benchmarks.ingest import main
from tests.speed.logs import DIALECTS, ingest_arguments, write_log
from tests.speed.timing import cpu_timed

REQUESTS = 400_000


def read(log, dialect):
    return pd.read_csv(log, **({"sep": ";", "decimal": ","} if "semi" in dialect else {}))


def convert(log, dialect, out):
    """It is told the spelling, checks nothing, and writes only the whole trace."""
    rows = read(log, dialect)
    start, length = rows["start"], rows["length"]
    if "dates" in dialect:
        start, end = (pd.to_datetime(own, format="%d.%m.%Y %H:%M:%S,%f") for own in (start, length))
        start, length = (start - start.min()).dt.total_seconds(), (end - start).dt.total_seconds()
    trace = {"time": (start - start.min()).round(6), "class": rows["class"], "kind": "deploy"}
    trace |= {"bandwidth": rows["size"], "duration": length, "parent": None}
    ordered = pd.DataFrame(trace).sort_values("time", kind="stable", ignore_index=True)
    ordered.to_csv(out, index_label="id")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_ingest(benchmark, summary, tmp_path, dialect):
    write_log(log := tmp_path / "log.csv", REQUESTS, dialect)
    ours_s = []

    def ingest():
        arguments = ingest_arguments(log, dialect, tmp_path / str(len(ours_s)))
        ours_s.append(cpu_timed(main, arguments)[0])

    benchmark.pedantic(ingest, rounds=2)
    theirs_s = min(cpu_timed(convert, log, dialect, tmp_path / "peer.csv")[0] for _ in range(2))
    ours, theirs = (pd.read_csv(tmp_path / name) for name in ("0/trace.csv", "peer.csv"))
    pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-6)
    what = f"ingest trace, {dialect}"
    summary.ratio(what, "a pandas script", ours=min(ours_s), theirs=theirs_s, unit="s")
    least_s = cpu_timed(read, log, dialect)[0]
    summary.floor(what, "pandas.read_csv", ours=min(ours_s), least=least_s, unit="s")
