"""How each kind of input is read from an upload, kept in the history and exported with its labels."""

import io
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Protocol

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.modality import Kind
from turgor.core.samples import Photos, Samples, Spectra
from turgor.design.days import with_date_of_table
from turgor.io import read_chunks
from turgor.io.reader import file_column
from turgor.io.source import Source
from turgor.io.tables import csv_text
from turgor.io.tables.table import open_table
from turgor.photos.decode import capture_time, decode, open_photo
from turgor.photos.location import without_location
from turgor.photos.recipe import PhotoRecipe
from turgor.spectra.copies import sketches
from turgor.spectra.recipe import SpectraRecipe

MAX_SPECTRA = 2000
_THUMBNAIL_PX = 192
_SUFFIXES = {"JPEG": "jpg", "MPO": "jpg", "HEIF": "heic"}

Labelled = Iterable[tuple[dict[str, Any], bytes, tuple[str, ...]]]
"""Each reading's row of a table, with its stored content and its model's bands."""


@dataclass(frozen=True)
class StoredInput:
    sketch: bytes
    """A small JPEG, or a spectrum's means over broad bands."""
    content: bytes
    """The photo's file, or the spectrum on the model's bands. Numbers are little-endian float32."""


class Format(Protocol):
    """`recipe` and `inputs` are of the format's own kind."""

    def bands(self, recipe: Any) -> tuple[str, ...]: ...
    def read(self, name: str, file: IO[bytes], date_order: str | None) -> list[Samples]: ...
    def pack(self, recipe: Any, inputs: Any) -> list[StoredInput]: ...
    def unpack(self, recipe: Any, content: bytes) -> Spectra | Photos: ...
    def unpack_sketches(self, stored: Sequence[bytes]) -> np.ndarray:
        """As `Modality.views` takes them."""

    def table(self, labelled: Labelled, folder: Path) -> Path:
        """Write what `adapt` reads, with the inputs just as they are stored."""

    def export(self, labelled: Labelled, folder: Path, location: bool) -> Path:
        """The same as one file, to be given away."""


class SpectraFormat:
    def bands(self, recipe: SpectraRecipe) -> tuple[str, ...]:
        return recipe.bands

    def read(self, name: str, file: IO[bytes], date_order: str | None) -> list[Samples]:
        suffix = re.search(r"\.[A-Za-z0-9]{1,10}$", name)
        with TemporaryDirectory() as folder:
            path = Path(folder, f"upload{suffix[0] if suffix else ''}")
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
            try:
                return [_as_named(samples, path.name, name) for samples in _read_spectra(path, date_order)]
            except InputError as error:
                raise InputError(str(error).replace(f"{path}: ", "").replace(str(path), "the file")) from error

    def pack(self, recipe: SpectraRecipe, inputs: Spectra) -> list[StoredInput]:
        values, _ = recipe.prepare(inputs)
        pairs = zip(sketches(Spectra(values, recipe.bands)).astype("<f4"), values.astype("<f4"), strict=True)
        return [StoredInput(sketch.tobytes(), spectrum.tobytes()) for sketch, spectrum in pairs]

    def unpack(self, recipe: SpectraRecipe, content: bytes) -> Spectra:
        wavelengths_nm = None if recipe.wavelengths_nm is None else recipe.axis
        return Spectra(np.frombuffer(content, "<f4")[None], recipe.bands, wavelengths_nm)

    def unpack_sketches(self, stored: Sequence[bytes]) -> np.ndarray:
        return np.array([np.frombuffer(sketch, "<f4") for sketch in stored])

    def table(self, labelled: Labelled, folder: Path) -> Path:
        rows, spectra = [], []
        for row, content, bands in labelled:
            rows.append(row)
            spectra.append(pd.Series(np.frombuffer(content, "<f4"), bands))
        table = pd.concat([pd.DataFrame(rows), pd.DataFrame(spectra).dropna(axis=1, how="all")], axis=1)
        path = folder / "labelled.csv"
        path.write_bytes(for_excel(table))
        return path

    def export(self, labelled: Labelled, folder: Path, location: bool) -> Path:
        return self.table(labelled, folder)


class PhotoFormat:
    def bands(self, recipe: PhotoRecipe) -> tuple[str, ...]:
        return ()

    def read(self, name: str, file: IO[bytes], date_order: str | None) -> list[Samples]:
        photo = file.read()
        return [Samples((name,), Photos((photo,)), pd.DataFrame({"datetime": [capture_time(photo)]}, dtype="str"))]

    def pack(self, recipe: PhotoRecipe, inputs: Photos) -> list[StoredInput]:
        return [StoredInput(_thumbnail(photo), photo) for photo in inputs.sources if isinstance(photo, bytes)]

    def unpack(self, recipe: PhotoRecipe, content: bytes) -> Photos:
        return Photos((content,))

    def unpack_sketches(self, stored: Sequence[bytes]) -> np.ndarray:
        return np.array(stored, dtype=object)

    def table(self, labelled: Labelled, folder: Path) -> Path:
        (folder / "photos").mkdir()
        rows = []
        for row, content, _ in labelled:
            name = f"photos/{row['id']}.{photo_suffix(content)}"
            (folder / name).write_bytes(content)
            rows.append({"file": name} | row)
        path = folder / "labels.csv"
        path.write_bytes(for_excel(pd.DataFrame(rows)))
        return path

    def export(self, labelled: Labelled, folder: Path, location: bool) -> Path:
        shared = ((row, photo if location else without_location(photo), bands) for row, photo, bands in labelled)
        files = [self.table(shared, folder), *folder.glob("photos/*")]
        path = folder / "labelled.zip"
        with zipfile.ZipFile(path, "w") as archive:
            for file in files:
                archive.write(file, file.relative_to(folder))
                file.unlink()
        return path


FORMATS: dict[Kind, Format] = {"spectra": SpectraFormat(), "photos": PhotoFormat()}


def for_excel(table: pd.DataFrame) -> bytes:
    """CSV with a byte order mark, without which Excel misreads every name that isn't plain ASCII."""
    return csv_text(table).encode("utf-8-sig")


def photo_suffix(photo: bytes) -> str:
    with open_photo(photo) as image:
        name = image.format or ""
    return _SUFFIXES.get(name, name.lower())


def _read_spectra(path: Path, date_order: str | None) -> Iterator[Samples]:
    named = None
    with suppress(InputError):  # an instrument's file, or one that reading will refuse
        named = file_column(open_table(path))
    # Those would be files of the server.
    if named:
        raise InputError(f"its column {named!r} names other files. Send those files themselves.")
    count = 0
    for samples in read_chunks(Source(path, date_order=date_order), rows=MAX_SPECTRA + 1):
        count += len(samples)
        if count > MAX_SPECTRA:
            raise InputError(f"over the limit of {MAX_SPECTRA} spectra. Split the table, or use `turgor predict`.")
        yield samples


def _as_named(samples: Samples, copy_name: str, name: str) -> Samples:
    """As they would be read from a file of the sender's name for it."""
    ids = tuple(name + each.removeprefix(copy_name) if each.startswith(copy_name) else each for each in samples.ids)
    return replace(samples, ids=ids, columns=with_date_of_table(samples.columns, ids, name))


def _thumbnail(photo: bytes) -> bytes:
    image = decode(photo, _THUMBNAIL_PX)
    image.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88, comment=b"")
    return file.getvalue()
