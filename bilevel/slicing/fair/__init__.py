"""The exact proportional-fair and max-min followers. docs/referee.md explains the method."""
