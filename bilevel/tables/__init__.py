"""The one reader of delimited text: trace CSVs, request logs and channel tables."""

from bilevel.tables.reading import read_header, read_table
from bilevel.tables.table import Spelling, Table

__all__ = ["Spelling", "Table", "read_header", "read_table"]
