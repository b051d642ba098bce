"""Rules: one feasible leader decision, made at once and without asking a follower."""
