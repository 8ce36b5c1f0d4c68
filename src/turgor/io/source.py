"""Data, with what its owner says about it."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.numbers import is_number
from turgor.core.samples import Samples

GAS_EXCHANGE_FORMATS = ("licor", "walz", "ciras")
_SPECTROMETERS = (
    "asd",
    "viewspec",
    "sed",
    "svc",
    "ocean",
    "avantes",
    "nirscan",
    "spectrawiz",
    "wasatch",
    "polypen",
    "envi",
)
_CHOICES = {
    "format": ("table", *_SPECTROMETERS, *GAS_EXCHANGE_FORMATS),
    "layout": ("rows", "columns", "long"),
    "quantity": ("reflectance", "absorbance", "transmittance"),
    "date_order": ("dmy", "mdy", "ymd"),
}
_FULL_SCALES = {"fraction": 1.0, "percent": 100.0}
_UNIT = re.compile(r"fraction|percent|[1-9]\d{0,9}|m?mol|(gs|E)=m?mol(,(gs|E)=m?mol)?")
_GRID = re.compile(r"[(\[]?([1-9]\d{0,3}) ?[xX×,] ?([1-9]\d{0,3})[)\]]?")


@dataclass(frozen=True, eq=False)
class Source:
    """Data, with what turgor would otherwise have to tell from the files. It goes wherever data is taken.

    Args:
        data: Whatever `read` takes: a path, a list of paths, a frame or an array.
        format: `table`, `asd`, `viewspec`, `sed`, `svc`, `ocean`, `avantes`, `nirscan`, `spectrawiz`, `wasatch`,
            `polypen` or `envi`; for gas exchange, `licor`, `walz` or `ciras`.
        layout: Of a table: a spectrum in each of its `rows` or `columns`, or `long` form.
        quantity: `reflectance`, `absorbance` (turned into reflectance) or `transmittance` (taken as it is).
            Spectra that are marked as another are left out.
        unit: `fraction`, `percent`, or the number that stands for 100%, such as 10000. For gas exchange,
            `mol` or `mmol` for gs, or both of `gs=mmol,E=mol`.
        date_order: `dmy`, `mdy` or `ymd`, for the instruments' clocks.
        correct_steps: Remove the steps where one detector ends and the next begins.
        white: For hyperspectral cubes: the cube of the white panel. Default: the one beside each.
        dark: The dark cube. Default: the one beside each.
        panel: The white panel's own reflectance.
        regions: Where each plant is in a photo, a video or a cube: a table with `x`, `y`, `width` and `height` in
            pixels, or a dict of such fours by name.
        grid: Rows and columns of pots, such as `"3x4"`, which share the frame or each region evenly.
        unmasked: Average every pixel of a cube, without looking for the plant.

    Example:
        >>> model = turgor.train(turgor.Source("nir.csv", quantity="absorbance"), target="stress")
    """

    data: Any = ()
    _: KW_ONLY
    format: str | None = None
    layout: str | None = None
    quantity: str | None = None
    unit: str | int | None = None
    date_order: str | None = None
    correct_steps: bool = False
    white: str | Path | None = None
    dark: str | Path | None = None
    panel: float | None = None
    regions: str | Path | pd.DataFrame | Mapping[str, Sequence[int]] | None = None
    grid: str | tuple[int, int] | None = None
    unmasked: bool = False

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            value = getattr(self, name)
            if value is not None and value not in choices:
                raise InputError(f"The {name.replace('_', ' ')} {value!r} is unknown. Use one of {', '.join(choices)}.")
        if self.unit is not None and not _UNIT.fullmatch(str(self.unit)):
            raise InputError(
                f"The unit {self.unit!r} is unknown. For spectra, use fraction, percent or the number that stands for "
                "100%. For gas exchange, use mol, mmol, or both as in gs=mmol,E=mol."
            )
        if self.panel is not None and not 0 < self.panel <= 1:
            raise InputError(f"`panel={self.panel!r}` is no reflectance. Give a fraction, such as 0.99.")
        if self.grid is not None and not _GRID.fullmatch(str(self.grid)):
            raise InputError(f"The grid {self.grid!r} is not rows and columns. Write three rows of four pots as 3x4.")

    @property
    def grid_shape(self) -> tuple[int, int]:
        match = _GRID.fullmatch(str(self.grid))
        return (int(match[1]), int(match[2])) if match else (1, 1)

    @property
    def is_for_cubes(self) -> bool:
        return self.unmasked or any(each is not None for each in (self.white, self.dark))

    @property
    def has_regions(self) -> bool:
        return self.regions is not None or self.grid is not None

    @property
    def files(self) -> list[Path]:
        """Those that it names beside the data."""
        return [Path(each) for each in (self.white, self.dark, self.regions) if isinstance(each, str | os.PathLike)]

    @property
    def full_scale(self) -> float | None:
        """The value that stands for a reflectance of 1."""
        if self.unit is None:
            return None
        unit = str(self.unit)
        if "mol" in unit:
            raise InputError(f"{unit} is no unit of spectra. Use fraction or percent.")
        return _FULL_SCALES.get(unit) or float(unit)

    @property
    def gas_units(self) -> dict[str, str]:
        """`mol` or `mmol`, for each of E and gs that has one."""
        if self.unit is None:
            return {}
        unit = str(self.unit)
        if "mol" not in unit:
            raise InputError(f"{unit} is no unit of gas exchange. Use mol, mmol, or both as in gs=mmol,E=mol.")
        if "=" not in unit:
            return {"gs": unit}
        return dict(part.split("=") for part in unit.split(","))


UNSTATED = Source()


def sourced(data: Any, source: Source = UNSTATED) -> Iterator[tuple[Any, Source]]:
    """Each path, frame, array or Samples in `data`, with what is said of it. The innermost Source has the last word."""
    if isinstance(data, Source):
        options = {field.name: getattr(data, field.name) for field in fields(data) if field.name != "data"}
        given = {name: value for name, value in options.items() if value is not None and value is not False}
        yield from sourced(data.data, replace(source, **given) if given else source)
    elif isinstance(data, str | os.PathLike):
        yield Path(data), source
    elif isinstance(data, tuple) and len(data) == 1:  # a function's *data
        yield from sourced(data[0], source)
    elif isinstance(data, pd.Series) and _holds_paths(data):
        yield data.to_frame("file"), source
    elif _holds_paths(data) or (isinstance(data, list | tuple) and not _holds_numbers(data)):
        for item in data:
            yield from sourced(item, source)
    elif hasattr(data, "to_frame") and not isinstance(data, Samples | pd.Series | pd.DataFrame):
        yield data.to_frame(), source
    elif isinstance(data, Samples) and _changes_values(source):
        raise InputError("Samples have been read already. Give the Source to `turgor.read`, with the files.")
    else:
        yield data, source


def items(data: Any) -> list[Any]:
    """The paths, frames, arrays and Samples in `data`."""
    return [item for item, _ in sourced(data)]


def paths_in(data: Any) -> list[Path]:
    return [item for item in items(data) if isinstance(item, Path)]


def _changes_values(source: Source) -> bool:
    return bool(source.quantity or source.unit or source.correct_steps or source.is_for_cubes or source.has_regions)


def _holds_paths(item: Any) -> bool:
    """Whether an array or a Series names files, and is not one row of a table of spectra."""
    if not isinstance(item, np.ndarray | pd.Series) or item.ndim != 1:
        return False
    entries = item[~pd.isna(item)]
    return len(entries) > 0 and all(
        isinstance(each, str | os.PathLike) and not is_number(str(each)) for each in entries
    )


def _holds_numbers(item: Any) -> bool:
    """Whether a list is one of spectra or of their values, and not one of paths or frames."""
    if isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim == 1):
        return len(item) > 0 and _holds_numbers(item[0])
    return isinstance(item, int | float | np.number)
