"""Writing a table that is too large for memory, piece by piece."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

import pandas as pd

from turgor.core.errors import InputError
from turgor.io.tables.write import check_table_size, write_frames


def write_pieces(
    pieces: Iterable[pd.DataFrame],
    output: Path | None,
    finish: Callable[[Iterator[pd.DataFrame]], Iterator[pd.DataFrame]] = iter,
) -> None:
    """Write a table, all or nothing; to standard output if there is no path.

    A later file may bring a new column, so the pieces wait in a nameless file until the header is known. Then, each
    with every column, they pass through `finish`.
    """
    header: list[str] = []
    piece_count = row_count = 0
    try:
        with TemporaryFile(dir=output.parent if output else None) as spool:
            for piece in pieces:
                piece_count += 1
                row_count += len(piece)
                check_table_size(output, row_count, piece.shape[1])
                piece = _spelt_as_in(header, piece)
                header += [name for name in piece.columns if name not in header]
                # Safe to unpickle, since the file has no name by which anything else could reach it.
                pickle.dump(piece.infer_objects(), spool)
            spool.seek(0)
            spooled = (pickle.load(spool) for _ in range(piece_count))
            write_frames(finish(piece.reindex(columns=header) for piece in spooled), output)
    except BrokenPipeError:
        raise
    except OSError as error:
        place = output or "the table"
        raise InputError(f"Can't write {place}: {error.strerror or error}. Check the folder and its space.") from error


def _spelt_as_in(header: list[str], piece: pd.DataFrame) -> pd.DataFrame:
    """Plant in one file and plant in the next are one column. Both in one file are two."""
    first_spelling = {name.casefold(): name for name in reversed(header)}
    names = list(piece.columns)
    for position, name in enumerate(names):
        known = first_spelling.get(name.casefold(), name)
        if known not in names:
            names[position] = known
    return piece.set_axis(names, axis=1)
