"""Reading a sheet of labels, or of a trial's plan, to be joined to the data."""

from os import PathLike

from turgor.design.sheet import Sheet
from turgor.io.tables.table import TableSource, read_table


def read_sheet(source: TableSource | None, unnamed: str = "the sheet") -> Sheet | None:
    """`unnamed` is what messages call a sheet that is no file."""
    if source is None:
        return None
    return Sheet(read_table(source), str(source) if isinstance(source, str | PathLike) else unnamed)
