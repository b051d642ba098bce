"""`search` on the slicing problem. docs/search.md explains the method."""
