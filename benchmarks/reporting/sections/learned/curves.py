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

_COLUMNS, _MOST_PANELS, _MOST_CURVES = 3, 12, 3
_MOST_POINTS = 200


def figures(used: list[Use]) -> list[Figure]:
    """Drawing is slow, and each model has all its curves in its folder. So few are shown here."""
    validated = [use for use in used if all(m.curves.get(VALIDATION) for m in use.models)]
    firsts: dict[str, Use] = {}
    for use in used:
        firsts.setdefault(use.models[0].job.solver, use)
    detailed = [use for use in firsts.values() if use.models[0].curves.keys() - {VALIDATION}]
    return [
        *(
            _validation(validated[first : first + _MOST_PANELS], first // _MOST_PANELS)
            for first in range(0, len(validated), _MOST_PANELS)
        ),
        *(_details(use, f"learned-curves-{place}") for place, use in enumerate(detailed, 1)),
    ]


def _validation(used: list[Use], page: int) -> Figure:
    rows, columns = math.ceil(len(used) / _COLUMNS), min(len(used), _COLUMNS)
    figure = matplotlib.figure.Figure((style.WIDTH_IN * (columns + 1) / 4, 0.2 + 2.0 * rows))
    for place, use in enumerate(used, 1):
        axes = figure.add_subplot(rows, columns, place)
        for model in use.models:
            points = _thinned(model.curves[VALIDATION])
            axes.plot(*zip(*points, strict=True), marker="." * (len(points) < 30), color=style.INK)
            if model.chosen_iteration is not None:
                axes.axvline(model.chosen_iteration, color=style.INK, linestyle=":", linewidth=1)
        title = f"{short(use.models[0].job.solver, 16)}, {duration(use.training_seconds)}"
        axes.set_title(f"{title}\n{_where(use, 26)}", fontsize="medium")
        axes.locator_params(nbins=4)
    figure.supxlabel("Iteration", fontsize="medium")
    figure.supylabel("Value in validation", fontsize="medium")
    caption = (
        "Each model during training, on validation instances, with where it is used and its "
        "training time. A dotted line is the iteration that was kept."
    )
    return Figure("learned-validation" + f"-{page + 1}" * bool(page), caption, figure, bool(page))


def _details(use: Use, name: str) -> Figure:
    model = use.models[0]
    titles = [title for title, points in model.curves.items() if points and title != VALIDATION]
    thinned = {title: _thinned(model.curves[title]) for title in titles[:_MOST_CURVES]}
    drawing = curves.draw(model.model_copy(update={"curves": thinned}))
    for axes in drawing.axes:
        axes.locator_params(nbins=3)
    caption = (
        f"Training curves of {use.solver}, as used on {_where(use, 60)}. The model's folder has "
        "them all."
    )
    return Figure(name, caption, drawing, folded=True)


def _where(use: Use, most: int) -> str:
    return short("; ".join(use.groups), most)


def _thinned(points: list[list[float]]) -> list[list[float]]:
    """A long curve as the means of equal runs of points."""
    runs = np.array_split(np.array(points), min(len(points), _MOST_POINTS))
    return [run.mean(axis=0).tolist() for run in runs]
