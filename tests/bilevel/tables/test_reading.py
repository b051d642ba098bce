import numpy as np
import pytest

from bilevel import InputError
from bilevel.tables import reading

CLEAN = "start,size,class\n1.5,20,NA\n2.25,1300,video\n"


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
        "Log,,\n" + CLEAN,
        "# " + CLEAN.replace(",", " "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        'start,size,class\n"1.5","20.0","NA"\n"2.25","1,300.0","video"\n',
        "start;size;class\n1,5;20,0;NA\n2,25;1.300,0;video\n",
        "start;size;class\n1,5;20;NA\n2,25;1\u202f300;video\n",
        "start;size;class\n1.5;2e1;NA\n2.25;1'300;video\n",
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
        ("start;size;class\n1,5;1.300;a\n", "row 2: size: '1.300' is ambiguous"),
        ('start,size,class\n1,2.5,a\n1,"1,300",a\n', "row 3: size: '1,300' is ambiguous"),
        ('start,size,class\n1,2.5,a\n1,"1,5",a\n', "row 3: size: expected a number such as 1234.5"),
        (CLEAN + '1,"1,a\n', "row 4: expected its quotation mark to be closed"),
        ("id,start,size,class\n1,2,3,a\nTotal:,2,3,\n\n", "row 3: expected no row of totals"),
        ("start\tsize\tclass\n1\t25\ta\n1\t1.300\ta\n", "row 3: size: '1.300' is ambiguous"),
        ("1,2,a\n", "a column is missing"),
        (CLEAN.replace("video", "vid\xe9o").encode("cp1252"), "its --encoding"),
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


def test_a_stated_decimal_mark_leaves_the_other_to_group(read):
    assert read("start;size;class\n1;1.300;a\n", decimal=",").numbers("size").tolist() == [1300]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_stated_encoding_is_read(read, encoding):
    found = read(CLEAN.replace("video", "vid\xe9o").encode(encoding), encoding=encoding)
    assert found.labels("class")[1] == ["NA", "vid\xe9o"]


def test_a_first_row_of_numbers_is_not_taken_for_a_header(read):
    text = "-80.5,-81\n-82,-83\n"
    with pytest.raises(InputError, match="--no-header"):
        read(text, ["*"])
    assert read(text, ["*"], has_header=False).numbers("1").tolist() == [-80.5, -82]
    assert read("Gains,\n0,1\n" + text, ["*"]).numbers("1").tolist() == [-81, -83]


def test_a_header_may_be_longer_than_one_csv_cell(read):
    names = [f"{'x' * 2000}{number}" for number in range(70)]
    assert read(f"{','.join(names)}\n{'1,' * 69}7\n", names[-1:]).numbers(names[-1]) == [7]


@pytest.mark.parametrize("first", ["2", "2,5"])
def test_a_grouped_number_far_down_is_not_taken_for_a_fraction(read, monkeypatch, first):
    monkeypatch.setattr(reading, "_CELLS_AT_A_TIME", 1)
    monkeypatch.setattr(reading, "_SAMPLE_CHARACTERS", 1)
    with pytest.raises(InputError, match=r"row 4: size: '1\.300' is ambiguous"):
        read(f"start;size;class\n1;{first};a\n1;3;a\n1;1.300;a\n").numbers("size")


def test_labels_that_look_like_numbers_stay_text(read):
    found = read("start,size,class\n1,1,1.1\n1,1,1.10\n1,1,07\n")
    assert found.labels("class")[1] == ["1.1", "1.10", "07"]


def test_missing_values_and_placeholders_are_nan(read):
    found = read("start,size,class\n1,,a\n1,N/A ,a\n1,-999.0,a\n1,4,a\n", missing=["-999"])
    assert np.array_equal(found.numbers("size"), [np.nan] * 3 + [4], equal_nan=True)


def test_rows_keep_their_numbers_and_values_across_chunks(read, monkeypatch):
    monkeypatch.setattr(reading, "_CELLS_AT_A_TIME", 4)
    found = read("start,size,class\n1,2,a\n1,3,a\n\n\n1,,b\n1,,b\n1,0.5,c\n1,- ,a\n")
    assert found.cells.index.tolist() == [2, 3, 6, 7, 8, 9]
    assert np.nansum(found.numbers("size")) == 5.5
    assert found.labels("class")[0].tolist() == [0, 0, 1, 1, 2, 0]


def test_too_many_rows_are_refused_before_they_are_parsed(read, monkeypatch):
    monkeypatch.setattr(reading, "MOST_ROWS", 2)
    assert len(read("A title\n" + CLEAN)) == 2
    with pytest.raises(InputError, match="at most 2 requests"):
        read(CLEAN + '"never closed\n')
