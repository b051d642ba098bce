"""Groups of made-up trials, for testing what is computed from them."""

from benchmarks.planning.entrants import Entrant, Retraining
from benchmarks.planning.plans import Instance, Trial
from benchmarks.results.finished import Finished
from benchmarks.results.records import Incumbent, Record
from benchmarks.statistics.scores import Group
from bilevel import Verdict
from solvers.journal import Counts


def record(*reports, bound=None, certified=True, seconds=1.0, **fields):
    """Each report is a value, or (seconds, value). A value of None is infeasible.

    `bound` is a number, or a list of (seconds, bound).
    """
    timed = [report if isinstance(report, tuple) else (1e-5, report) for report in reports]
    incumbents = [Incumbent(time, value, certified, Counts(0, 0, 0)) for time, value in timed]
    last = timed[-1][1] if timed else None
    fields["verdict"] = Verdict(
        feasible=last is not None, value=last, certified=certified and bool(timed)
    )
    bounds = bound if isinstance(bound, list) else [] if bound is None else [(0.0, bound)]
    return Record(status="ok", incumbents=incumbents, bounds=bounds, seconds=seconds, **fields)


def group(sense="max", value_of_nothing=0.0, name="group", dimensions=(), blocks=(), **solvers):
    """For each solver and instance: a value, a record, or a list of them with one for each seed.

    A solver is a user's if it is called "user", and learns if its name starts with "learned". If it
    starts with "retrained", its seeds are training seeds.
    """
    trials = {}
    for label, outcomes in solvers.items():
        learned = label.startswith(("learned", "retrained"))
        entrant = Entrant(
            key=label, label=label, spec=label, built_in=label != "user", learned=learned
        )
        for index, seeds in enumerate(outcomes):
            instance = Instance(
                key=str(index),
                name=str(index),
                suite="suite",
                group=name,
                dimensions=dimensions,
                block=blocks[index] if blocks else "",
                sense=sense,
                optimum=None,
                value_of_nothing=value_of_nothing,
            )
            for seed, each in enumerate(seeds if isinstance(seeds, list) else [seeds]):
                made = each if isinstance(each, Record) else record(each)
                trial = Trial(instance, entrant, seed, 1.0, 1.0)
                if label.startswith("retrained"):
                    training = Retraining(key=str(seed), problem_key="", seed=seed, seconds=1)
                    trial = trial._replace(
                        entrant=entrant.model_copy(update={"training": training})
                    )
                finished = Finished(trial, made)
                trials.setdefault(instance, []).append(finished)
    return Group(trials)
