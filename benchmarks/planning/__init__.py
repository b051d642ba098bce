"""From a command to a list of trials, with all input checked."""
