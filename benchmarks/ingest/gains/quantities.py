"""From path loss, SINR or CQI to gain."""

import argparse

import numpy as np

from bilevel.slicing.file import SlicingFile
from bilevel.tables import Table
from bilevel.variables import Floats

# fmt: off
CQI_EFFICIENCY = {
    "table-1": (0, 0.1523, 0.2344, 0.3770, 0.6016, 0.8770, 1.1758, 1.4766,
                1.9141, 2.4063, 2.7305, 3.3223, 3.9023, 4.5234, 5.1152, 5.5547),
    "table-2": (0, 0.1523, 0.3770, 0.8770, 1.4766, 1.9141, 2.4063, 2.7305,
                3.3223, 3.9023, 4.5234, 5.1152, 5.5547, 6.2266, 6.9141, 7.4063),
}
"""In bit/s/Hz, from TS 38.214 Tables 5.2.2.1-2 and 5.2.2.1-3."""
# fmt: on

_NO_SIGNAL_DB = -400.0
_HIGHEST_CQI = 15
_LARGEST_DB = 300


def plausible_values(table: Table, column: str, args: argparse.Namespace) -> Floats:
    """A gain above 0 dB or a loss below it is refused, as a likely slip of sign."""
    values = table.numbers(column)
    if args.quantity == "cqi":
        low, high, expected = 0.0, _HIGHEST_CQI, f"a CQI from 0 to {_HIGHEST_CQI}"
    elif args.unit == "db":
        low = 0 if args.quantity == "path-loss" else -_LARGEST_DB
        high = 0 if args.quantity == "gain" else _LARGEST_DB
        expected = f"a {args.quantity} from {low} to {high} dB"
    else:
        low = 1 if args.quantity == "path-loss" else 0
        high = 1 if args.quantity == "gain" else 10 ** (_LARGEST_DB // 10)
        expected = f"a linear {args.quantity} from {low} to {high:g}"
    table.require(~((values < low) | (values > high)), column, expected)
    return values


def gains_db(
    values: Floats, template: SlicingFile, even_power_w: float, args: argparse.Namespace
) -> tuple[Floats, list[str]]:
    """An SINR becomes the gain that gives it back at the reference power, over the noise."""
    notes = []
    if args.quantity == "cqi":
        efficiencies = CQI_EFFICIENCY[args.unit]
        notes.append(
            f"CQI: {(values % 1 > 0).sum():,} fractional values interpolated; "
            f"{(values < 1).sum():,} below 1, where 0 is no signal (name placeholders by --missing)"
        )
        values = 2 ** np.interp(values, range(len(efficiencies)), efficiencies) - 1
    with np.errstate(divide="ignore"):
        level_db = values if args.unit == "db" else 10 * np.log10(values)
    if args.quantity == "path-loss":
        level_db = -level_db
    elif args.quantity != "gain":
        power_w = args.reference_power or even_power_w
        level_db = level_db - snr_over_gain_db(template, power_w)
        notes.append(f"The values are taken to hold at {power_w:.4g} W on a sub-channel")
    return np.maximum(level_db, _NO_SIGNAL_DB), notes


def snr_over_gain_db(template: SlicingFile, power_w: float) -> float:
    noise_dbw = template.noise_dbm_per_hz - 30 + 10 * np.log10(template.subchannel_bandwidth_hz)
    return 10 * np.log10(power_w) - noise_dbw
