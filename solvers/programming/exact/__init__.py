"""`exact` on the slicing problem. docs/exact.md has the method and why each cut is valid."""
