"""Learned solvers: environments, algorithms, training and shipped models."""
