"""`search`: the best anytime solvers that we can write."""
