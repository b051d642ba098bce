"""Table III of Wu et al., and where it may be set beside our figures."""

from typing import Any

from bilevel.admission import AdmissionProblem, presets
from bilevel.admission.file import TEST_DEPLOYMENTS

Figures = dict[str, dict[str, float]]

KEYS = ("value", "acceptance", "acceptance_static", "acceptance_elastic", "acceptance_scale")

NOTE = (
    "Figures marked “paper” are from Table III of Wu et al., whose PPO is ppo-paper here. For the "
    "same rules the paper's revenues are higher, probably because its penalties are lighter by a "
    "rule that it does not state. It gives no prices either: ours were chosen to fit its table. "
    "So the acceptance ratios compare best."
)

_TABLE_III = {
    "scenario-1": {
        "ppo-paper": (1442.4, 0.630, 0.566, 0.313, 0.684),
        "fifo": (1408.2, 0.432, 0.588, 0.728, 0.400),
        "rand1": (599.6, 0.135, 0.350, 0.497, 0.071),
        "rand2": (1335.2, 0.411, 0.558, 0.682, 0.379),
    },
    "scenario-2": {
        "ppo-paper": (9472.2, 0.683, 0.758, 0.851, 0.666),
        "fifo": (9317.9, 0.653, 0.749, 0.869, 0.632),
        "rand1": (4081.7, 0.405, 0.493, 0.593, 0.378),
        "rand2": (8393.0, 0.621, 0.712, 0.810, 0.601),
    },
}


def figures(problem: AdmissionProblem) -> Figures:
    """By solver. Empty unless this is a scenario of the paper's, on traces of its protocol."""
    for name in _TABLE_III:
        alike = _numbers(problem) == _numbers(presets.paper(name))
        if alike and problem.source.deployments == TEST_DEPLOYMENTS:
            return published(name)
    return {}


def published(scenario: str) -> Figures:
    table = _TABLE_III[scenario]
    return {
        solver: dict(zip(KEYS, row, strict=True)) | {"margin": _margin(row, table["fifo"])}
        for solver, row in table.items()
    }


def _margin(row: tuple[float, ...], fifo: tuple[float, ...]) -> float:
    return row[0] / fifo[0] - 1


def _numbers(problem: AdmissionProblem) -> dict[str, Any]:
    """A scenario is known by these, whatever it is called."""
    unnamed: Any = {"name": True, "traces": True, "classes": {"__all__": {"name"}}}
    return problem.scenario.file.model_dump(exclude=unnamed)
