"""Writing one table from more pieces than memory holds."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pandas as pd
import pyarrow as pa

from turgor.core.errors import InputError
from turgor.io.tables import csv_text, write_csv

_ROWS_AT_ONCE = 5000


def write_pieces(pieces: Iterable[pd.DataFrame], output: Path | None) -> None:
    """Write CSV, all or nothing; to standard output if there is no path.

    A later file may bring a new column, so the pieces wait in a nameless file until the header is known.
    """
    header: dict[str, str] = {}
    count = 0
    try:
        with TemporaryFile(dir=output and output.parent) as spool:
            for piece in pieces:
                table = pa.Table.from_pandas(_respelt(piece, header), preserve_index=False, nthreads=1)
                with pa.ipc.new_stream(spool, table.schema) as stream:
                    stream.write(table)
                count += 1
            spool.seek(0)
            names = list(dict.fromkeys(header.values()))
            frames = (pa.ipc.open_stream(spool).read_pandas(use_threads=False) for _ in range(count))
            write_csv(
                (csv_text(frame.reindex(columns=names), header=not at) for at, frame in enumerate(frames)), output
            )
    except BrokenPipeError:
        raise
    except OSError as error:
        place = output or "the table"
        raise InputError(f"Can't write {place}: {error.strerror or error}. Check the folder and its space.") from error


def in_pieces(rows: Iterator[dict[str, Any]]) -> Iterator[pd.DataFrame]:
    while run := list(islice(rows, _ROWS_AT_ONCE)):
        yield pd.DataFrame(run)


def _respelt(piece: pd.DataFrame, header: dict[str, str]) -> pd.DataFrame:
    """Plant in one file and plant in the next are one column. Both in one file are two."""
    names: list[str] = []
    for name in piece.columns:
        known = header.setdefault(name.casefold(), name)
        names.append(known if known == name or known not in piece.columns else header.setdefault(f"\0{name}", name))
    return piece.set_axis(names, axis=1)
