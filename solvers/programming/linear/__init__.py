"""Mathematical programming for linear and mixed-integer bi-level problems."""
