"""Learned solvers for the slicing problem."""
