import numpy as np
import pytest

from bilevel import InputError
from bilevel.tables import Spelling, read_table, table, times

CLEAN = "start,size,class\n1.5,20,NA\n2.25,1300,video\n"
NOON = 1709380800.0  # 2 March 2024, 12:00 UTC


@pytest.fixture
def read(tmp_path):
    def read(text, columns=("start", "size", "class"), **spelling):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.csv", columns, ["class"], Spelling(**spelling))

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", "  ").replace("\n", " \n"),
        CLEAN.replace(",", " , "),
        "start;size;class\n1,5;20.0;NA\n2,25;1300.0;video\n",
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n,,\r\n"),
        'The "start size class log\n\n' + CLEAN,
        'CLASS,,S_ize, Start \nNA,,20,"1,5"\nvideo,,1300,"2,25"\n',
    ],
)
def test_files_as_people_save_them_give_the_same_cells(read, text):
    found = read(text)
    assert found.numbers("start").tolist() == [1.5, 2.25]
    assert found.numbers("size").tolist() == [20, 1300]
    assert found.labels("class")[1] == ["NA", "video"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start;size;class\n1;1.300;a\n", "row 2: size: '1.300' is ambiguous"),
        ('start,size,class\n1,"1,300",a\n', "row 2: size: '1,300' is ambiguous"),
        ("start;size;class\n1,5;1.300;a\n", "row 2: size: expected a number such as 1234,5"),
        ("start,size,class\n1,1,300,a\n", "row 2: expected only 3 cells"),
        ("start,size,class\n1,1,a,,7\n", "row 2: expected only 3 cells"),
        (CLEAN + "1,1,a,,7\n", "row 4: expected only 3 cells"),
        ("start size class\n1 2 a\n3 4\n", "row 3: expected 3 cells"),
        ("start,size,class\n\n1,5 MB,a\n", "row 3: size: expected a number .* got '5 MB'"),
        ("start,size,class\n1,True,a\n", "row 2: size: expected a number"),
        ("start,sizes,class\n", "unknown column 'size'; did you mean 'sizes'"),
        ("start,Size,SIZE,class\n", "'size'; it is there twice"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_what_could_be_misread_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text).numbers("size")


@pytest.mark.parametrize("mark", ",.")
def test_a_stated_decimal_mark_settles_it(read, mark):
    text = f"start;size;class\n1;1{mark}300;a\n"
    assert read(text, decimal=mark).numbers("size").tolist() == [1.3]


def test_missing_values_and_placeholders_are_nan(read):
    found = read("start,size,class\n1,,a\n1,N/A ,a\n1,-999.0,a\n1,4,a\n", missing=["-999"])
    assert np.array_equal(found.numbers("size"), [np.nan] * 3 + [4], equal_nan=True)


def test_rows_keep_their_numbers_and_values_across_chunks(read, monkeypatch):
    monkeypatch.setattr(table, "_CELLS_AT_A_TIME", 4)
    found = read("start,size,class\n1,2,a\n1,3,a\n\n\n1,,b\n1,,b\n1,0.5,c\n1,- ,a\n")
    assert found.cells.index.tolist() == [2, 3, 6, 7, 8, 9]
    assert np.nansum(found.numbers("size")) == 5.5
    assert found.labels("class")[0].tolist() == [0, 0, 1, 1, 2, 0]


def test_too_many_rows_are_refused_before_they_are_parsed(read, monkeypatch):
    monkeypatch.setattr(table, "MOST_ROWS", 2)
    assert len(read(CLEAN)) == 2
    with pytest.raises(InputError, match="at most 2 requests"):
        read(CLEAN + '"never closed\n')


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
        ("20240302120000", "20240313120000"),
    ],
)
def test_spellings_of_a_date_agree(read, cells):
    assert seconds(read, cells) == [NOON, NOON + 11 * 86400]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["02/03/2024 12:00"], "row 2: .* order of day and month is ambiguous"),
        (["13/03/2024", "03/13/2024"], "row 3: start: expected the day before the month"),
        (["2024-03-02 12:00Z", "2024-03-02 12:00"], "row 3: .* time zone in every row"),
        (["12:00:00"], "row 2: .* date with its year"),
        (["2024-03-02", "now"], "row 3"),
        (["2024-03-02", "2024-02-30"], "row 3"),
    ],
)
def test_unclear_dates_are_named(read, cells, message):
    with pytest.raises(InputError, match=message):
        seconds(read, cells)


def test_a_stated_order_of_day_and_month_settles_it(read):
    assert seconds(read, ["02/03/2024 12:00"], day_first=True) == [NOON]
    assert seconds(read, ["03/02/2024 12:00"], day_first=False) == [NOON]
