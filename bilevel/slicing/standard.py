"""The two levels of the standard slicing model."""

import numpy as np

from bilevel.checking import BatchFunction
from bilevel.levels import Constraint, Level, Objective
from bilevel.slicing import formulas
from bilevel.slicing.cell import Cell
from bilevel.slicing.file import SlicingFile
from bilevel.slicing.objectives import FollowerObjective
from bilevel.variables import UNASSIGNED, Blocks, Floats, Variable


def leader_level(cell: Cell) -> Level:
    subchannels, slices = cell.snr_per_w.shape[1], len(cell.price)

    def overspent_w(x: Blocks, y: Blocks) -> Floats:
        return x["slice_power_w"].sum(axis=1) - cell.total_power_w

    return Level(
        variables=[
            Variable(
                "slice_of_subchannel",
                "categorical",
                (subchannels,),
                UNASSIGNED,
                slices - 1,
                "the slice of sub-channel k",
            ),
            Variable(
                "slice_power_w",
                "real",
                (slices,),
                0,
                cell.total_power_w,
                "budget p_n",
            ),
        ],
        sense="max",
        objective=Objective(
            "Σ_n c_n · Σ_{u in n} R_u + λ · (covered users)",
            lambda x, y: formulas.leader_values(cell, x.rows, y.rows),
        ),
        constraints=[
            Constraint(
                "total_power",
                "Σ_n p_n ≤ P",
                overspent_w,
                tolerance=formulas.TOLERANCE * cell.total_power_w,
                leader_only=True,
            ),
            Constraint(
                "slice_power_floor",
                "p_n ≥ pmin · (sub-channels of n)",
                lambda x, y: formulas.floor_shortfall_w(cell, x.rows),
                tolerance=0.0,
                leader_only=True,
            ),
        ],
        trusted=True,
    )


def follower_level(cell: Cell, objective: FollowerObjective) -> Level:
    shape = (cell.snr_per_w.shape[1],)

    def excess(which: int) -> BatchFunction:
        return lambda x, y: formulas.follower_excess(cell, x.rows, y.rows)[which]

    rules = [
        ("one_user", "each of its sub-channels has one of its users", formulas.UNSERVED),
        ("power_range", "pmin ≤ p_k ≤ pmax on its sub-channels", formulas.POWER_RANGE),
        ("slice_power", "Σ_k p_k ≤ p_n", formulas.OVERSPENT),
    ]
    return Level(
        variables=[
            Variable(
                "user_of_subchannel",
                "categorical",
                shape,
                UNASSIGNED,
                np.diff(cell.first_user).max() - 1,
                "the user of sub-channel k, within its slice",
            ),
            Variable("subchannel_power_w", "real", shape, 0, cell.max_power_w, "power p_k"),
        ],
        sense="max",
        objective=Objective(objective.formula, lambda x, y: objective.values(cell, x.rows, y.rows)),
        constraints=[Constraint(name, text, excess(which), 0.0) for name, text, which in rules],
        parties=len(cell.price),
        trusted=True,
    )


def notation(file: SlicingFile) -> str:
    efficiency = "log2(1 + p_k · g_uk / (N0 · w))"
    if file.max_spectral_efficiency is not None:
        efficiency = f"min({efficiency}, {file.max_spectral_efficiency:g})"
    lines = [
        f"R_u = Σ_{{k of u}} w · {efficiency} / 1e6, in Mbit/s; P_u = Σ_{{k of u}} p_k",
        "user u is covered when R_u ≥ Rmin_n; rd_u is its desired rate and g_uk its gain",
        f"the followers' objective is {file.follower_objective!r}",
        f"P = {file.total_power_w:g} W, pmin = {file.min_power_w:g} W, "
        f"pmax = {file.max_power_w:g} W, λ = {file.coverage_weight:g}, "
        f"w = {file.subchannel_bandwidth_hz:g} Hz, N0 = {file.noise_dbm_per_hz:g} dBm/Hz",
        *(
            f"slice {index} ({each.name}): users = {len(each.users)}, c_n = {each.price:g}, "
            f"Rmin_n = {each.min_rate_mbps:g} Mbit/s"
            for index, each in enumerate(file.slices)
        ),
    ]
    return "\n".join(f"  {line}" for line in lines)
