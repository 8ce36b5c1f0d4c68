"""The frame that `measure` gives, which can be filtered or sliced and still be shown."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from turgor.core.errors import InputError
from turgor.core.input_counts import InputCounts
from turgor.core.result import figure_of
from turgor.core.samples import Samples, Spectra
from turgor.steps.measure.overview import MOST_BANDS_DRAWN, Overview, Part, kept_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HOW_TO_SELECT = "Give rows of one table from `turgor.measure`, with the column 'id'."


@dataclass(eq=False, repr=False)
class MeasuredInputs:
    """Every input of one call of `measure`, with its row of the table."""

    overview: Overview
    parts: list[Part] = field(default_factory=list)

    def add(self, samples: Samples, table: pd.DataFrame) -> None:
        if isinstance(samples.inputs, Spectra):
            samples = replace(samples, inputs=_as_drawn(samples.inputs))
        self.parts.append((samples, table))

    def overview_of(self, frame: pd.DataFrame) -> Overview:
        """Of those inputs that have a row in `frame`."""
        if "id" in frame.index.names and "id" not in frame:
            frame = frame.reset_index()
        is_kept = self._have_rows_in(frame)
        if not is_kept.any():
            raise InputError("This frame has no rows left. Select some.")
        whole = self.overview
        if is_kept.all():
            return whole
        overview = Overview(
            whole.kind, whole.choices, skipped=whole.skipped, drifted=whole.drifted, selected_from=whole.total
        )
        for samples, table in kept_rows(self.parts, is_kept):
            overview.add(samples, table, whole.lacked)
        return overview

    def _have_rows_in(self, frame: pd.DataFrame) -> np.ndarray:
        """By id, since the index may have been reset. A user's ids may repeat, and then the measures tell."""
        measured = pd.concat([table for _, table in self.parts], ignore_index=True)
        measures = list(measured.select_dtypes("float"))
        keys = [name for name in ("id", *measures) if name in frame]
        if "id" in keys and measured["id"].is_unique:
            keys = ["id"]
        if not keys:
            raise InputError(f"This frame has neither ids nor measures. {_HOW_TO_SELECT}")
        measured_keys = pd.util.hash_pandas_object(measured[keys], index=False)
        frame_keys = pd.util.hash_pandas_object(pd.DataFrame(frame)[keys], index=False)
        is_kept = measured_keys.isin(frame_keys).to_numpy()
        if not frame_keys.isin(measured_keys).all() or is_kept.sum() > len(frame):
            raise InputError(f"It can't be told which inputs the rows of this frame are of. {_HOW_TO_SELECT}")
        return is_kept


class Measurements(pd.DataFrame):
    """The table that `measure` gives: a pandas frame, of which `turgor.report` can make a page.

    Once it is filtered or sliced, its page, `figure()` and `input_counts` are of the rows that are left.

    Attributes:
        input_counts: How many inputs were read, used and refused, with each refused one's reason.
        left_out: Each measure that the input can't give, with the reason.
    """

    _metadata: ClassVar[list[str]] = ["_measured"]
    _measured: MeasuredInputs | None = None

    @classmethod
    def of(cls, table: pd.DataFrame, measured: MeasuredInputs) -> "Measurements":
        frame = cls(table)
        frame._measured = measured
        return frame

    @property
    def _constructor(self) -> type["Measurements"]:
        return Measurements

    @property
    def overview(self) -> Overview:
        return self._inputs().overview_of(self)

    @property
    def input_counts(self) -> InputCounts:
        return self.overview.input_counts

    @property
    def left_out(self) -> dict[str, str]:
        return self._inputs().overview.left_out

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self)

    def figure(self) -> "Figure":
        """Draw the spectra, or some of the photos beside their masks. `plot` is pandas' own."""
        return figure_of(self.overview)

    def _inputs(self) -> MeasuredInputs:
        if self._measured is None:
            raise InputError(f"This frame was joined or summarised, so its inputs are unknown. {_HOW_TO_SELECT}")
        return self._measured


def _as_drawn(spectra: Spectra) -> Spectra:
    """With no more bands than a plot shows, so that a large table holds little memory."""
    if spectra.wavelengths_nm is None:
        return spectra  # These are drawn by position.
    drawn = slice(None, None, len(spectra.bands) // MOST_BANDS_DRAWN + 1)
    return Spectra(spectra.values[:, drawn].copy(), spectra.bands[drawn], spectra.wavelengths_nm[drawn])
