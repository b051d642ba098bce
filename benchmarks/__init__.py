"""Commands, the trial runner, stored results, statistics and the report."""
