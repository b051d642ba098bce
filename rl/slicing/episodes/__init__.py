"""Batches of episodes on one cell: what agents see, what their actions do, and their rewards."""
