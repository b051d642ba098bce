import numpy as np
import pytest

import bilevel
from bilevel import InputError

HEADER = "id,time,class,kind,bandwidth,duration,parent\n"
BODY = "7,0.5,class-2,deploy,2,2.25,\n8,1,class-2,scale,6,1.75,7\n9,1.5,class-1,deploy,5,1,\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return bilevel.load("scenario-1").with_trace(tmp_path / "t.csv")

    return read


def revenue(problem):
    return bilevel.referee(problem, problem.solution(np.ones(len(problem.trace), bool))).value


def test_a_written_trace_reads_back_to_the_bit(tmp_path):
    problem = bilevel.load("scenario-2").drawn(1, deployments=40)
    problem.write_trace(tmp_path / "t.csv")
    assert problem.with_trace(tmp_path / "t.csv").trace.rows.tolist() == problem.trace.rows.tolist()


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "".join(reversed(BODY.splitlines(keepends=True))),
        "\ufeffMy trace\n\n" + (HEADER.upper() + "\n" + BODY + ",,,,,,\n").replace("\n", "\r\n"),
        (HEADER + BODY).replace(",", ";").replace(".", ","),
        (HEADER + BODY).replace(",", "\t"),
        (HEADER + BODY).replace(",", " , ").replace("deploy", "Deploy"),
        HEADER + BODY.replace(",7\n", ",7.0\n"),
        HEADER + BODY.replace("7,0", "a,0").replace(",7\n", ",a\n"),
        HEADER.replace("\n", ",note\n") + BODY.replace("\n", ",x\n"),
    ],
)
def test_files_as_people_save_them_give_the_same_trace(read, text):
    expected = read(HEADER + BODY).trace.rows.tolist()
    assert read(text).trace.rows.tolist() == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("10,1,class-2,scale,6,0.1,", "row 6: parent: expected the id"),
        ("10,1,class-2,scale,6,0.1,99", "row 6: parent: expected the id"),
        ("10,1,class-2,scale,6,0.1,8", "row 6: parent: expected the id of a deployment"),
        ("10,1,class-2,scale,6,1.76,7", "row 6: duration: .* outlive"),
        ("10,0.4,class-2,scale,6,0.1,7", "row 6: time"),
        ("10,1,class-1,scale,6,0.1,7", "row 6: class: expected the class of its parent"),
        ("10,1,class-9,deploy,2,1,", "row 6: unknown class 'class-9'"),
        ("10,1,class-0,leave,2,1,", "row 6: unknown kind 'leave'"),
        ("10,1,class-0,deploy,2,-1,", "row 6: duration: expected 0 or more"),
        ("10,soon,class-0,deploy,2,1,", "row 6: time: expected a number"),
        ("10,inf,class-0,deploy,2,1,", "row 6: time: expected a finite number"),
        ('10,"1,234",class-0,deploy,2,1,', "row 6: time: '1,234' is ambiguous"),
        ("10,1,class-0,deploy,,1,", "row 6: bandwidth"),
        ("10,1,class-0,deploy,2,1,7", "row 6: parent: expected none"),
        ("9,1,class-0,deploy,2,1,", "row 6: id"),
        ("10,1,class-0,deploy,2,1,,5", "row 6: .*only 7 cells"),
    ],
)
def test_a_bad_row_is_named(read, row, message):
    with pytest.raises(InputError, match=rf"t\.csv: {message}"):
        read(f"{HEADER}{BODY}\n{row}\n")


@pytest.mark.parametrize("text", ["", HEADER.replace("duration", "length") + BODY])
def test_a_missing_column_is_named(read, text):
    with pytest.raises(InputError, match="is missing"):
        read(text)


def test_a_trace_with_no_rows_earns_nothing(read):
    assert revenue(read(HEADER)) == 0


def test_requests_at_one_time_go_in_the_order_of_their_ids(read):
    rows = "10,1,class-0,deploy,10,1,\n9,1.0000000001,class-0,deploy,10,2,\n"
    assert revenue(read(HEADER + rows)) == pytest.approx(0.9 * 10 * 2)


@pytest.mark.parametrize(
    ("start", "early", "served"), [(0, 5e-10, 2), (0, 5e-9, 1), (1.7e9, 5e-7, 2)]
)
def test_bandwidth_that_ends_within_the_tolerance_is_free(read, start, early, served):
    rows = f"1,{start},class-0,deploy,10,1,\n2,{start + 1 - early!r},class-0,deploy,10,1,\n"
    assert revenue(read(HEADER + rows)) == pytest.approx(9 * served)
