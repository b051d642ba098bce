"""Importing this module registers our environments with Gymnasium."""

import gymnasium

gymnasium.register("slicebench/Admission-v0", "rl.admission.environment:AdmissionEnv")
