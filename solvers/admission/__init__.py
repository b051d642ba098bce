"""Admission solvers that do not learn: rules, the exact MDP and the hindsight bound."""
