"""Small scenarios and traces, and the refereed result of a policy."""

import numpy as np

import bilevel
import solvers
from bilevel import catalog


def slice_class(levels, arrival_rate=1, service_rate=1, price=1, **more):
    rates = {"arrival_rate": arrival_rate, "service_rate": service_rate, "price": price}
    return {"levels": levels, "probabilities": [1 / len(levels)] * len(levels)} | rates | more


def link(capacity, *classes, **more):
    named = [{"name": f"c{index}"} | fields for index, fields in enumerate(classes)]
    document = {"kind": "admission", "format": 1, "name": "link", "switch_rate": 5}
    return catalog.from_document(document | {"capacity": capacity, "classes": named} | more)


def write_trace(path, requests):
    """`requests` holds (time, class index, bandwidth, duration, parent row or -1)."""
    lines = ["id,time,class,kind,bandwidth,duration,parent"]
    for row, (time, index, bandwidth, duration, parent) in enumerate(requests):
        kind, parent_id = ("scale", parent) if parent >= 0 else ("deploy", "")
        lines.append(f"{row},{time},c{index},{kind},{bandwidth},{duration},{parent_id}")
    path.write_text("\n".join(lines))
    return path


def solution(problem, solver, seed=0):
    result = solvers.solve(problem, solver, seed=seed)
    assert result.status == "ok", result.message
    return result.solution


def verdict(problem, solver, seed=0):
    return bilevel.referee(problem, solution(problem, solver, seed))


def decisions(problem, solver, seed=0):
    return problem.read_solution(solution(problem, solver, seed))


def revenues(instances, solver):
    return np.array([verdict(each, solver, seed).value for seed, each in enumerate(instances)])


def erlang_b(servers, offered):
    blocking = 1.0
    for count in range(1, servers + 1):
        blocking = offered * blocking / (count + offered * blocking)
    return blocking
