"""`search` on shifted SMD problems, given half of BL-CMA-ES's published evaluations.

`python -m tests.speed.smd_accuracy` prints the table in docs/smd.md.
"""

import math
import time
from typing import NamedTuple

import numpy as np

import bilevel
from benchmarks.reporting.chapters.smd_published import FIGURES
from solvers import Run
from solvers.journal import Journal
from solvers.search.general.solver import Search

TARGET = 1e-6


class Accuracy(NamedTuple):
    leader_error: float
    follower_error: float
    evaluations_to_target: float
    """Until the report from which both errors stay within the target."""
    cpu_s_to_target: float


class _LoggedRun(Run):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.log, self._cpu_start_s = [], time.process_time()

    def report(self, solution):
        if not self.log or solution["x"] != self.log[-1][0]:
            self.log.append(
                (solution["x"], self.evaluations, time.process_time() - self._cpu_start_s)
            )


def published_evaluations(name):
    figures = FIGURES[name]
    return figures.leader_evaluations + figures.follower_evaluations


def accuracy(problem, seed):
    allowed = int(published_evaluations(problem.group)) // 2
    run = _LoggedRun(problem, Journal(3600, problem.packed_size_bytes), seed, allowed)
    Search().solve(problem, run)
    final, reached = None, (math.inf, math.inf)
    for x, *effort in reversed(run.log):
        metrics = bilevel.referee(problem, {"x": x}).metrics
        errors = [metrics.get(key, math.inf) for key in ("leader_error", "follower_error")]
        final = final or errors
        if max(errors) > TARGET:
            break
        reached = effort
    return Accuracy(*final, *reached)


def trials(name, count):
    return [accuracy(problem, seed) for seed, problem in enumerate(bilevel.instances(name, count))]


def medians(results):
    return Accuracy(*np.median(results, axis=0))


def print_table(names, count=11):
    for name in names:
        results = trials(name, count)
        typical, solved = medians(results), sum(max(result[:2]) <= TARGET for result in results)
        print(
            f"| `{name}` | {typical.leader_error:.0e} | {typical.follower_error:.0e} | {solved} "
            f"| {typical.evaluations_to_target:,.0f} | {published_evaluations(name):,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    print_table([f"smd{number}{size}" for size in ("", "-d10") for number in range(1, 13)])
