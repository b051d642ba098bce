"""Tune the split of `fixed` on a preset's training instances, and store it beside the rule."""

import argparse
import sys
from typing import cast

import numpy as np
from scipy.optimize import differential_evolution

import bilevel
from bilevel.catalog import PRESETS
from bilevel.slicing import SlicingProblem
from bilevel.variables import Floats
from solvers.rules.fixed import FORMAT, SPLITS_FOLDER, Split, apply_split

_FEWEST_INSTANCES, _MOST_INSTANCES = 8, 200
_GAINS = 36_000
"""In all instances together, within those limits: large cells cost more, and vary less."""
_GENERATIONS = 60
_CANDIDATES_PER_WEIGHT = 8


def _decisions(problem: SlicingProblem, candidates: Floats) -> Floats:
    leader = np.array([apply_split(problem, *np.split(row, 2)) for row in candidates])
    problem.repair_leader(leader)
    return leader


def mean_values(problems: list[SlicingProblem], candidates: Floats) -> Floats:
    """What each candidate earns on average. A row is sub-channel weights, then power weights."""
    total = np.zeros(len(candidates))
    for problem in problems:
        leader = _decisions(problem, candidates)
        total += problem.evaluate(leader, problem.respond(leader).rows).value
    return total / len(problems)


def tune(
    preset: str, seed: int, instances: int | None = None, generations: int = _GENERATIONS
) -> Split:
    gains = cast(SlicingProblem, bilevel.load(preset)).cell.snr_per_w.size
    instances = instances or int(np.clip(_GAINS // gains, _FEWEST_INSTANCES, _MOST_INSTANCES))
    problems = cast(list[SlicingProblem], bilevel.instances(preset, instances, seed, "train"))
    slices = problems[0].slice_count
    found = differential_evolution(
        lambda columns: -mean_values(problems, columns.T),
        bounds=[(0, 1)] * (2 * slices),
        strategy="rand1bin",
        maxiter=generations,
        popsize=_CANDIDATES_PER_WEIGHT,
        tol=0,
        seed=seed,
        polish=False,
        updating="deferred",
        vectorized=True,
    )
    decision = problems[0].solution(_decisions(problems[0], found.x[np.newaxis])[0])
    return Split(
        format=FORMAT,
        preset=preset,
        command=f"python -m solvers.rules.tune_fixed {preset} --seed {seed}",
        seed=seed,
        subchannels=[decision["slice_of_subchannel"].count(n) for n in range(slices)],
        power_w=decision["slice_power_w"],
        mean_training_value=float(-found.fun),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", choices=PRESETS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.seed < 0:
        parser.error(f"--seed: expected a whole number from 0, got {arguments.seed}")
    print("Tuning on training instances; this takes a few minutes at most.", file=sys.stderr)
    text = tune(arguments.preset, arguments.seed).model_dump_json(indent=2)
    (SPLITS_FOLDER / f"{arguments.preset}.json").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
