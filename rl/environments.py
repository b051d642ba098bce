"""Importing this module registers our environments with Gymnasium and PettingZoo."""

import gymnasium
import pettingzoo  # type: ignore[import-untyped]

gymnasium.register("slicebench/Admission-v0", "rl.admission.environment:AdmissionEnv")
gymnasium.register("slicebench/Follower-v0", "rl.slicing.environments:FollowerEnv")
pettingzoo.register("parallel", "slicebench/Leader-v0", "rl.slicing.environments:LeaderEnv")
