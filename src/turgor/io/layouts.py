"""Spectra in a table: one in each row, one in each column, or one value in each row (long form)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import BLANKS, SPREADSHEET_ERRORS, is_number, numbers
from turgor.core.progress import note
from turgor.core.samples import Spectra
from turgor.core.wording import listing
from turgor.design.columns import PLANT, column_like
from turgor.io.quantities import channel_in, quantity_in, quantity_of_band, quantity_of_rows, ratio
from turgor.io.tables.table import Block, Table, distinct
from turgor.spectra.bands import Bands, find_bands, to_nanometres
from turgor.spectra.grid import as_float32, on_wavelengths

_WAVELENGTH = re.compile(r"\W*(wave[ _.]?lengths?|w\.length|wavel|wvl|lambda|λ|nm|[µμu]m)([\W_]\D*|nm)?", re.I)
_MAYBE_WAVELENGTH = re.compile(r"(wave?|wl|bands?|variable)([\W_]\D*)?", re.I)
_REFLECTANCE = re.compile(r"(refl\w*|r|rfl|rfr)([\W_]\D*)?", re.I)
_VALUE = re.compile(r"(ref|values?|intensity|counts?|dn|transmit\w*|absorb\w*|signal|(ir)?radiance)([\W_]\D*)?", re.I)
_BANDWIDTH = re.compile(r"(fwhm|band ?widths?)([\W_]\D*)?", re.I)
MAX_BANDS = 20_000


@dataclass(frozen=True, eq=False)
class Part:
    spectra: Spectra
    """Values as written."""
    columns: pd.DataFrame
    quantities: list[str]
    """What the headings say that each spectrum is, or ""."""
    in_percent: bool = False
    """By the headings, which people also put over fractions."""
    full_scale: float | None = None
    """The value that stands for 100%, where that is certain."""
    left_out: tuple[str, ...] = ()
    """The headings of columns that were used or passed over, and are no spectra of their own."""

    def marks(self, titled: str = "") -> list[str]:
        """Each spectrum's quantity: by a column that gives it, or else by the headings, or else `titled`."""
        rows = quantity_of_rows(self.columns) or self.quantities
        return [own or headed or titled for own, headed in zip(rows, self.quantities, strict=True)]


def _unit(table: Table, column: int) -> str:
    return table.units[column] if column < len(table.units) else ""


def _quantity(table: Table, column: int) -> str:
    return quantity_in(table.header[column]) or quantity_in(_unit(table, column))


def _in_percent(table: Table, column: int) -> bool:
    return bool(re.search("%|percent", f"{table.header[column]} {_unit(table, column)}".lower()))


def _as_spectra(table: Table, values: np.ndarray, names: Sequence[str], bands: Bands) -> Spectra:
    if len(names) > MAX_BANDS:
        raise InputError(
            f"{table.source}: {len(names):,} bands are over the limit of {MAX_BANDS:,}. Average neighbouring bands."
        )
    if bands.wavelengths_nm is None:
        return Spectra(as_float32(values), tuple(distinct(names)))
    return on_wavelengths(values, bands.wavelengths_nm)


def _bands_among(table: Table, labels: list[str], axis: int) -> Bands:
    if (bands := find_bands(table.source, labels)) is None:
        raise InputError(f"{table.source}: the column {table.header[axis]!r} holds fewer than three wavelengths.")
    return bands


def _no_wavelength(table: Table, label: str, row: int) -> InputError:
    return InputError(f"{table.source}: row {row} has {label[:40]!r} in place of a wavelength. Correct or delete it.")


def spectra_in(
    table: Table, layout: str | None = None, quantity: str | None = None, raw: bool = False
) -> Iterator[Part]:
    """`quantity` chooses among columns of values. With `raw`, a sample's counts are not divided by its reference."""
    first = next(table.blocks)
    table = replace(table, blocks=chain([first], table.blocks))
    axis = None if layout == "rows" else _axis(table, first)
    if axis is None and layout in ("columns", "long"):
        named = [*_columns_like(table, _WAVELENGTH), *_columns_like(table, _MAYBE_WAVELENGTH)]
        axis = named[0] if named else 0 if layout == "columns" else max(len(table.header) - 2, 0)
    if axis is None:
        if (bands := find_bands(table.source, table.header)) is None:
            raise InputError(
                f"{table.source}: found neither bands nor a 'file' column of photos among the columns "
                f"{', '.join(repr(name[:30]) for name in table.header[:8])}. "
                "Head three or more bands with their wavelengths, such as 550, X550 or 550 nm."
            )
        yield from _in_rows(table, first, bands)
        return
    labels = first.text([axis])[:, 0]
    stated = [column for column in _columns_like(table, _VALUE) if _quantity(table, column) == quantity]
    values = stated or _columns_like(table, _REFLECTANCE) or _columns_like(table, _VALUE)
    lone_value = len(values) == 1 and len(table.header) > 2 and "reference" not in map(channel_in, table.header)
    if layout == "long" or (layout is None and (len(set(labels)) < 0.6 * len(labels) or lone_value)):
        last = len(table.header) - 1
        yield _in_long_form(table, axis, values or ([last] if axis == last - 1 else []))
    else:
        yield _in_columns(table, axis, raw)


