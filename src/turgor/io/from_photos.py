"""Samples from photos. Only their headers are read."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from turgor.core.samples import Photos, Samples


def photo_samples(ids: Sequence[str], paths: Sequence[Path], columns: pd.DataFrame) -> Samples:
    from turgor.photos.exif import capture_time

    if "datetime" not in map(str.casefold, columns):
        columns = columns.assign(datetime=pd.Series([capture_time(path) for path in paths], dtype="str"))
    return Samples(tuple(ids), Photos(tuple(paths)), columns)
