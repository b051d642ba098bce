"""What the report says across groups: sweeps, sizes, learned solvers and the method."""
