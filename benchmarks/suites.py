"""What a comparison runs unless it is told otherwise."""

SUITES = {
    "slicing": ("paper",),
    "admission": ("scenario-1", "scenario-2", "cell"),
    "sizes": ("paper-k10", "paper", "paper-k40"),
    "smd": ("smd1", "smd11"),
}
"""The problems of each `--suite`."""

DEFAULT_SUITES = ("slicing", "admission")

DEFAULT_SOLVERS = {
    "slicing": ("nblea", "nblea-exact", "milp", "equal", "demand", "max-rate", "random", "fixed"),
    "admission": (
        "fifo",
        "rand1",
        "rand2",
        "peak",
        "trunk",
        "mdp",
        "ppo-paper",
        "ppo",
        "hindsight",
    ),
    "smd": ("nblea", "nblea-exact", "random"),
}
"""For each kind of problem."""

SAMPLED = {"hindsight": 10}
"""As default solvers, these run only on so many instances of each problem: they cost the most."""
