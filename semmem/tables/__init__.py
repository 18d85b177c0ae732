"""A result or a source as named, typed tables. Pure functions, which all who count rows share.

R1              the main table: its records, rows or aligned columns
R1_items        the nested list `items`, whose `_parent` is the `_row` of its owner
R1_envelope     the fields around the main list, such as a count or a cursor
S3_2            a document's second table
"""

from semmem.tables.build import tables_of
from semmem.tables.model import PARENT, ROW, Column, ColumnType, Table, Value

__all__ = ["PARENT", "ROW", "Column", "ColumnType", "Table", "Value", "tables_of"]
