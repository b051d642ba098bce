"""`search` for problems with no known structure."""
