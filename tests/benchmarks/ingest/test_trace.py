from pathlib import Path

import pandas as pd
import pytest

import bilevel
import solvers

LOG = """\
start,end,size,class
1700000010.3,1700000012.3,6,b
1700000000.1,1700000010.3,2.5,a
1700000001.1,1700000003.1,1.5,a
1700000002.1,,1,a
1700000002.1,1700000001,1,a
1700000002.1,1700000006.1,4,b
1700000011.1,1700000020.1,6,=new
1700000012.3,1700000013.3,7,b
"""
ENDS = "trace --end end --class class "
DATED = "start,duration,size\n" + "".join(f"2024-03-02 12:0{n},{n + 1},1\n" for n in range(4))


def test_the_log_is_sorted_from_zero_and_skips_are_told(ingest):
    printed = ingest(ENDS + "--capacity 10", LOG)
    trace = pd.read_csv("out/trace.csv")
    assert trace["time"].tolist() == [0, 1, 2, 10.2, 11, 12.2]
    assert trace["duration"].tolist() == [10.2, 2, 4, 2, 9, 1]
    assert trace["class"].tolist() == ["a", "a", "b", "b", "'=new", "b"]
    assert "6 of 8 rows used; skipped 1 with no end (first in row 5), 1 with an end" in printed


def test_stretches_part_the_log_and_the_tests_are_replayed(ingest):
    ingest(ENDS + "--capacity 10 --price b=3", LOG)
    parts = [pd.read_csv(f"out/{name}.csv") for name in ("train", "validation", "test-1")]
    assert pd.concat(parts, ignore_index=True).equals(pd.read_csv("out/trace.csv"))
    (test,) = bilevel.instances("out/problem.json", 5)
    assert test.measured
    assert not test.scenario.durations_known
    assert bilevel.referee(test, solvers.solve(test, "fifo", 60).solution).value == 6 * 9


def test_the_fit_sees_only_the_training_stretch(ingest):
    ingest(ENDS + "--load 2 --durations-known", LOG)
    scenario = bilevel.load("out/problem.json").scenario
    fits = {c.name: (c.levels[0], c.arrival_rate, 1 / c.service_rate) for c in scenario.classes}
    assert fits["a"] == pytest.approx((2, 2 / 10.2, 6.1))
    assert fits["b"] == pytest.approx((4, 1 / 10.2, 4))
    assert scenario.capacity == pytest.approx((25.5 + 3 + 16 + 12 + 54 + 7) / 20 / 2)
    assert scenario.durations_known


def test_dates_and_durations_meet_in_seconds_across_files(ingest):
    clock = "size;duration;start\n1;1:00:30;02.03.2024 11:59\n"
    ingest("trace --capacity 1 --duration-unit min", DATED, clock)
    trace = pd.read_csv("out/trace.csv")
    assert trace["time"].tolist() == [0, 60, 120, 180, 240]
    assert trace["duration"].tolist() == [3630, 60, 120, 180, 240]


def test_epoch_milliseconds_and_minutes_meet_in_seconds(ingest):
    text = "t_ms,minutes,size\n" + "".join(f"170000000000{n},{n},0.5\n" for n in (3, 0, 1))
    options = "--start t_ms --time-unit ms --duration minutes --duration-unit min"
    ingest(f"trace --capacity 1 {options}", text)
    trace = pd.read_csv("out/trace.csv")
    assert trace[["time", "duration"]].values.tolist() == [[0, 0], [0.001, 60], [0.003, 180]]


def test_the_dates_that_were_understood_are_shown(ingest):
    printed = ingest("trace --load 1 --duration-unit s", DATED)
    assert "from 2024-03-02T12:00:00 UTC, which becomes time 0, to 2024-03-02T12:03:00" in printed


def test_a_link_on_which_all_fits_is_pointed_out(ingest):
    printed = ingest(ENDS + "--capacity 99 --train-share 0", LOG)
    assert "A --capacity below 13 contests them all" in printed
    assert pd.read_csv("out/test-1.csv").equals(pd.read_csv("out/trace.csv"))


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ("", DATED, "t0.csv: duration: expected --duration-unit"),
        ("--end duration", DATED, "expected dates in both or in neither"),
        ("--end end --price c=2", LOG, "unknown class 'c'"),
        ("--start t_ms --duration holdSec", "t_ms,holdSec,size\n1,1,1\n", "its name says s"),
        ("--time-unit s --duration minutes", "start,minutes,size\n1,1,1\n", "its name says min"),
        ("--end end --duration-unit s", LOG, "--end is in the --time-unit"),
        ("--end start", LOG, "a column of its own"),
        ("", "start,duration,size\n", "expected rows with values"),
        ("", "start,duration,size\n1,1,1\n", "at least 3 requests"),
        ("", "start,duration,size\n" + "1,0,1\n" * 3, "both above 0"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(ingest, options, text, message):
    assert message in ingest(f"trace --load 1 {options}", text, code=2)


def test_spellings_of_a_name_are_one_class(ingest):
    rows = "".join(f"0,1,1,{name}\n" for name in ("\xc9", "\xe9", "e\u0301"))
    printed = ingest("trace --class c --load 1", "start,duration,size,c\n" + rows)
    assert "The class '\xc9' counts as '\xe9'" in printed
    assert set(pd.read_csv("out/trace.csv")["class"]) == {"\xe9"}


def test_nothing_is_overwritten(ingest):
    Path("out").mkdir()
    Path("out/trace.csv").write_text("mine")
    assert "new or empty folder" in ingest(ENDS + "--load 1", LOG, code=2)
    assert Path("out/trace.csv").read_text() == "mine"
