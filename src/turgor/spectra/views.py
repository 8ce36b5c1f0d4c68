"""Telling a plant's different views from one view taken many times."""

import numpy as np

from turgor.core.samples import Spectra

_SKETCH_BANDS = 16
# As a share of a spectrum's own variation. Moving the clip to another spot of the leaf changes more than this.
_SAME_SCAN = 0.005
_REMEMBERED_SCANS = 200


def sketches(inputs: Spectra) -> np.ndarray:
    """Each spectrum's means over broad bands."""
    starts = np.arange(_SKETCH_BANDS) * len(inputs.bands) // _SKETCH_BANDS
    known = np.isfinite(inputs.values)
    sums = np.add.reduceat(np.where(known, inputs.values, 0), starts, axis=1)
    return (sums / np.add.reduceat(known, starts, axis=1, dtype=np.float32).clip(1)).astype(np.float32)


def views(sketched: np.ndarray) -> np.ndarray:
    """A number for each input, equal for near-identical ones."""
    found = np.arange(len(sketched))
    if len(sketched) < 2:
        return found
    tolerances = _SAME_SCAN**2 * _SKETCH_BANDS * sketched.var(axis=1)
    # Scans are compared with the first of each view, so that a slow change never chains them all together.
    firsts = [0]
    for row in range(1, len(sketched)):
        gaps = np.square(sketched[firsts] - sketched[row]).sum(axis=1)
        if gaps.min() <= tolerances[row]:
            found[row] = firsts[gaps.argmin()]
        else:
            firsts = [*firsts[-_REMEMBERED_SCANS:], row]
    return found
