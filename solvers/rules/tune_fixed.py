"""Tune the split of `fixed` on training instances, and print the solver that uses it."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from typing import cast

import numpy as np
from scipy.optimize import differential_evolution

import bilevel
from bilevel import InputError, catalog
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


def _training_instances(source: str, seed: int, count: int | None) -> list[SlicingProblem]:
    problem = bilevel.load(source)
    draw = catalog.generator(problem)
    if not isinstance(problem, SlicingProblem) or draw is None:
        raise InputError(
            f"{source}: expected a slicing preset, or a recording that has training blocks"
        )
    affordable = _GAINS // problem.cell.snr_per_w.size
    count = count or int(np.clip(affordable, _FEWEST_INSTANCES, _MOST_INSTANCES))
    return [cast(SlicingProblem, draw(seed, index, "train")) for index in range(count)]


def tune(
    source: str, seed: int, instances: int | None = None, generations: int = _GENERATIONS
) -> Split:
    problems = _training_instances(source, seed, instances)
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
        preset=source,
        command=f"python -m solvers.rules.tune_fixed --problem {shlex.quote(source)} --seed {seed}",
        seed=seed,
        is_capped=problems[0].file.max_spectral_efficiency is not None,
        subchannels=[decision["slice_of_subchannel"].count(n) for n in range(slices)],
        power_w=decision["slice_power_w"],
        mean_training_value=float(-found.fun),
    )


def solver_of(split: Split) -> str:
    subchannels, power = (
        "/".join(f"{n:.6g}" for n in own) for own in (split.subchannels, split.power_w)
    )
    return f"fixed:subchannels={subchannels},power={power}"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m solvers.rules.tune_fixed", description=__doc__)
    parser.add_argument("--problem", required=True, help="a preset, or a recording's folder")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("--store", action="store_true", help="make it the preset's own split")
    args = parser.parse_args(argv)
    if args.store and args.problem not in catalog.PRESETS:
        parser.error(f"--store: expected a preset, got {args.problem!r}")
    print("Tuning on training instances, which takes a minute or more.", file=sys.stderr)
    try:
        split = tune(args.problem, args.seed)
    except InputError as error:
        parser.error(str(error))
    if args.store:
        (SPLITS_FOLDER / f"{args.problem}.json").write_text(split.model_dump_json(indent=2) + "\n")
    print(solver_of(split))


if __name__ == "__main__":
    main()
