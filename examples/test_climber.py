from pathlib import Path

from solvers.testing import SolverConformance


class TestClimber(SolverConformance):
    solver = Path(__file__).with_name("climber.py")
