"""What was measured: spectra or photos, and the user's columns beside them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.input_counts import InputCounts, Refusal
from turgor.core.modality import Kind
from turgor.core.wording import counted, listing

WholePhoto = Path | bytes | np.ndarray
"""A file, its bytes, or upright RGB pixels (height, width, 3; uint8)."""


@dataclass(frozen=True, eq=False)
class PhotoRegion:
    """A part of a photo, such as one pot on a bench. It is cut out only when it is decoded."""

    photo: WholePhoto
    box: tuple[int, int, int, int]
    """Left, top, right and bottom, in pixels of the upright picture."""
    size: tuple[int, int]
    """The width and height of the picture that the box was drawn on."""


Photo = WholePhoto | PhotoRegion


def whole_photo(photo: Photo) -> WholePhoto:
    return photo.photo if isinstance(photo, PhotoRegion) else photo


@dataclass(frozen=True, eq=False)
class Spectra:
    """One spectrum per row, with NaN for a blank. Reflectance is a fraction."""

    kind: ClassVar[Kind] = "spectra"
    values: np.ndarray
    bands: tuple[str, ...]
    wavelengths_nm: np.ndarray | None = None
    """Ascending, one per band; None where the bands have only names."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def __repr__(self) -> str:
        grid = self.wavelengths_nm
        span = "" if grid is None else f", {grid[0]:g}-{grid[-1]:g} nm"
        return f"{len(self):,} {'spectrum' if len(self) == 1 else 'spectra'} of {len(self.bands):,} bands{span}"

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, columns=self.bands, copy=False)


@dataclass(frozen=True, eq=False)
class Photos:
    """Photos that are decoded only when they are needed."""

    kind: ClassVar[Kind] = "photos"
    bands: ClassVar[tuple[str, ...]] = ()
    sources: tuple[Photo, ...]

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, rows: np.ndarray) -> Self:
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, sources=tuple(self.sources[row] for row in positions))

    def __repr__(self) -> str:
        return counted(len(self), "photo")

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(index=range(len(self)))


@dataclass(frozen=True, eq=False, repr=False)
class Samples:
    """Inputs in the order given. Only `inputs` reach a model; the rest is carried along."""

    ids: tuple[str, ...]
    inputs: Spectra | Photos
    columns: pd.DataFrame
    """Text throughout, with "" for a blank, indexed from 0."""
    skipped: tuple[Refusal, ...] = ()
    """The name of each file or input that was refused so far, with the reason."""
    frame: pd.DataFrame | None = None
    """Where the samples are the rows of one frame: its columns but the bands, with their own types and index."""
    table_rows: np.ndarray | None = None
    """While a table is being read: the row, from 1, that each came from. A row may give no input, or several."""

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray) -> Self:
        ids = tuple(np.array(self.ids, dtype=object)[rows])
        columns = self.columns.iloc[rows].reset_index(drop=True)
        frame = None if self.frame is None else self.frame.iloc[rows]
        table_rows = None if self.table_rows is None else self.table_rows[rows]
        return replace(self, ids=ids, inputs=self.inputs[rows], columns=columns, frame=frame, table_rows=table_rows)

    def __repr__(self) -> str:
        columns = f"; columns {listing(self.columns, 6)}" if len(self.columns.columns) else ""
        return f"<turgor.Samples: {self.inputs}{columns}>"

    def to_frame(self) -> pd.DataFrame:
        """A row for each input: `id`, the user's columns as text, then a spectrum's bands."""
        columns = self.columns.drop(columns=[name for name in self.columns if name.casefold() == "id"])
        return pd.concat([pd.Series(self.ids, dtype="str", name="id"), columns, self.inputs.to_frame()], axis=1)

    @property
    def kind(self) -> Kind:
        return self.inputs.kind

    @property
    def input_counts(self) -> InputCounts:
        return InputCounts(len(self), self.skipped)

    def without(self, reasons: Mapping[int, str]) -> Self:
        """The other rows. Those that `reasons` has join the `skipped`."""
        if not reasons:
            return self
        refused = tuple((self.ids[row], reason) for row, reason in reasons.items())
        kept = np.delete(np.arange(len(self)), list(reasons))
        return replace(self[kept], skipped=self.skipped + refused)

    def with_column(self, name: str, cells: pd.Series) -> Self:
        return replace(self, columns=self.columns.assign(**{name: cells}))

    def cells_from(self, values: Any, option: str) -> pd.Series:
        """A column of text, from the array or Series with a value for each input that was given as `option`."""
        if np.shape(values) != (len(self),):
            raise InputError(
                f"There are {len(self)} inputs, but `{option}=` has shape {np.shape(values)}. Give one for each."
            )
        if isinstance(values, pd.Series) and self.frame is not None:
            index = self.frame.index
            if not values.index.equals(index) and values.index.isin(index).all() and index.isin(values.index).all():
                raise InputError(
                    f"The Series in `{option}=` has the frame's index, but in another order. To match them by index, "
                    "give series.loc[frame.index]. To match them by position, give series.to_numpy()."
                )
        return pd.Series(np.asarray(values, dtype=object)).astype("str").fillna("")

    def column(self, name: str) -> pd.Series:
        return self.columns[find_column(self.columns, name)]


def digests(inputs: Spectra | Photos) -> np.ndarray:
    """A 64-bit hash of each input's content."""
    items = inputs.values if isinstance(inputs, Spectra) else inputs.sources
    return digest_all(_content(item) for item in items)


def _content(item: Photo) -> bytes:
    if isinstance(item, PhotoRegion):
        return _content(item.photo) + repr(item.box).encode()
    return item.read_bytes() if isinstance(item, Path) else bytes(item)


def digest_all(contents: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(sha256(content).digest()[:8] for content in contents), dtype="<i8")


def find_column(table: pd.DataFrame, name: str) -> str:
    """The column called `name`, whatever its letter case."""
    if name in table.columns:
        return name
    matches = [column for column in table.columns if column.strip().casefold() == name.strip().casefold()]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(map(repr, table.columns[:30])) or "none"
    raise InputError(f"There is no column {name!r}. The columns are: {names}. Name one of those.")
