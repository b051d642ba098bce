"""What is kept of trials, and their checks against each other."""
