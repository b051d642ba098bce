"""From stored trials to scores, intervals and tests."""
