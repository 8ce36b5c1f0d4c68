"""From an uploaded file to readings that are ready to be stored."""

import io
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Samples, Spectra
from turgor.decisions.days import day_column, read_days
from turgor.io import read_chunks
from turgor.io.reader import file_column
from turgor.io.tables import dates
from turgor.io.tables.keys import PLANT, column_like, namesakes
from turgor.io.tables.table import open_table
from turgor.model.model import Model
from turgor.photos.decode import decode
from turgor.photos.exif import capture_time
from turgor.spectra.recipe import SpectraRecipe
from turgor.spectra.views import sketches
from turgor.web.history import Input, StoredReading

MAX_FILES = 100
MAX_SPECTRA = 2000
MAX_NAME_CHARACTERS = 100
_THUMBNAIL_PX = 192


@dataclass(frozen=True)
class Upload:
    name: str
    file: BinaryIO
    plant: str
    taken: datetime | None
    """Where the sender states it."""


def score_upload(model_id: str, model: Model, upload: Upload) -> list[tuple[StoredReading, Input]]:
    """Raises InputError, which names the file, if nothing in it can be scored."""
    try:
        scored = [pair for samples in _samples(model, upload) for pair in _score(model_id, model, samples, upload)]
        if all(reading.status == "invalid" for reading, _ in scored):
            raise InputError(scored[0][0].reason)
    except InputError as error:
        raise InputError(f"{upload.name}: {error}") from error
    return scored


def _samples(model: Model, upload: Upload) -> list[Samples]:
    if model.kind == "photos":
        photo = upload.file.read()
        return [Samples(("",), Photos((photo,)), pd.DataFrame({"datetime": [capture_time(photo)]}, dtype="str"))]
    suffix = re.search(r"\.[A-Za-z0-9]{1,10}$", upload.name)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"upload{suffix[0] if suffix else ''}")
        with path.open("wb") as copy:
            shutil.copyfileobj(upload.file, copy)
        try:
            return list(_read_spectra(path))
        except InputError as error:
            raise InputError(str(error).replace(f"{path}: ", "").replace(str(path), "the file")) from error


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
        if samples.kind == "photos":
            raise InputError("this is a photo, but the model is for spectra. Choose another model.")
        yield samples


def _score(model_id: str, model: Model, samples: Samples, upload: Upload) -> Iterator[tuple[StoredReading, Input]]:
    plants, times = _plants(samples, upload.plant), _times(samples, upload.taken)
    if shared := namesakes(samples.columns, np.char.lower(plants), np.array([time[:10] for time in times])):
        raise InputError(f"plants of one name differ in {shared[0]!r}. Give each plant a name of its own.")
    readings = model.assess(samples.inputs)
    if isinstance(samples.inputs, Spectra):
        assert isinstance(model.recipe, SpectraRecipe)
        values = model.recipe.prepare(samples.inputs)[0]
        pairs = zip(sketches(Spectra(values, model.recipe.bands)).astype("<f4"), values.astype("<f4"), strict=True)
        inputs = [Input(sketch.tobytes(), spectrum.tobytes()) for sketch, spectrum in pairs]
    else:
        (photo,) = samples.inputs.sources
        assert isinstance(photo, bytes)
        inputs = [Input(_thumbnail(photo), photo)]
    for row, given in enumerate(inputs):
        name = upload.name if len(samples) == 1 else f"{upload.name}:{samples.ids[row]}"
        found = readings.status[row], readings.reasons[row], readings.scores[row].tolist()
        yield StoredReading(0, model_id, plants[row], times[row], name[: 2 * MAX_NAME_CHARACTERS], *found), given


def _plants(samples: Samples, typed: str) -> list[str]:
    column = column_like(samples.columns, PLANT)
    named = [name.strip() for name in samples.columns[column]] if column else [""] * len(samples)
    if typed and len({name.casefold() for name in named} - {""}) > 1:
        raise InputError(f"its column {column!r} names several plants. Leave the plant's name empty, to use those.")
    plants = [" ".join(typed.split()) or name for name in named]
    if not all(plants):
        raise InputError(f"some rows have no {column!r}. Fill them in." if any(plants) else "name the plant first.")
    if not all(len(plant) <= MAX_NAME_CHARACTERS and "\0" not in plant for plant in plants):
        raise InputError(f"a plant's name must be text of up to {MAX_NAME_CHARACTERS} characters.")
    return plants


def _times(samples: Samples, stated: datetime | None) -> list[str]:
    """Local time. A reading from the future would hide every later one, so a clock that is that wrong is ignored."""
    now = datetime.now().replace(microsecond=0)
    times = pd.Series([stated.replace(tzinfo=None) if stated else now] * len(samples))
    if not stated and (column := day_column(samples.columns)):
        days = read_days(samples.columns[column])
        if days.calendar:
            times = dates(samples.columns[column]).fillna(now)
        elif len(np.unique(days.numbers)) > 1:
            raise InputError(f"its column {column!r} holds several day numbers. Give dates, such as 2024-07-31.")
    return [(now if time > now + timedelta(days=1) else time).isoformat(timespec="seconds") for time in times]


def _thumbnail(photo: bytes) -> bytes:
    image, file = decode(photo, _THUMBNAIL_PX), io.BytesIO()
    image.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
    image.save(file, "JPEG", quality=88)
    return file.getvalue()
