"""A finished comparison of any size, whose trials are scaled copies of a few real ones.

    python -m tests.speed.large_study SHAPE TRIALS FOLDER

It prints the seconds that planning and resuming take, as JSON.
"""

import json
import sys
import time
from pathlib import Path

from benchmarks import cli

SHAPES = {
    "default": (["slicing", "admission"], None, 1, 38),
    "many instances": (["slicing"], ["equal", "fixed"], 1, 2),
    "anytime": (["slicing"], ["search", "nblea-exact", "policy", "exact"], 5, 20),
}
"""The suites, the solvers, the seeds, and about how many trials each of `--instances` adds."""
BUDGET_S = 0.3


def main(shape, trials, folder):
    import numpy as np

    from benchmarks.planning import planner
    from benchmarks.results import manifest
    from benchmarks.results.store import Store
    from benchmarks.running import comparison

    suites, solvers, seeds, count = SHAPES[shape]

    def run(instances, seeds, out):
        start = time.perf_counter()
        request = planner.Request(suites, None, instances, solvers, list(range(seeds)), BUDGET_S)
        plan, problems = planner.plan(request)
        planning_s = time.perf_counter() - start
        return manifest.describe(plan, [shape], 2, 2, None), problems, Store(out), planning_s

    folder.mkdir(parents=True)
    described, problems, real, _ = run(1, 1, folder / "real")
    comparison.prepare(described.plan, problems)
    comparison.finish(described, problems, real)
    kinds = {t.key: (t.instance.group, t.entrant.label) for t in described.plan.trials()}
    copied, solutions = (
        {kinds[json.loads(line)["key"]]: line for line in (real.folder / name).open()}
        for name in ("trials.jsonl", "solutions.jsonl")
    )

    described, problems, store, planning_s = run(-(-int(trials) // count), seeds, folder)
    store.begin(described, problems)
    for key, model in real.models().items():
        store.add_model(key, model)
    rng = np.random.default_rng(0)
    scales = {instance: rng.uniform(0.8, 1.2) for instance in described.plan.instances}
    with store.trials_path.open("w") as lines, (folder / "solutions.jsonl").open("w") as bulk:
        for trial in described.plan.trials():
            line = json.loads(copied[kind := (trial.instance.group, trial.entrant.label)])
            if trial.instance.keeps_solutions:
                bulk.write(solutions.get(kind, "").replace(line["key"], trial.key))
            scaled = _scaled(line, scales[trial.instance], rng.uniform(0.97, 1))
            print(json.dumps(scaled | {"key": trial.key}), file=lines)

    start = time.perf_counter()
    comparison.finish(described, problems, store)
    return {"planning": planning_s, "resuming": time.perf_counter() - start}


def _scaled(line, scale, luck):
    line["bounds"] = [[seconds, bound * scale] for seconds, bound in line["bounds"]]
    places = [(line["verdict"], "value"), *((each, 1) for each in line["incumbents"])]
    for holder, key in [(line["verdict"], "claimed_value"), *places]:
        holder[key] = holder[key] and holder[key] * scale * luck
    return line


if __name__ == "__main__":
    cli.use_one_thread()
    print(json.dumps(main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))))
