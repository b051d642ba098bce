from pathlib import Path

import numpy as np
import pytest

import bilevel

GAINS = [[[-80, -81], [-90, -91]], [[-82, -83], [-92, -93]]]
LONG = "t,ue,prb,g\n" + "".join(
    f"{t},{ue},{prb},{GAINS[t][u][k]}\n"
    for t in (1, 0)
    for u, ue in [(1, "y"), (0, "x")]
    for k, prb in [(1, 10), (0, 2)]
)
IN_DB = "gains --quantity gain --unit db "


def cells(folder="out"):
    return [bilevel.load(path) for path in sorted(Path(folder).glob("*.json"))]


def gains(folder="out"):
    return [[u.gain_db for s in cell.file.slices for u in s.users] for cell in cells(folder)]


@pytest.mark.parametrize(
    ("options", "texts"),
    [
        ("--value g --time t --user ue --subchannel prb", [LONG]),
        ("--value g* --user ue", ["ue,g10,g2\ny,-91,-90\nx,-81,-80\ny,-93,-92\nx,-83,-82\n"]),
        ("--value a b --rows snapshots", ["a,b\n-80,-81\n-82,-83\n", "b;a\n-91;-90\n-93;-92\n"]),
        ("--value * --no-header --rows snapshots", ["-80 -81\n-82 -83\n", "-90;-91\n-92;-93\n"]),
        ("--value a b --rows snapshots --stretches 2", ["a,b\n-80,-81\n-82,-83\n-90,-91\n-92,-93"]),
        (
            "--value * --wide users --subchannel k --time t",
            ["t,k,y,x\n0,-2,-90,-80\n0,-1,-91,-81\n1,-2,-92,-82\n1,-1,-93,-83\n"],
        ),
    ],
)
def test_every_shape_of_table_gives_the_same_cells(ingest, options, texts):
    ingest(f"{IN_DB} --template paper {options}", *texts)
    assert gains() == GAINS
    assert cells()[0].file.total_power_w == 12


@pytest.mark.parametrize(
    ("options", "cell", "efficiency"),
    [
        ("--quantity sinr --unit db", 0, 1),
        ("--quantity sinr --unit linear", 7, 3),
        ("--quantity cqi --unit table-1", 15, 5.5547),
        ("--quantity cqi --unit table-2", 2.5, (0.3770 + 0.8770) / 2),
        ("--quantity cqi --unit table-1", 0, 0),
        ("--quantity path-loss --unit db", 174 + 30 - 10 * np.log10(180e3 / 0.6), 1),
    ],
)
def test_a_wideband_value_comes_back_at_the_even_power(ingest, options, cell, efficiency):
    ingest(f"gains --value v --template paper {options}", f"v\n{cell}\n")
    (snr_per_w,) = cells()[0].cell.snr_per_w
    assert np.log2(1 + 0.6 * snr_per_w) == pytest.approx([efficiency] * 20, abs=1e-9)


def test_a_missing_value_drops_its_snapshot_and_shifts_no_other(ingest):
    printed = ingest(IN_DB + "--value g --missing 0", "g\n-1\n0\n-3\n", "g\n-4\n-5\n-6\n")
    assert np.array(gains())[:, :, 0].tolist() == [[-1, -4], [-3, -6]]
    assert "1 with a missing value (first in row 3)" in printed


def test_intervals_align_users_and_slices_are_named(ingest):
    text = "t,ue,s,g\n1000,a,urllc,-10\n1400,a,URLLC,-20\n1700,b,eMBB,-30\n2100,b,eMBB,-40\n"
    ingest(IN_DB + "--value g --user ue --slice s --time t --time-unit ms --interval 1", text)
    assert np.array(gains())[:, :, 0].tolist() == [[-30, -15]]
    assert [each.name for each in cells()[0].file.slices] == ["eMBB", "uRLLC"]


def test_a_placeholder_for_a_value_may_be_a_time(ingest):
    ingest(IN_DB + "--value g --time t --missing 0", "t,g\n0,-1\n1,0\n2,-3\n")
    assert np.array(gains())[:, 0, 0].tolist() == [-1, -3]


def test_the_default_template_takes_the_size_of_the_table(ingest):
    printed = ingest(IN_DB + "--value a b --user ue", "ue,a,b,note\n1,-80,-80,\n2,-80,-80,\n")
    (cell,) = cells()
    assert cell.file.total_power_w == pytest.approx(10**1.9 * 2 / 51)
    # An mMTC and an eMBB user, at the cap, are promised 1 and 2 twentieths at 4 bit/s/Hz.
    assert f"take {3 / 20 * 4 / 7.4063:.0%} of the sub-channels" in printed
    assert "Columns ignored: 'note'" in printed


@pytest.mark.parametrize(
    ("options", "text", "message"),
    [
        ("gains --quantity sinr --value g", LONG, "--unit: expected db or linear"),
        ("gains --quantity cqi --unit table-1 --value g", "g\n1\n16\n", "row 3: g: expected a CQI"),
        ("gains --quantity path-loss --unit db --value g", LONG, "row 2: g: expected a path-loss"),
        (IN_DB + "--value g --time t --user ue", LONG, "row 3 of t0.csv: a second value"),
        (IN_DB + "--value a b", "a,b\n-1,-1\n-1,-1\n", "rows are ambiguous"),
        (IN_DB + "--value g --time t --user u", "t,u,g\n0,a,-1\n1,b,-1\n", "give --interval"),
        (IN_DB + "--value g --user u --slice s", "u,s,g\na,mMTC,-1\na,eMBB,-1\n", "one slice for"),
        (IN_DB + "--value g --time t --interval 1", "t,g\n0,-1\n", "--time-unit"),
        (IN_DB + "--value g --train-share 0.5", "g\n-1\n", "at least 3 blocks"),
        (IN_DB + "--value *", ",".join(map(str, range(4097))) + '\n"', "4,096 sub-channels"),
        (IN_DB + "--value a b --user u", "u,a,b\nx,-1,-1\ny,,-1\n", "lacks 'y' on 'a'"),
        (IN_DB + "--value g --template scenario-1", LONG, "expected a slicing file"),
        (IN_DB + "--value g --rows users", "g\n" + "-1\n" * 10_001, "at most 10,000 users"),
        (
            IN_DB + "--value g --subchannel k",
            "k,g\n" + "".join(f"{k},-1\n" for k in range(4097)),
            "at most 4,096 sub-channels",
        ),
    ],
    ids=lambda given: given[:30],
)
def test_bad_input_is_named_and_leaves_nothing(ingest, options, text, message):
    assert message in ingest(options, text, code=2)
