"""What a comparison runs unless it is told otherwise."""

_SMD = [f"smd{number}" for number in range(1, 13)]

_PROBLEMS = {
    "slicing": ["paper"],
    "admission": ["scenario-1", "scenario-2", "cell"],
    "sizes": ["paper-k10", "paper", "paper-k40", "medium", "large"],
    "smd": _SMD,
    "smd-d10": [f"{name}-d10" for name in _SMD],
    "smd-d20": [f"{name}-d20" for name in _SMD],
}

SUITES = (*_PROBLEMS, "linear")
DEFAULT_SUITES = ("slicing", "admission")

GENERAL_SOLVERS = ("search", "nblea", "nblea-exact", "random")
"""They take any bi-level problem, and are the default for a kind that has no row below."""

DEFAULT_SOLVERS = {
    "slicing": (
        *("search", "exact", "milp", "nblea", "nblea-exact"),
        *("matd3", "maddpg", "policy", "policy:samples=0"),
        *("equal", "demand", "max-rate", "random", "fixed"),
    ),
    "linear": ("exact", "milp", *GENERAL_SOLVERS),
    "admission": (
        *("fifo", "rand1", "rand2", "peak", "trunk"),
        *("mdp", "ppo-paper", "ppo", "hindsight"),
    ),
}
"""For each kind of problem."""

SAMPLED = {"hindsight": 10}
"""As default solvers, these run only on so many instances of each problem: they cost the most."""


def default_solvers(kind: str) -> tuple[str, ...]:
    return DEFAULT_SOLVERS.get(kind, GENERAL_SOLVERS)


def problems_of(suite: str) -> list[str]:
    from bilevel import catalog  # Not at the top, since --help reads this module.

    return list(catalog.LINEAR) if suite == "linear" else _PROBLEMS[suite]
