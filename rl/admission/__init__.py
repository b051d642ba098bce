"""Admission policies learned by PPO: the published one, and our own."""