def band_columns(header: Sequence[str]) -> list[str]:
    """Those of spectra that share a table with other measurements, which have no use for them."""
    bands = find_bands("The table", header)
    return [header[column] for column in bands.columns] if bands and len(bands.columns) > 20 else []


def _columns_like(table: Table, pattern: re.Pattern[str]) -> list[int]:
    return [column for column, name in enumerate(table.header) if len(name) < 60 and pattern.fullmatch(name)]


def _axis(table: Table, first: Block) -> int | None:
    """The column that holds the bands, if they run down the table.

    Beside it, headings such as leaf1, leaf2 or 301, 302 name spectra; but a column of pot numbers is no such column.
    """
    across = find_bands(table.source, table.header)
    for column in _columns_like(table, _WAVELENGTH):
        if across is None or find_bands(table.source, first.text([column])[:, 0].tolist()):
            return column
    if across and across.wavelengths_nm is not None:
        return None
    for column in [*_columns_like(table, _MAYBE_WAVELENGTH), 0]:
        labels = first.text([column])[:, 0].tolist()
        down = find_bands(table.source, labels)
        if down is None or len(down.columns) < len(labels) / 2:
            continue
        if _MAYBE_WAVELENGTH.fullmatch(table.header[column]):
            return column
        # Beside x1, x2, ... whole numbers are the rows' own. R heads the columns of a turned table V1, V2, ...
        row_numbers = all(map(str.isdecimal, labels)) and table.header[1:2] != ("V1",)
        if len(down.columns) < 10 or (across and across.plainly_named and (table.header[0] or row_numbers)):
            continue
        if down.wavelengths_nm is None:
            if down.plainly_named and across and not across.plainly_named:
                return column
        elif abs(np.sign(np.diff(down.wavelengths_nm)).mean()) > 0.9 and np.ptp(down.wavelengths_nm) >= 100:
            # A sheet of pots 301, 302, 303 has text beside them.
            beside = first.only(np.array(down.columns[:1])).text(range(1, len(table.header)))[0]
            if all(is_number(cell) for cell in beside if len(cell) > 3):
                return column
    return None


def _in_rows(table: Table, first: Block, bands: Bands) -> Iterator[Part]:
    # The CI-710s's empty column Wavelengths(nm) only labels the header.
    label = {column for column in _columns_like(table, _WAVELENGTH) if not first.text([column]).any()}
    others = sorted(set(range(len(table.header))) - set(bands.columns) - label)
    headed = quantity_of_band(table.header[bands.columns[0]]) or quantity_in(_unit(table, bands.columns[0]))
    at_top = True
    names = [table.header[column] for column in bands.columns]
    for block in table.blocks:
        # The other rows are good, so a damaged one stays in its place, without values.
        sound = ~np.isin(block.row_numbers, list(block.damage))
        values = table.numbers(block.only(sound) if block.damage else block, bands.columns)
        if block.damage:
            values = pd.DataFrame(values, np.flatnonzero(sound)).reindex(range(len(sound))).to_numpy(copy=True)
            for cause in dict.fromkeys(block.damage.values()):
                rows = [str(row) for row, own in block.damage.items() if own == cause]
                note(f"{table.source}: row {listing(rows)} {cause}. Its spectrum is left blank.")
        columns = table.text(block, others)
        if at_top and bands.wavelengths_nm is None:
            bands = replace(bands, wavelengths_nm=_wavelengths_below(values, columns))
        kept, at_top = ~_about_bands(values, columns, bands, at_top), False
        if not kept.all():
            values, columns = values[kept], columns[kept].reset_index(drop=True)
        if len(values):
            spectra = _as_spectra(table, values, names, bands)
            yield Part(spectra, columns, [headed] * len(values), _in_percent(table, bands.columns[0]))


def _wavelengths_below(values: np.ndarray, columns: pd.DataFrame) -> np.ndarray | None:
    """Those in the first row, under a header that only numbers the bands."""
    steps, label = np.diff(values[0]), "".join(columns.iloc[0])
    unlabelled = not label and len(steps) > 10 and np.nanmax(values[1:], initial=0) < values[0].min()
    if ((steps > 0).all() or (steps < 0).all()) and (_WAVELENGTH.fullmatch(label[:60]) or unlabelled):
        return to_nanometres(values[0])
    return None


