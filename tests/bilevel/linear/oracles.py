"""Random linear problems, and their optima by methods that share nothing with the product."""

import copy
import itertools
import json
from pathlib import Path

import numpy as np

from bilevel.catalog import from_document

SIGN = {"min": 1, "max": -1}
PUBLISHED = json.loads((Path(__file__).parents[2] / "data/linear/expected.json").read_text())


def document_of(variables, leader, follower):
    """Both levels minimise, and the leader's variables start with x.

    A variable is (lower, upper, integer), and a level (objective, [(terms, sense, rhs), ...]).
    """

    def level(objective, rows, is_leader):
        return {
            "sense": "min",
            "variables": [
                {"name": name, "lower": lower, "upper": upper, "integer": whole}
                for name, (lower, upper, whole) in variables.items()
                if name.startswith("x") == is_leader
            ],
            "objective": objective,
            "constraints": [dict(zip(["terms", "sense", "rhs"], row, strict=True)) for row in rows],
        }

    levels = {"leader": level(*leader, True), "follower": level(*follower, False)}
    return {"kind": "linear", "format": 1, "name": "by hand"} | levels


def random_document(rng, *, sizes=None, whole=(True, True), top=5, rows=None):
    """Whole coefficients. Rows pass near one point, so that most problems are feasible."""
    sizes = sizes or rng.integers(1, 4, 2).tolist()
    names = [
        [f"{letter}{i}" for i in range(size)] for letter, size in zip("xy", sizes, strict=True)
    ]
    every = [*names[0], *names[1]]
    lowest = -int(rng.integers(0, 2))
    centre = rng.integers(lowest, top + 1, len(every))

    def terms(span):
        return dict(zip(every, rng.integers(-span, span + 1, len(every)).tolist(), strict=True))

    def constraint():
        row, sense = terms(9), str(rng.choice(["<=", ">=", "=="], p=[0.48, 0.48, 0.04]))
        room = {"<=": 1, ">=": -1, "==": 0}[sense] * int(rng.integers(-1, 15))
        return {"terms": row, "sense": sense, "rhs": int(centre @ list(row.values())) + room}

    def level(index, count):
        return {
            "sense": str(rng.choice(["min", "max"])),
            "variables": [
                {"name": name, "lower": lowest, "upper": top, "integer": whole[index]}
                for name in names[index]
            ],
            "objective": terms([9, 4][index]),
            "constraints": [constraint() for _ in range(count)],
        }

    leader, follower = level(0, rng.integers(0, 3)), level(1, rows or rng.integers(1, 5))
    return {"kind": "linear", "format": 1, "name": "random", "leader": leader, "follower": follower}


def scaled(document, factor):
    """Every objective and constraint multiplied by `factor`."""
    document = copy.deepcopy(document)
    for level in document["leader"], document["follower"]:
        for terms in level["objective"], *(each["terms"] for each in level["constraints"]):
            terms.update({name: factor * value for name, value in terms.items()})
        for each in level["constraints"]:
            each["rhs"] *= factor
    return document


def stretched(document, factor):
    """The same problem with its continuous variables in a unit `factor` times smaller."""
    document = scaled(document, 1)
    for level in document["leader"], document["follower"]:
        for each in level["variables"]:
            each["lower"], each["upper"] = factor * each["lower"], factor * each["upper"]
        for each in level["constraints"]:
            each["rhs"] *= factor
    return document


def build(document):
    return from_document(document)


def _vector(document, terms):
    variables = [*document["leader"]["variables"], *document["follower"]["variables"]]
    return np.array([terms.get(each["name"], 0) for each in variables])


def _holds(document, role, points, tolerance=0):
    holds = np.ones(len(points), bool)
    for each in document[role]["constraints"]:
        excess = points @ _vector(document, each["terms"]) - each["rhs"]
        holds &= {"<=": excess, ">=": -excess, "==": abs(excess)}[each["sense"]] <= tolerance
    return holds


def _cost(document, role, points):
    level = document[role]
    return SIGN[level["sense"]] * points @ _vector(document, level["objective"])


def grid(level):
    ranges = [range(each["lower"], each["upper"] + 1) for each in level["variables"]]
    return np.array(list(itertools.product(*ranges)))


def enumerated_value(document, x):
    """What a decision earns against a whole follower, or None."""
    responses = grid(document["follower"])
    points = np.hstack([np.tile(x, (len(responses), 1)), responses])
    points = points[_holds(document, "follower", points)]
    cost = _cost(document, "follower", points)
    points = points[(cost <= cost.min(initial=10**18) + 1e-9) & _holds(document, "leader", points)]
    if not len(points):
        return None
    return SIGN[document["leader"]["sense"]] * _cost(document, "leader", points).min()


def enumerated_optimum(document):
    values = [enumerated_value(document, x) for x in grid(document["leader"])]
    best = min if document["leader"]["sense"] == "min" else max
    return best((value for value in values if value is not None), default=None)


def _vertices(planes, offsets):
    chosen = np.array(list(itertools.combinations(range(len(planes)), planes.shape[1])))
    chosen = chosen[abs(np.linalg.det(planes[chosen])) > 1e-6]
    return np.linalg.solve(planes[chosen], offsets[chosen][..., None])[..., 0]


def vertex_optimum(document):
    """With no whole variable, some vertex of all the constraints together is optimal."""
    variables = [*document["leader"]["variables"], *document["follower"]["variables"]]
    split, eye = len(document["leader"]["variables"]), np.eye(len(variables))
    lower, upper = (np.array([each[end] for each in variables]) for end in ("lower", "upper"))

    def corners(roles, fixed):
        rows = [each for role in roles for each in document[role]["constraints"]]
        planes = np.array([*eye, *eye, *(_vector(document, each["terms"]) for each in rows)])
        offsets = np.array([*lower, *upper, *(each["rhs"] for each in rows)])
        free = _vertices(planes[:, len(fixed) :], offsets - planes[:, : len(fixed)] @ fixed)
        points = np.hstack([np.tile(fixed, (len(free), 1)), free])
        holds = ((lower - 1e-9 <= points) & (points <= upper + 1e-9)).all(axis=1)
        for role in roles:
            holds &= _holds(document, role, points, 1e-9)
        return points[holds]

    points = corners(["leader", "follower"], np.empty(0))
    for point in points[np.argsort(_cost(document, "leader", points))]:
        best = _cost(document, "follower", corners(["follower"], point[:split])).min()
        if _cost(document, "follower", point) <= best + 1e-8:
            return SIGN[document["leader"]["sense"]] * _cost(document, "leader", point)
    return None
