"""A model of spectra in parts, one for each range of wavelengths that instruments cover."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, cast

import numpy as np

from turgor.core.calibration import ValueCalibration
from turgor.core.errors import InputError
from turgor.core.samples import Photos, Spectra
from turgor.model.assessment import Assessment
from turgor.model.model import Model, model_fields
from turgor.model.reference.leaf_water import LEAST_G_M2
from turgor.spectra.bands import band_names
from turgor.spectra.recipe import MAX_BLANK_SHARE, SpectraRecipe

UNCALIBRATED = (
    "an instrument that ends near 1000 nm gives no absolute leaf water until it is calibrated. "
    "Predict with watered plants as `reference=`, or run `turgor adapt` with ten weighed leaves"
)
# Short of this lies only the weak water band at 970 nm. An instrument's own errors can be as deep as that band.
_SHORT_RANGE_END_NM = 1100
_KEPT_NM = np.arange(350.0, 2501, 5)
# A part whose bands are nearly all there goes before a better one that lacks many.
_BLANK_SHARES = (0.02, MAX_BLANK_SHARE, 1.0)


@dataclass(frozen=True)
class AnyRange(SpectraRecipe):
    """Takes spectra that cover any of its `ranges`, and leaves blank the bands that they lack."""

    ranges: tuple[SpectraRecipe, ...]

    def prepare(self, spectra: Spectra) -> tuple[np.ndarray, list[str]]:
        reasons = np.empty(len(spectra), dtype=object)
        for position, rows in self.choose(spectra).items():
            reasons[rows] = self.ranges[position].prepare(spectra[rows])[1]
        given = cast(np.ndarray, spectra.wavelengths_nm)
        inside = (self.axis >= given[0]) & (self.axis <= given[-1])
        values = np.full((len(spectra), len(self.bands)), np.nan, dtype=np.float32)
        values[:, inside] = SpectraRecipe(*_bands(self.axis[inside])).on_bands(spectra)
        return values, reasons.tolist()

    def choose(self, spectra: Spectra) -> dict[int, np.ndarray]:
        """For the position of each range, the rows for which it is the best."""
        blank_shares = np.full((len(self.ranges), len(spectra)), np.inf)
        any_is_covered = False
        for position, recipe in enumerate(self.ranges):
            with suppress(InputError):  # the spectra don't reach this range
                blank_shares[position] = np.isnan(recipe.on_bands(spectra)).mean(axis=1)
                any_is_covered = True
        if not any_is_covered:
            raise InputError(self._not_covered(spectra.wavelengths_nm))
        grades = np.searchsorted(_BLANK_SHARES, blank_shares)
        chosen = grades.argmin(axis=0)
        return {int(position): np.flatnonzero(chosen == position) for position in np.unique(chosen)}

    def _not_covered(self, given: np.ndarray | None) -> str:
        *others, last = dict.fromkeys(f"{recipe.axis[0]:g} to {recipe.axis[-1]:g}" for recipe in self.ranges)
        needs = f"The model needs {', '.join(others)} or {last} nm"
        if given is None:
            return f"{needs}, but the input has no wavelengths. Head each band with its wavelength."
        return (
            f"{needs}, but the input covers {given[0]:g} to {given[-1]:g} nm. "
            "Measure one of those ranges, or train a model on the range that you have."
        )


class UncalibratedPart(Model):
    """A part whose scores compare the leaves of one instrument, but are no amounts. Adapting gives a plain Model."""

    def assess(self, inputs: Spectra | Photos, live: bool = False) -> Assessment:
        found = super().assess(inputs, live)
        is_ok = found.status == "ok"
        return replace(
            found,
            status=np.where(is_ok, "uncalibrated", found.status),
            reasons=np.where(is_ok, UNCALIBRATED, found.reasons),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ByRange(Model):
    """Scores each spectrum with the first of its parts that the spectrum covers. Its other fields are the first's."""

    recipe: AnyRange
    parts: tuple[Model, ...]

    @classmethod
    def of(cls, parts: Sequence[Model]) -> Self:
        parts = [_as_part(part) for part in parts]
        recipe = AnyRange(*_bands(_KEPT_NM), tuple(cast(SpectraRecipe, part.recipe) for part in parts))
        first = replace(parts[0], recipe=recipe, ready_made=parts[0].method)
        return cls(**model_fields(first), parts=tuple(parts))

    def suited_to(self, inputs: Spectra | Photos) -> Model:
        """The part that scores most of these inputs."""
        chosen = self._choose(inputs)
        commonest = max(chosen, key=lambda position: len(chosen[position]), default=0)
        return self.parts[commonest]

    def assess(self, inputs: Spectra | Photos, live: bool = False) -> Assessment:
        assessments = []
        assessed_rows: list[int] = []
        for position, rows in self._choose(inputs).items():
            found = self.parts[position].assess(inputs[rows], live)
            if isinstance(self.parts[position], UncalibratedPart):
                # Forcing a prediction must not give an amount either.
                found = replace(found, scores=np.where((found.status == "unfamiliar")[:, None], np.nan, found.scores))
            assessments.append(found)
            assessed_rows += rows.tolist()
        return Assessment.stack(assessments, self.width)[np.argsort(assessed_rows)]

    def save(self, path: str | Path) -> None:
        raise InputError("This model comes with turgor, in several parts, so it has no one file. Load it by its name.")

    def _choose(self, inputs: Spectra | Photos) -> dict[int, np.ndarray]:
        self.require(inputs.kind)
        return self.recipe.choose(cast(Spectra, inputs))


def _as_part(model: Model) -> Model:
    calibration = replace(cast(ValueCalibration, model.calibration), least=LEAST_G_M2, least_trusted=LEAST_G_M2)
    model = replace(model, calibration=calibration)
    is_short_range = cast(SpectraRecipe, model.recipe).axis[-1] < _SHORT_RANGE_END_NM
    return UncalibratedPart(**model_fields(model)) if is_short_range else model


def _bands(wavelengths_nm: np.ndarray) -> tuple[tuple[str, ...], tuple[float, ...]]:
    return band_names(wavelengths_nm), tuple(wavelengths_nm.tolist())