def _about_bands(values: np.ndarray, columns: pd.DataFrame, bands: Bands, at_top: bool) -> np.ndarray:
    """Which rows are more header: the wavelengths again or, at the top, the bands' numbers or widths."""
    found = np.zeros(len(values), bool)
    for positions in () if bands.wavelengths_nm is None else (bands.wavelengths_nm, bands.wavelengths_nm / 1000):
        rows = np.flatnonzero(np.abs(values[:, 0] / positions[0] - 1) < 0.002)
        found[rows] = (np.abs(values[rows] / positions - 1) < 0.002).all(axis=1)
    for row in range(min(3, len(values) - 1) if at_top else 0):
        label = "".join(columns.iloc[row])
        numbering = values.shape[1] > 10 and values[row, 0] in (0, 1) and (np.diff(values[row]) == 1).all()
        if found[:row].all() and (numbering or _BANDWIDTH.fullmatch(label[:60])):
            found[row] = True
    return found


def _in_columns(table: Table, axis: int, raw: bool) -> Part:
    """Rows whose label is no band, such as `treatment`, become columns."""
    blocks = list(table.whole())
    labels = np.concatenate([block.text([axis])[:, 0] for block in blocks])
    bands = _bands_among(table, labels.tolist(), axis)
    is_band = np.isin(np.arange(len(labels)), bands.columns)
    beside = list(range(axis + 1, len(table.header))) or list(range(axis))
    top = blocks[0].only(np.flatnonzero(is_band[: len(blocks[0].row_numbers)])[:50]).text(beside).T
    # A column of remarks has text and no number; a spectrum that failed has a name and nothing else.
    scans = [
        column
        for column, cells in zip(beside, top, strict=True)
        if any(map(is_number, cells)) or (table.header[column] and all(cell.lower() in BLANKS for cell in cells))
    ]
    if not scans:
        raise InputError(f"{table.source}: there are wavelengths but no values. Add a column for each spectrum.")
    values, text, start = [], [], 0
    for block in blocks:
        rows = is_band[start : (start := start + len(block.row_numbers))]
        values.append(table.numbers(block.only(rows), scans))
        text.append(block.only(~rows).text(scans))
    about = np.concatenate(text)
    kept = (about != "").any(axis=1)
    for row in np.flatnonzero(~is_band)[kept]:
        if bands.columns[0] < row < bands.columns[-1] or labels[row].lower() in (*BLANKS, *SPREADSHEET_ERRORS):
            raise _no_wavelength(table, labels[row], np.concatenate([block.row_numbers for block in blocks])[row])
    columns = pd.DataFrame(about[kept].T, range(len(scans)), distinct(labels[~is_band][kept]), dtype="str")
    ids, matrix, names = [table.header[column] for column in scans], np.concatenate(values).T, list(labels[is_band])
    if is_number(table.header[axis]) and all(map(is_number, [*ids, *names])):
        # There was no header: what stood in for it is the first band.
        names.insert(0, table.header[axis])
        bands = replace(bands, wavelengths_nm=to_nanometres(numbers(pd.Series(names))))
        matrix = np.column_stack([numbers(pd.Series(ids)), matrix])
    elif len(ids) > 1 or not (_REFLECTANCE.fullmatch(ids[0]) or _VALUE.fullmatch(ids[0])):
        corner = table.header[axis]
        # A table turned on its side keeps the name of its first column, such as `plant`, in the corner.
        named = corner and not (_WAVELENGTH.fullmatch(corner) or _MAYBE_WAVELENGTH.fullmatch(corner))
        columns.insert(0, distinct([*columns, corner if named else "id"])[-1], pd.Series(ids, dtype="str"))
    quantities = [_quantity(table, column) for column in scans]
    spectra = _as_spectra(table, matrix, names, bands)
    return _without_references(Part(spectra, columns, quantities, _in_percent(table, scans[0])), ids, raw)


def _without_references(part: Part, headings: list[str], raw: bool) -> Part:
    """Where a sample, its dark and its white reference stand side by side, only their ratio is a spectrum."""
    values, channels = part.spectra.values, np.array([channel_in(heading) for heading in headings])
    white, dark = channels == "reference", channels == "dark"
    results = (channels == "") & np.isin(part.quantities, ["reflectance", "transmittance", "absorbance"])
    samples = ~(white | dark | results)
    if white.any() and samples.any() and "sample" not in channels:
        # A plant may be called reference too, but is not brighter than all the others.
        levels = pd.DataFrame(values).median(axis=1).to_numpy()
        white &= levels > 1.15 * levels[samples].max()
    if (white | dark).all() or not (white.any() or ("sample" in channels and (dark.any() or results.any()))):
        return part
    rows = results if results.any() and not (raw and samples.any()) else samples
    quantities, full_scale = np.array(part.quantities)[rows].tolist(), None
    if rows is samples and not raw and white.any():
        floor = values[dark].mean(axis=0) if dark.any() else 0
        if (divided := ratio(values - floor, values[white].mean(axis=0) - floor)) is not None:
            values, quantities, full_scale = divided, ["reflectance"] * len(quantities), 1
    # A lone sample's heading is no name.
    columns = part.columns[rows].drop(columns="id" if rows.sum() == 1 and "sample" in channels else [], errors="ignore")
    left_out = tuple(np.array(headings)[~rows].tolist())
    spectra = replace(part.spectra, values=values[rows])
    return Part(spectra, columns.reset_index(drop=True), quantities, part.in_percent, full_scale, left_out)


