"""The one way that a text table, workbook or Parquet file is read, and that a table is written."""

from turgor.io.tables.table import read_table
from turgor.io.tables.write import check_table_output, csv_text, write_csv, write_table

__all__ = ["check_table_output", "csv_text", "read_table", "write_csv", "write_table"]
