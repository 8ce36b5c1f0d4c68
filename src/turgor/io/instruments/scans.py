"""What every instrument reader gives, and the parts that the text formats share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from turgor.core.errors import InputError
from turgor.core.samples import Spectra
from turgor.io.tables.damage import is_cut_number
from turgor.io.tables.numbers import NotANumber, parse_numbers
from turgor.io.tables.text import ends_mid_line, lines
from turgor.spectra.bands import to_nanometres
from turgor.spectra.grid import on_wavelengths

MAX_TEXT_BYTES = 20_000_000
_ROWS_COMPARED = 40


@dataclass(frozen=True, eq=False)
class Scans:
    """One file's spectra, a row each, with the bands in the file's order."""

    wavelengths_nm: np.ndarray
    signal: np.ndarray
    """What the detector saw of the target, or the stored values where the file has nothing else."""
    reflectance: np.ndarray | None
    """A fraction; None if the file has no white reference."""
    quantity: str
    """The file's own word for what it holds."""
    instrument: str
    times: Sequence[str]
    comments: Sequence[str]
    error_codes: str = ""
    exposure: str = ""
    """Given where `signal` depends on it, so that scans with different ones are never divided by each other."""
    names: Sequence[str] = ()

    def spectra(self, values: np.ndarray) -> Spectra:
        kept = _without_overlaps(self.wavelengths_nm)
        return on_wavelengths(values[:, kept], self.wavelengths_nm[kept])


def _without_overlaps(wavelengths_nm: np.ndarray) -> np.ndarray:
    """Where wavelengths step back, a new detector starts. Each keeps the half of the overlap further from its edge."""
    kept = np.ones(len(wavelengths_nm), bool)
    backs = np.flatnonzero(np.diff(wavelengths_nm) < 0)
    if len(backs) > 8:  # Descending or unordered: no instrument has that many detectors.
        return kept
    for last in backs:
        middle = wavelengths_nm[last : last + 2].mean()
        kept[: last + 1] &= wavelengths_nm[: last + 1] <= middle
        kept[last + 1 :] &= wavelengths_nm[last + 1 :] > middle
    return kept if kept.any() else ~kept


def ratio(target: np.ndarray, reference: np.ndarray) -> np.ndarray | None:
    """Blank where the reference saw no light; None if it saw none anywhere."""
    if not (reference > 0).any():
        return None
    with np.errstate(all="ignore"):
        return np.where(reference > 0, target / reference, np.nan)


def cut_off(path: Path, what: str) -> InputError:
    return InputError(f"{path}: the file is cut off or damaged: {what}. Copy it from the instrument again.")


def text_lines(path: Path) -> list[str]:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_TEXT_BYTES // 10**6} MB for an instrument's text file.")
    found = [bare for line in lines(path) if (bare := line.strip(" \t\n\0\x1a"))]
    check_last_number(path, [line.split() or [""] for line in found[-_ROWS_COMPARED:]])
    return found


def check_last_number(path: Path, rows: Sequence[Sequence[str]]) -> None:
    ends = [row[-1] for row in rows[-_ROWS_COMPARED:]]
    if ends and ends_mid_line(path) and is_cut_number(ends[-1], ends[:-1]):
        raise cut_off(path, f"its last number, {ends[-1]}, is shorter than the others")


def settings(header: Iterable[str], mark: str) -> dict[str, str]:
    """Lines such as `Date: ...`, by their lower-case names."""
    return {name.strip().lower(): value.strip() for name, _, value in (line.partition(mark) for line in header)}


def columns_of(path: Path, rows: Sequence[str], fewest: int) -> np.ndarray:
    """Rows of numbers as columns, of which the first is the wavelength in nm."""
    if len(rows) < 3:
        raise cut_off(path, "it ends before its data")
    cells = pc.ascii_split_whitespace(pa.array(rows, pa.string()))
    widths = cells.value_lengths().to_numpy()
    if widths[0] < fewest or (widths != widths[0]).any():
        row = int(np.argmax(widths != widths[0]))
        raise cut_off(path, f"data row {row + 1} has {widths[row]} values, not {max(widths[0], fewest)}")
    try:
        columns = parse_numbers(cells.flatten()).reshape(len(rows), -1).T
    except NotANumber as error:
        raise cut_off(path, f"in data row {error.position // widths[0] + 1}, {error}") from None
    columns[0] = wavelengths(path, columns[0])
    return columns


def wavelengths(path: Path, positions: np.ndarray) -> np.ndarray:
    if (wavelengths_nm := to_nanometres(positions)) is None:
        raise InputError(
            f"{path}: its bands run from {positions[0]:g} to {positions[-1]:g}, which are not wavelengths of light. "
            "Export it with wavelengths in nanometres."
        )
    return wavelengths_nm


def of_target(pair: str) -> str:
    """Headers list a setting for the reference scan, then for the target."""
    return pair.rpartition(",")[2].strip()
