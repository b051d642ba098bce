"""Training curves: every model's validation at a glance, and the rest folded away."""

import math

import matplotlib.figure
import numpy as np

from benchmarks.reporting import style
from benchmarks.reporting.blocks import Figure
from benchmarks.reporting.sections.learned.uses import Use
from benchmarks.reporting.wording import duration, short
from rl import curves
from rl.training import VALIDATION

_COLUMNS = 3
_MOST_POINTS = 200


def figures(used: list[Use]) -> list[Figure]:
    validated = [use for use in used if use.model.curves.get(VALIDATION)]
    detailed = [use for use in used if use.model.curves.keys() - {VALIDATION}]
    return [
        *([_validation(validated)] if validated else []),
        *(_all_curves(use, f"learned-curves-{place}") for place, use in enumerate(detailed, 1)),
    ]


def _validation(used: list[Use]) -> Figure:
    rows, columns = math.ceil(len(used) / _COLUMNS), min(len(used), _COLUMNS)
    figure = matplotlib.figure.Figure((style.WIDTH_IN * (columns + 1) / 4, 0.2 + 2.0 * rows))
    for place, use in enumerate(used, 1):
        axes = figure.add_subplot(rows, columns, place)
        points = _thinned(use.model.curves[VALIDATION])
        axes.plot(*zip(*points, strict=True), marker="." * (len(points) < 30), color=style.INK)
        if use.model.chosen_iteration is not None:
            axes.axvline(use.model.chosen_iteration, color=style.INK, linestyle=":", linewidth=1)
        title = f"{short(use.model.job.solver, 24)}\n{short(', '.join(use.groups), 18)}"
        axes.set_title(f"{title}, {duration(use.model.training_seconds)}", fontsize="medium")
        axes.locator_params(nbins=4)
    figure.supxlabel("Iteration", fontsize="medium")
    figure.supylabel("Value in validation", fontsize="medium")
    caption = (
        "Each model during training, on validation instances, with where it is used and its "
        "training time. The dotted line is the iteration that was kept."
    )
    return Figure("learned-validation", caption, figure)


def _all_curves(use: Use, name: str) -> Figure:
    thinned = {title: _thinned(points) for title, points in use.model.curves.items() if points}
    drawing = curves.draw(use.model.model_copy(update={"curves": thinned}))
    caption = f"All training curves of {use.solver}, as used on {short(', '.join(use.groups), 60)}."
    return Figure(name, caption, drawing, folded=True)


def _thinned(points: list[list[float]]) -> list[list[float]]:
    """A long curve as the means of equal runs of points."""
    runs = np.array_split(np.array(points), min(len(points), _MOST_POINTS))
    return [run.mean(axis=0).tolist() for run in runs]
