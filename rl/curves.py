"""Drawing a model's learning curves."""

import math

from matplotlib.figure import Figure

from rl.models import Record
from rl.training import VALIDATION

_COLUMNS = 3


def draw(record: Record) -> Figure:
    """A panel for each curve, validation first, with the chosen iteration marked."""
    names = sorted(record.curves, key=lambda name: name != VALIDATION)
    rows = math.ceil(len(names) / _COLUMNS)
    figure = Figure(figsize=(3.4 * _COLUMNS, 2.6 * rows + 0.3), layout="constrained")
    figure.suptitle(f"{record.job.solver}, seed {record.job.seed}", parse_math=False)
    for place, name in enumerate(names, start=1):
        axes = figure.add_subplot(rows, _COLUMNS, place, xlabel="iteration")
        axes.set_title(name, parse_math=False)
        axes.plot(*zip(*record.curves[name], strict=True), marker="." if name == VALIDATION else "")
        if name == VALIDATION and record.chosen_iteration is not None:
            axes.axvline(record.chosen_iteration, color="grey", linestyle=":", label="chosen")
            axes.legend(loc="lower right")
    return figure
