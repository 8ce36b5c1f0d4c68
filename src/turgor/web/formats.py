"""How each kind of input is read from an upload, kept in the history and exported with its labels."""

import io
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, Protocol

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.modality import Kind
from turgor.core.samples import Photos, Samples, Spectra
from turgor.decisions.history import StoredInput
from turgor.io import read_chunks
from turgor.io.reader import file_column
from turgor.io.tables import csv_text
from turgor.io.tables.table import open_table
from turgor.photos.decode import capture_time, decode, open_photo
from turgor.photos.recipe import PhotoRecipe
from turgor.spectra.copies import sketches
from turgor.spectra.recipe import SpectraRecipe

MAX_SPECTRA = 2000
_THUMBNAIL_PX = 192
_SUFFIXES = {"JPEG": "jpg", "MPO": "jpg", "HEIF": "heic"}

Labelled = Iterable[tuple[dict[str, Any], bytes]]
"""Each reading's row of a table, with its stored content."""


class Format(Protocol):
    """`recipe` and `inputs` are of the format's own kind."""

    export: tuple[str, str]
    """The name and the media type of what `write` makes."""

    def bands(self, recipe: Any) -> tuple[str, ...]: ...
    def read(self, name: str, file: IO[bytes]) -> list[Samples]: ...
    def pack(self, recipe: Any, inputs: Any) -> list[StoredInput]: ...
    def unpack(self, recipe: Any, content: bytes) -> Spectra | Photos: ...
    def write(self, labelled: Labelled, bands: tuple[str, ...], file: IO[bytes]) -> None: ...


class SpectraFormat:
    export = "labelled.csv", "text/csv"

    def bands(self, recipe: SpectraRecipe) -> tuple[str, ...]:
        return recipe.bands

    def read(self, name: str, file: IO[bytes]) -> list[Samples]:
        suffix = re.search(r"\.[A-Za-z0-9]{1,10}$", name)
        with TemporaryDirectory() as folder:
            path = Path(folder, f"upload{suffix[0] if suffix else ''}")
            with path.open("wb") as copy:
                shutil.copyfileobj(file, copy)
            try:
                return list(_read_spectra(path))
            except InputError as error:
                raise InputError(str(error).replace(f"{path}: ", "").replace(str(path), "the file")) from error

    def pack(self, recipe: SpectraRecipe, inputs: Spectra) -> list[StoredInput]:
        values = recipe.prepare(inputs)[0]
        pairs = zip(sketches(Spectra(values, recipe.bands)).astype("<f4"), values.astype("<f4"), strict=True)
        return [StoredInput(sketch.tobytes(), spectrum.tobytes()) for sketch, spectrum in pairs]

    def unpack(self, recipe: SpectraRecipe, content: bytes) -> Spectra:
        wavelengths_nm = None if recipe.wavelengths_nm is None else recipe.axis
        return Spectra(np.frombuffer(content, "<f4")[None], recipe.bands, wavelengths_nm)

    def write(self, labelled: Labelled, bands: tuple[str, ...], file: IO[bytes]) -> None:
        for count, (row, content) in enumerate(labelled):
            spectrum = pd.DataFrame(np.frombuffer(content, "<f4")[None], columns=bands)
            file.write(csv_text(pd.concat([pd.DataFrame([row]), spectrum], axis=1), header=not count).encode())


class PhotoFormat:
    export = "labelled.zip", "application/zip"

    def bands(self, recipe: PhotoRecipe) -> tuple[str, ...]:
        return ()

    def read(self, name: str, file: IO[bytes]) -> list[Samples]:
        photo = file.read()
        return [Samples(("",), Photos((photo,)), pd.DataFrame({"datetime": [capture_time(photo)]}, dtype="str"))]

    def pack(self, recipe: PhotoRecipe, inputs: Photos) -> list[StoredInput]:
        return [StoredInput(_thumbnail(photo), photo) for photo in inputs.sources if isinstance(photo, bytes)]

    def unpack(self, recipe: PhotoRecipe, content: bytes) -> Photos:
        return Photos((content,))

    def write(self, labelled: Labelled, bands: tuple[str, ...], file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w") as archive:
            table = []
            for row, content in labelled:
                with open_photo(content) as image:
                    name = f"photos/{row['id']}.{_SUFFIXES.get(image.format or '', image.format or '').lower()}"
                archive.writestr(name, content)
                table.append({"file": name} | row)
            archive.writestr("labels.csv", csv_text(pd.DataFrame(table)))


FORMATS: dict[Kind, Format] = {"spectra": SpectraFormat(), "photos": PhotoFormat()}


def _read_spectra(path: Path) -> Iterator[Samples]:
    named = None
    with suppress(InputError):  # an instrument's file, or one that reading will refuse
        named = file_column(open_table(path))
    # Those would be files of the server.
    if named:
        raise InputError(f"its column {named!r} names other files. Send those files themselves.")
    count = 0
    for samples in read_chunks(path, rows=MAX_SPECTRA + 1):
        if (count := count + len(samples)) > MAX_SPECTRA:
            raise InputError(f"over the limit of {MAX_SPECTRA} spectra. Split the table, or use `turgor predict`.")
        yield samples


def _thumbnail(photo: bytes) -> bytes:
    image, file = decode(photo, _THUMBNAIL_PX), io.BytesIO()
    image.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
    image.save(file, "JPEG", quality=88)
    return file.getvalue()