def _in_long_form(table: Table, axis: int, values: list[int]) -> Part:
    """Rows that agree in every other column are one spectrum."""
    if len(values) != 1:
        raise InputError(
            f"{table.source}: wavelengths repeat, as in long form, but it isn't clear which column holds the values. "
            "Call that one 'reflectance'."
        )
    with_counts = "reference" in map(channel_in, table.header) and "dark" in map(channel_in, table.header)
    keys = [
        column
        for column, name in enumerate(table.header)
        if name and column not in (axis, *values) and not (with_counts and channel_in(name))
    ]
    spectra: dict[tuple[str, ...], int] = {}
    labels: dict[str, int] = {}
    rows, places, cells, row_numbers = [], [], [], []
    for block in table.whole():
        rows.append(np.array([spectra.setdefault(tuple(key), len(spectra)) for key in block.text(keys).tolist()]))
        places.append(np.array([labels.setdefault(label, len(labels)) for label in block.text([axis])[:, 0]]))
        cells.append(table.numbers(block, values)[:, 0])
        row_numbers.append(block.row_numbers)
    bands, row, place = _bands_among(table, list(labels), axis), np.concatenate(rows), np.concatenate(places)
    columns = pd.DataFrame(list(spectra), range(len(spectra)), distinct(table.header[key] for key in keys), dtype="str")
    if (stray := ~np.isin(place, bands.columns)).any():
        raise _no_wavelength(table, list(labels)[place[stray.argmax()]], np.concatenate(row_numbers)[stray.argmax()])
    if len(columns) * len(labels) > len(row):
        row, columns = _rejoined(row, place, columns)
    if len(columns) * len(labels) > 3 * len(row):
        raise InputError(
            f"{table.source}: the rows don't form spectra on one set of wavelengths. In long form, keep only the "
            "wavelength, the value and columns that are the same for a whole spectrum."
        )
    if (twice := pd.Series(row * len(labels) + place).duplicated()).any():
        again = int(twice.argmax())
        raise InputError(
            f"{table.source}: {', '.join(columns.iloc[row[again]]) or 'the spectrum'} has two values at "
            f"{list(labels)[place[again]]}. Add a column that tells repeated scans apart."
        )
    matrix = np.full((len(columns), len(labels)), np.nan)
    matrix[row, place] = np.concatenate(cells)
    names = np.array(list(labels))[list(bands.columns)].tolist()
    found = _as_spectra(table, matrix[:, bands.columns], names, bands)
    return Part(found, columns, [_quantity(table, values[0])] * len(found), _in_percent(table, values[0]))


def _rejoined(row: np.ndarray, place: np.ndarray, columns: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Make spectra whole that a remark, a typing slip or a column such as `sd` has cut into pieces."""
    names = [
        name for pattern in ("id|(sample|spectrum|scan)(id)?", *PLANT) if (name := column_like(columns, [pattern]))
    ]

    def numbered(keys: list[str]) -> np.ndarray:
        return columns.groupby(keys, sort=False).ngroup().to_numpy() if keys else np.zeros(len(columns), int)

    keys = list(columns)
    for name in reversed(columns.columns):
        fewer = [key for key in keys if key != name]
        # The last column that names a spectrum stays, or two plants on different wavelengths would become one.
        named = not names or set(names) & set(fewer)
        if named and not pd.Series(numbered(fewer)[row] * (place.max() + 1) + place).duplicated().any():
            keys = fewer
    spectrum, sizes = numbered(keys), np.bincount(row)
    # A column keeps the entry that most of the spectrum's rows have, if there is one.
    half = np.bincount(spectrum, sizes)[spectrum] / 2
    usual = {
        name: cells.where(pd.Series(sizes).groupby([spectrum, cells]).transform("sum") > half)
        for name, cells in columns.items()
    }
    whole = pd.DataFrame(usual, columns.index).groupby(spectrum).first()
    return spectrum[row], whole.dropna(axis=1, how="all").fillna("").astype("str").reset_index(drop=True)
