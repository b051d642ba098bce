"""Running trials: the command forks workers, and a worker forks one process for each trial."""
