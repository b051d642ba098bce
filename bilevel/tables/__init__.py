"""The one reader of delimited text: trace CSVs, request logs and channel tables."""

from bilevel.tables.layout import Spelling
from bilevel.tables.table import Table, read_table

__all__ = ["Spelling", "Table", "read_table"]
