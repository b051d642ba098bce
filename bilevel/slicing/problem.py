"""The slicing model as a bi-level problem."""

from pathlib import Path
from typing import Any

import numpy as np

from bilevel.errors import InputError
from bilevel.files import check_format, validate
from bilevel.levels import BatchFunction, Constraint, Level, Objective
from bilevel.problem import Solution
from bilevel.slicing import follower as exact_follower
from bilevel.slicing import formulas, repair
from bilevel.slicing.cell import build_cell
from bilevel.slicing.file import FORMAT, SlicingFile
from bilevel.two_level import BilevelProblem, Followers, Response
from bilevel.variables import UNASSIGNED, Blocks, Floats, Variable


class SlicingProblem(BilevelProblem):
    """One cell. `file` holds its data as the JSON file names it, and `cell` as arrays."""

    kind = "slicing"
    value_of_nothing = 0.0

    def __init__(self, file: SlicingFile, group: str = "files") -> None:
        self.file = file
        self.name = file.name
        self.group = group
        self.cell = build_cell(file)
        self.user_count, self.subchannel_count = self.cell.snr_per_w.shape
        self.slice_count = len(file.slices)
        self.users_per_slice = np.diff(self.cell.first_user)
        self.slice_of_user = np.repeat(np.arange(self.slice_count), self.users_per_slice)
        self.leader = self._leader_level()
        self.follower = self._follower_level()
        self.notation = self._notation()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.file, self.group)  # The levels hold closures, which do not pickle.

    def _leader_level(self) -> Level:
        cell = self.cell

        def overspent_w(x: Blocks, y: Blocks) -> Floats:
            return x["slice_power_w"].sum(axis=1) - cell.total_power_w

        return Level(
            variables=[
                Variable(
                    "slice_of_subchannel",
                    "categorical",
                    (self.subchannel_count,),
                    UNASSIGNED,
                    self.slice_count - 1,
                    "the slice of sub-channel k",
                ),
                Variable(
                    "slice_power_w",
                    "real",
                    (self.slice_count,),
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
        )

    def _follower_level(self) -> Level:
        cell, shape = self.cell, (self.subchannel_count,)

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
                    self.users_per_slice.max() - 1,
                    "the user of sub-channel k, within its slice",
                ),
                Variable("subchannel_power_w", "real", shape, 0, cell.max_power_w, "power p_k"),
            ],
            sense="max",
            objective=Objective(
                "Σ over its covered users of (R_u / rd_u) ^ (P_u / p_n)",
                lambda x, y: formulas.follower_values(cell, x.rows, y.rows),
            ),
            constraints=[Constraint(name, text, excess(which), 0.0) for name, text, which in rules],
            parties=self.slice_count,
        )

    def _notation(self) -> str:
        file = self.file
        efficiency = "log2(1 + p_k · g_uk / (N0 · w))"
        if file.max_spectral_efficiency is not None:
            efficiency = f"min({efficiency}, {file.max_spectral_efficiency:g})"
        lines = [
            f"R_u = Σ_{{k of u}} w · {efficiency} / 1e6, in Mbit/s; P_u = Σ_{{k of u}} p_k",
            "user u is covered when R_u ≥ Rmin_n; rd_u is its desired rate and g_uk its gain",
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

    def document(self) -> dict[str, Any]:
        return self.file.model_dump(exclude_none=True)

    def read_solution(self, solution: Solution) -> tuple[Floats, Floats | None]:
        leader, follower = super().read_solution(solution)
        if follower is not None:
            owner = leader[0, : self.subchannel_count].astype(np.int64)
            members = self.users_per_slice[owner]
            for k in np.flatnonzero((owner >= 0) & (follower[0, : len(owner)] >= members)):
                raise InputError(
                    f"user_of_subchannel[{k}]: expected an index below {members[k]}, the number of "
                    f"users in slice {owner[k]}, got {follower[0, k]:g}"
                )
        return leader, follower

    def evaluate_followers(self, leader: Floats, follower: Floats) -> tuple[Floats, Floats]:
        # The same numbers as the levels give, with one pass for all three constraints.
        excess = formulas.follower_excess(self.cell, leader, follower)
        return formulas.follower_values(self.cell, leader, follower), excess.sum(axis=0)

    def followers(self, leader: Floats) -> Followers:
        owner = leader[:, : self.subchannel_count].astype(np.int64)
        given = owner >= 0
        lower = [np.where(given, 0.0, UNASSIGNED), given * self.cell.min_power_w]
        upper = [
            np.where(given, self.users_per_slice[owner] - 1.0, UNASSIGNED),
            given * self.cell.max_power_w,
        ]
        return Followers(np.hstack([owner, owner]), np.hstack(lower), np.hstack(upper))

    def repair_leader(self, leader: Floats) -> None:
        repair.repair_leader(self.cell, leader)

    def repair_follower(self, leader: Floats, follower: Floats) -> None:
        repair.repair_follower(self.cell, leader, follower)

    def respond(self, leader: Floats) -> Response:
        return Response(*exact_follower.respond(self.cell, leader, exact_follower.SOLVER_WORK))

    def best_response(self, leader: Floats) -> Response:
        return Response(*exact_follower.respond(self.cell, leader, exact_follower.REFEREE_WORK))

    def metrics(self, leader: Floats, follower: Floats) -> dict[str, Any]:
        rate, power = np.empty(self.user_count), np.empty(self.user_count)
        formulas.user_totals(self.cell, leader[0], follower[0], rate, power)
        needed = np.array([formulas.cover_rate_mbps(r) for r in self.cell.min_rate_mbps])
        squares = float(rate @ rate)
        return {
            "covered_users": int((rate >= needed[self.slice_of_user]).sum()),
            "total_rate_mbps": float(rate.sum()),
            "user_rates_mbps": [
                part.tolist() for part in np.split(rate, self.cell.first_user[1:-1])
            ],
            "jain_index": float(rate.sum() ** 2 / (len(rate) * squares)) if squares else None,
            "fifth_percentile_rate_mbps": float(np.percentile(rate, 5)),
            "power_used_w": float(power.sum()),
        }


def from_document(document: dict[str, Any], folder: Path = Path()) -> SlicingProblem:
    check_format(document, FORMAT)
    return SlicingProblem(validate(SlicingFile, document))
