import datetime

import numpy as np
import pytest

from bilevel import InputError
from bilevel.tables import hours, times

NOON = 1709380800.0  # 2 March 2024, 12:00 UTC


def seconds(read, cells, **spelling):
    text = "start\tx\n" + "".join(f"{cell}\t1\n" for cell in cells)
    return times.instants(read(text, ["start"], **spelling), ["start"])[0].values.tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-03-02 12:00:00", "2024-03-13 12:00:00"),
        ("2024-03-02T13:00:00+01:00", "2024-03-13T12:00:00Z"),
        ("2024/03/02 12:00", "2024/03/13 12:00"),
        ("02/03/2024 12:00", "13/03/2024 12:00"),
        ("3/2/24 12:00 PM", "3/13/24 12:00 PM"),
        ("02.03.2024 12:00:00,0", "13.03.2024 12:00:00,0"),
        ("2 Mar 2024 12:00", "March 13, 2024 12:00"),
        ("2024-03-02 12:00", "13/03/2024 12:00"),
        ("202403021200", "202403131200"),
        ("20240302T130000+0100", "20240313T120000Z"),
        ("02.03.24 12:00", "13.03.24 12:00"),
        ("2024.03.02 12:00", "2024.03.13 12:00"),
        ("Sat 02/03/2024 12:00", "12:00 13/03/2024"),
        ("02-Mar-24 12 PM", "Wed Mar 13 12:00:00 2024"),
        ("02/Mar/2024:05:00:00 -0700", "13/Mar/2024:17:30:00 +0530"),
        ("Sat Mar 02 2024 13:00:00 GMT+0100 (CET)", "2024-03-13 14:00 UTC+2"),
        ("3/2/2024, 12:00:00\u202fPM", "3/13/2024, 12:00:00\u202fPM"),
        ("20240302120000", "20240313120000"),
    ],
)
def test_spellings_of_a_date_agree(read, cells):
    assert seconds(read, cells) == [NOON, NOON + 11 * 86400]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["02/03/2024 12:00"], "row 2: .* order of day and month is ambiguous"),
        (["13/03/2024", "03/13/2024"], "row 3: start: expected a month up to 12"),
        (["2024-03-02 12:00Z", "2024-03-02 12:00"], "row 3: .* time zone in every row"),
        (["24/03/02", "24/03/13"], "row 2: .* order of year, day and month is ambiguous"),
        (["2024-03-02", "2024-13-03"], "row 3"),
        (["2024-03-02", "2024-03-02", "1234"], "row 4"),
        (["2024-03-02", "March 2024"], "row 3"),
        (["Mar 2 12:00:00"], "row 2: .* date with its year"),
        (["13.03.2024 12.30"], "row 2"),
        (["2024-03-02 12:00 CEST"], "row 2"),
        (["2024-03-02 12:00", "2024-03-02 12:61"], "row 3: .* got '2024-03-02 12:61'"),
        (["2024-03-02 12:00 13:30"], "row 2"),
        (["2024-03-02", "2024-03-02 12:0\x001"], "row 3"),
        (["12:00:00"], "row 2: .* date with its year"),
        (["2024-03-02", "now"], "row 3"),
        (["2024-03-02", "2024-02-30"], "row 3"),
    ],
)
def test_unclear_dates_are_named(read, cells, message):
    with pytest.raises(InputError, match=message):
        seconds(read, cells)


def test_a_stated_order_of_day_and_month_settles_it(read):
    assert seconds(read, ["02/03/2024 12:00"], dates="day-first") == [NOON]
    assert seconds(read, ["03/02/2024 12:00"], dates="month-first") == [NOON]
    assert seconds(read, ["24/03/02 12:00"], dates="year-first") == [NOON]


@pytest.mark.parametrize(
    ("form", "step_us"),
    [
        ("%Y-%m-%dT%H:%M:%S.%f%z", 1),
        ("%d.%m.%Y %H:%M:%S,%f", 1),
        ("%-m/%-d/%y %-I:%M:%S %p", 10**6),
        ("%a, %d %b %Y %H:%M %z", 60 * 10**6),
    ],
)
def test_random_dates_come_back_as_python_wrote_them(read, monkeypatch, form, step_us):
    monkeypatch.setattr(hours, "_CELLS_AT_A_TIME", 64)
    rng = np.random.default_rng(0)
    since_us = rng.integers(0, 10**13, 300) // step_us * step_us
    zone = datetime.timezone(datetime.timedelta(minutes=-210 * ("%z" in form)))
    first = datetime.datetime.fromtimestamp(NOON, zone)
    cells = [(first + datetime.timedelta(microseconds=int(n))).strftime(form) for n in since_us]
    found = seconds(read, [*cells, "", " n/a "])
    assert found[:-2] == pytest.approx(NOON + since_us / 1e6, abs=5e-7, rel=0)
    assert np.isnan(found[-2:]).all()


def test_lengths_are_hours_minutes_and_seconds(read):
    table = read("start;x\n100:00:01,5;1\n2 days, 0:01:00;1\n", ["start"])
    assert times.lengths(table, "start").values.tolist() == [360001.5, 172860]
    with pytest.raises(InputError, match="row 2: start: expected hours:minutes:seconds"):
        times.lengths(read("start\n1:30\n", ["start"]), "start")
