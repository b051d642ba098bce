"""`exact` on linear problems with a continuous follower, against SCIP on the usual model."""

import math
import time

import numpy as np
import pytest

import bilevel
import solvers
from bilevel import catalog
from solvers.programming.linear.exact import Exact
from tests.bilevel.linear.oracles import SIGN, build, random_document


def scip_optimum(scip, document):
    """The follower's optimality conditions, with each complementarity as an SOS1 constraint."""
    model, leader, follower = scip.Model(), document["leader"], document["follower"]
    model.hideOutput()
    z = {
        each["name"]: model.addVar(lb=each["lower"], ub=each["upper"], vtype="CI"[each["integer"]])
        for each in [*leader["variables"], *follower["variables"]]
    }

    def total(terms):
        return scip.quicksum(factor * z[name] for name, factor in terms.items())

    ends = [
        {"terms": {each["name"]: 1}, "sense": sense, "rhs": each[end]}
        for each in follower["variables"]
        for sense, end in ((">=", "lower"), ("<=", "upper"))
    ]
    priced = []
    for index, row in enumerate([*leader["constraints"], *follower["constraints"], *ends]):
        way, equal = -1 if row["sense"] == ">=" else 1, row["sense"] == "=="
        slack = model.addVar(ub=0 if equal else None)
        model.addCons(way * (total(row["terms"]) - row["rhs"]) + slack == 0)
        if index >= len(leader["constraints"]):
            priced.append((way, row["terms"], price := model.addVar(lb=None if equal else 0)))
            if not equal:
                model.addConsSOS1([slack, price])
    for name in (each["name"] for each in follower["variables"]):
        pull = scip.quicksum(way * terms.get(name, 0) * price for way, terms, price in priced)
        model.addCons(pull == -SIGN[follower["sense"]] * follower["objective"].get(name, 0))
    model.setObjective(total(leader["objective"]), f"{leader['sense']}imize")
    model.optimize()
    return model.getObjVal() if model.getStatus() == "optimal" else math.inf


def documents(size):
    if size == "published":
        names = [name for name in catalog.LINEAR if "moore" not in name]
        return 10 * [bilevel.load(name).document() for name in names]
    rngs = (np.random.default_rng([size, seed]) for seed in range({5: 50, 10: 50, 20: 5}[size]))
    return [
        random_document(rng, sizes=[size, size], rows=size, whole=(False, False), top=10)
        for rng in rngs
    ]


@pytest.mark.parametrize("size", ["published", 5, 10, 20])
def test_exact_against_scip(benchmark, summary, peer, size):
    scip, cases = peer("pyscipopt"), documents(size)
    Exact().prepare()
    scip_optimum(scip, cases[0])
    start_s = time.process_time()
    theirs = [scip_optimum(scip, document) for document in cases]
    theirs_s, start_s = time.process_time() - start_s, time.process_time()
    results = benchmark.pedantic(lambda: [solvers.solve(build(d), Exact(), 60) for d in cases])
    ours_s = time.process_time() - start_s
    ours = [result.bound if result.details["optimal"] else math.inf for result in results]
    assert ours == pytest.approx(theirs, rel=1e-5)
    what = f"linear exact, {size if size == 'published' else f'{size} + {size} variables'}"
    summary.ratio(what, "SCIP with SOS1", ours=ours_s, theirs=theirs_s, unit="CPU s")
