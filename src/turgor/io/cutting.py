"""From photos of a bench to an input for each photo and region."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from turgor.core.errors import InputError
from turgor.core.samples import PhotoRegion, Photos, Samples, WholePhoto, whole_photo
from turgor.design.columns import PLANT, REGION, column_called, column_like
from turgor.design.plants import find_plant_column, joined_name
from turgor.io.regions import NOT_LISTED, Region, Regions
from turgor.io.run import Remarks
from turgor.io.source import Source

Cuts = list[tuple[Region, PhotoRegion]]


class SharedRegion(PhotoRegion):
    """One from a table that holds for every photo. Unlike a grid's cell, it fits only photos of one size."""


@dataclass
class Cutter:
    """Only the photos' headers are read. One that can't be read is cut all the same, and fails when it is decoded."""

    regions: Regions
    endless: bool = False
    """For a source that never ends: a photo of another size than the first fails when it is decoded, and not here."""
    _first: tuple[str, tuple[int, int]] | None = field(default=None, init=False)
    """The name and size of the first photo under boxes that hold for every photo."""

    @classmethod
    def endless_for(cls, source: Source) -> Self | None:
        """None if the source has no regions."""
        return cls(Regions(source), endless=True) if source.has_regions else None

    def cut(self, samples: Samples, remarks: Remarks) -> Samples:
        assert isinstance(samples.inputs, Photos)
        cuts = []
        for name, photo in zip(samples.ids, samples.inputs.sources, strict=True):
            cuts.append(self.cuts(name, whole_photo(photo)))
            if not cuts[-1]:
                remarks.skip(name, NOT_LISTED)
        return cut_samples(samples, cuts)

    def cuts(self, name: str, photo: WholePhoto, video: Path | None = None) -> Cuts:
        """One photo's regions. `video` is the file that it is a frame of."""
        from turgor.photos.decode import upright_size

        paths = [path for path in (photo, video) if isinstance(path, Path)]
        size = upright_size(photo)
        region_type = PhotoRegion
        if size and self.regions.are_shared(paths):
            size = self._common_size(name, size)
            region_type = SharedRegion
        try:
            regions = self.regions.of(paths, size)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if size and any(left == right or top == bottom for left, top, right, bottom in (each.box for each in regions)):
            raise InputError(f"{name}: the grid has more cells than there are pixels. Give fewer.")
        return [(region, region_type(photo, region.box, size or (0, 0))) for region in regions]

    def _common_size(self, name: str, size: tuple[int, int]) -> tuple[int, int]:
        if self._first is None:
            self._first = name, size
        first_name, first_size = self._first
        if size != first_size and not self.endless:
            raise InputError(
                f"{name} has {size[0]} by {size[1]} pixels and {first_name} has {first_size[0]} by {first_size[1]}, so "
                "the same regions can't fit both. Give each size apart, or name each row's photo in a column 'file'."
            )
        return first_size


def cut_samples(samples: Samples, cuts: Sequence[Cuts]) -> Samples:
    """A row for each of each photo's `cuts`, with the photo's columns and then the region's."""
    rows = [row for row, of_photo in enumerate(cuts) for _ in of_photo]
    regions = [region for of_photo in cuts for region, _ in of_photo]
    photos = Photos(tuple(part for of_photo in cuts for _, part in of_photo))
    ids = tuple(f"{samples.ids[row]}:{region.name}" for row, region in zip(rows, regions, strict=True))
    return Samples(ids, photos, _columns(samples.columns.iloc[rows].reset_index(drop=True), regions))


def _columns(of_photos: pd.DataFrame, regions: Sequence[Region]) -> pd.DataFrame:
    of_regions = pd.DataFrame([{REGION: region.name, **region.cells} for region in regions], dtype="str")
    columns = of_photos.copy()
    for name, cells in of_regions.items():
        heading = column_called(of_photos, str(name))
        if heading and name != REGION:
            columns[heading] = cells.where(cells != "", of_photos[heading])
        else:
            columns[name] = cells

    # What a list of photos calls the plant is then the whole bench, and its pots must not be pooled.
    bench_column = find_plant_column(of_photos)
    benches = of_photos[bench_column].tolist() if bench_column else [""] * len(regions)
    plants = [joined_name(bench, region.plant) for bench, region in zip(benches, regions, strict=True)]
    if any(plants):
        for heading in {column_like(columns, PLANT) or "plant", bench_column} - {None}:
            columns[heading] = pd.Series(plants, dtype="str")
    return columns
