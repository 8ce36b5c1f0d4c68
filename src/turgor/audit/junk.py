"""Inputs that show no plant, or show it too badly."""

from collections.abc import Iterator

import numpy as np

from turgor.audit.evidence import ids, which
from turgor.audit.inputs import Inputs
from turgor.core.finding import Finding
from turgor.core.modality import modality_of
from turgor.core.samples import Spectra
from turgor.model.guard import impossible_lines
from turgor.model.guard_screen import screen
from turgor.spectra.units import find_scale

_DARK_PHOTO = 0.25
# code: (the guard's rules, what such inputs are). Each input is told once, under the first code that fits.
_KINDS = {
    "spectra": {
        "white_panel": ((), "flat and near 100%, like scans of the white panel"),
        "dark_spectra": (("dark",), "blank or far darker than the rest"),
        "odd_spectra": (("flat", "bright", "noisy", "unlike"), "far from the rest in shape, brightness or noise"),
    },
    "photos": {
        "dark_photos": (("dark",), "almost dark"),
        "overexposed_photos": (("bright",), "overexposed"),
        "no_plant": (("flat", "no_plant"), "blank, or with far less foliage than the rest of their class"),
        "blurred_photos": (("blurred",), "far more blurred than the rest"),
    },
}
_REMEDY = "Look at them, and remove those that show no plant: a model is trained and scored on them like any other."


def junk(inputs: Inputs) -> Iterator[Finding]:
    samples, measures, kind = inputs.samples, inputs.measures, inputs.samples.kind
    given = samples.inputs
    shape = modality_of(kind).shapes(given.values) if isinstance(given, Spectra) else None
    broken = dict(
        zip(
            modality_of(kind).RULES,
            screen(kind, measures, shape, inputs.y, impossible_lines(kind, measures)),
            strict=True,
        )
    )
    # White panels and dark photos need no comparison, so they are found even where every input is one.
    plain: dict[str, np.ndarray | np.bool]
    if isinstance(given, Spectra) and find_scale(given.values, given.wavelengths_nm is not None) == "standardised":
        # Here an average leaf lies near zero and has no shape of its own.
        plain = {"white_panel": np.False_, "dark_spectra": measures["plateau"] == 1, "odd_spectra": np.False_}
    elif isinstance(given, Spectra):
        plain = {"white_panel": (measures["contrast"] < 0.1) & (np.abs(measures["level"] - 1) < 0.2)}
    else:
        plain = {"dark_photos": measures["brightness"] < _DARK_PHOTO}
    told = np.zeros(len(samples), dtype=bool)
    for code, (rules, what) in _KINDS[kind].items():
        flags = plain.get(code, np.any([broken[rule] for rule in rules], axis=0))
        if len(rows := np.flatnonzero(flags & ~told)):
            message = f"{len(rows)} of {len(samples)} {kind} are {what} ({which(samples, rows)})."
            yield Finding(code, "warning", message, _REMEDY, {"rows": len(rows), "ids": ids(samples, rows)})
        told |= flags
