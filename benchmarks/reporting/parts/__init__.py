"""Findings, tables and figures that chapters of any kind of problem can use."""
