"""What is trained and what is tested, for the papers' schedules and for a shortened one."""

from typing import Annotated, Final, Literal, NamedTuple, Self

from pydantic import Field, PositiveInt, model_validator

from benchmarks.paper import published
from bilevel.files import Schema

OWN_LAYOUT, UNSEEN_LAYOUTS = "paper-layout", "paper"
FOLLOWERS: Final = "dctd3"
SLICES = ("mMTC", "eMBB", "uRLLC")
MADDPG, NBLEA, SEARCH, FIXED = "maddpg", "nblea", "search", "fixed"
PAPERS_RULES, OUR_RULES = ("fifo", "rand1", "rand2"), ("peak", "mdp")

_NAMED_GAMMAS = sorted({*published.BEST_GAMMA.values(), published.GAMMA_FOR_SCALE_REQUESTS})
_VALIDATION_INTERVALS = {"scenario-1": 2, "scenario-2": 5}
"""The second scenario's validation traces are far longer."""

_Runs = Annotated[int, Field(ge=2, le=100)]


class Course(NamedTuple):
    """One `rl.train` command, whose models go into `folder`."""

    label: str
    problem: str
    solver: str
    folder: str
    runs: int

    def model(self, seed: int) -> str:
        return f"{self.folder}/s{seed}" if self.runs > 1 else self.folder


class Series(NamedTuple):
    """One solver on one problem. Each run has its own instances, the same for every solver."""

    label: str
    problem: str
    solver: str
    runs: int
    instances: int
    course: Course | None = None


def matd3(learning_rate: float = published.LEARNING_RATE) -> str:
    return f"matd3 at {learning_rate:.0e}".replace("e-0", "e-")


def ppo(gamma: float) -> str:
    return f"ppo-paper at γ = {gamma:g}"


class Schedule(Schema):
    name: Literal["full", "shortened"]
    runs: _Runs
    leader_episodes: PositiveInt
    follower_episodes: PositiveInt
    """Of the last slice. The first two train for a fifth and a half of them."""
    cells: PositiveInt
    """That each run is tested on."""
    nblea_evaluations: PositiveInt
    search_evaluations: PositiveInt
    ppo_runs: _Runs
    ppo_iterations: PositiveInt
    gammas: list[Annotated[float, Field(ge=0, le=1)]]
    traces: PositiveInt
    """That each run is tested on."""

    @model_validator(mode="after")
    def _check_gammas(self) -> Self:
        if self.gammas != sorted({*self.gammas, *_NAMED_GAMMAS}):
            raise ValueError(f"gammas: expected rising values, with {_NAMED_GAMMAS} among them")
        return self

    def followers(self) -> Course:
        solver = f"{FOLLOWERS}:config=paper,episodes={self.follower_episodes}"
        return Course(FOLLOWERS, OWN_LAYOUT, solver, f"models/{FOLLOWERS}", 1)

    def leaders(self) -> list[Course]:
        shared = f"config=paper,episodes={self.leader_episodes},followers={self.followers().folder}"
        named = [
            (matd3(rate), f"matd3:{shared},learning_rate={rate}", f"matd3-{rate}")
            for rate in published.LEARNING_RATES
        ]
        return [
            Course(label, OWN_LAYOUT, solver, f"models/{folder}", self.runs)
            for label, solver, folder in [*named, (MADDPG, f"{MADDPG}:{shared}", MADDPG)]
        ]

    def policies(self) -> list[Course]:
        return [
            Course(
                ppo(gamma),
                scenario,
                f"ppo-paper:gamma={gamma},iterations={self.ppo_iterations},"
                f"validation_interval={interval}",
                f"models/ppo-{scenario}-{gamma}",
                self.ppo_runs,
            )
            for scenario, interval in _VALIDATION_INTERVALS.items()
            for gamma in self.gammas
        ]

    def courses(self) -> list[Course]:
        return [self.followers(), *self.leaders(), *self.policies()]

    def series(self) -> list[Series]:
        def learned(course: Course, problem: str, instances: int) -> Series:
            name = course.solver.partition(":")[0]
            return Series(course.label, problem, name, course.runs, instances, course)

        made = []
        for problem in (OWN_LAYOUT, UNSEEN_LAYOUTS):
            made += [learned(course, problem, self.cells) for course in self.leaders()]
            limits = {NBLEA: self.nblea_evaluations} if problem == OWN_LAYOUT else {}
            limits[SEARCH] = self.search_evaluations
            others = {name: f"{name}:max_evaluations={limit}" for name, limit in limits.items()}
            for label, solver in (others | {FIXED: FIXED}).items():
                made.append(Series(label, problem, solver, self.runs, self.cells))
        made += [learned(course, course.problem, self.traces) for course in self.policies()]
        for scenario in _VALIDATION_INTERVALS:
            for rule in (*PAPERS_RULES, *OUR_RULES):
                made.append(Series(rule, scenario, rule, self.ppo_runs, self.traces))
        return made


FULL = Schedule(
    name="full",
    runs=published.RUNS,
    leader_episodes=published.LEADER_EPISODES,
    follower_episodes=published.FOLLOWER_EPISODES,
    cells=5,
    nblea_evaluations=1_500_000,
    search_evaluations=20_000,
    ppo_runs=6,
    ppo_iterations=published.PPO_ITERATIONS,
    gammas=_NAMED_GAMMAS,
    traces=published.TEST_TRACES,
)
SHORTENED = Schedule(
    name="shortened",
    runs=6,
    leader_episodes=60,
    follower_episodes=400,
    cells=3,
    nblea_evaluations=300_000,
    search_evaluations=5_000,
    ppo_runs=6,
    ppo_iterations=25,
    gammas=_NAMED_GAMMAS,
    traces=3,
)
