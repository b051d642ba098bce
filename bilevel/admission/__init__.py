"""The admission problem: a link accepts or refuses static and elastic slices as they arrive."""

from bilevel.admission.problem import AdmissionProblem
from bilevel.admission.scenario import DeclaredClass, DeclaredScenario, Scenario
from bilevel.admission.trace import Trace
from bilevel.admission.view import Serving, View

__all__ = [
    "AdmissionProblem",
    "DeclaredClass",
    "DeclaredScenario",
    "Scenario",
    "Serving",
    "Trace",
    "View",
]
