"""Evolutionary solvers, written against the general problem object."""
