"""Model files of format versions 1 and 2: bringing their manifest up to date, and estimating what they lack."""

import math
from typing import Any

import numpy as np

from turgor.stats.evaluation import Evaluation

# Version 1 stored only each rule's limits, under its name. These are the measures and reasons that went with them.
_SPECTRA_RULES_1 = {
    "dark": ("level", "the spectrum is blank or very dark: check the lamp and the lens cap"),
    "flat": ("contrast", "the spectrum is flat, like a white panel: point at a leaf"),
    "bright": ("level", "the spectrum is far too bright: check its units and white reference"),
    "clipped": ("plateau", "the top of the spectrum is cut off: shorten the integration time"),
    "noisy": ("noise", "the spectrum is too noisy: check the light and the fibre, and scan again"),
    "unlike": ("distance", "the spectrum isn't shaped like the training plants': is it of a leaf?"),
    "distorted": ("residual", "the spectrum has peaks or dips that no training plant had"),
}
_PHOTO_RULES_1 = {
    "dark": ("brightness", "the photo is too dark: take it again in daylight"),
    "bright": ("unburnt", "the photo is overexposed: take it again with the sun behind you"),
    "flat": ("contrast", "the photo is blank: check that nothing covers the lens"),
    "no_plant": ("foliage", "there is little or no foliage in the photo: fill more of it with the plant"),
    "blurred": ("sharpness", "the photo is blurred: wipe the lens, focus and hold still"),
    "noisy": ("sharpness", "the photo is mostly grain: check the camera and the light"),
    "unlike": ("distance", "the photo is unlike the training photos: check the crop and the view"),
}


def migrate(fields: dict[str, Any]) -> dict[str, Any]:
    """A manifest's fields in today's format."""
    fields = fields | {"calibration": with_decision_weights(fields["calibration"])}
    if fields["format_version"] == 1:
        fields = fields | {"guard": _guard_of_version_1(fields)}
    return fields


def with_decision_weights(calibration: dict[str, Any]) -> dict[str, Any]:
    """These versions stored each class's share, and chose a rare class as if it had half an even share."""
    if "shares" not in calibration:
        return calibration
    shares = calibration["shares"]
    if min(shares) <= 0:
        raise ValueError("a class has no share of the training data")
    return calibration | {"decision_weights": [max(1, 0.5 / len(shares) / share) for share in shares]}


def _guard_of_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    rules = _SPECTRA_RULES_1 if "bands" in fields["recipe"] else _PHOTO_RULES_1
    stored = fields["guard"]["limits"]
    limits = {name: stored[name] | {"measure": measure, "reason": reason} for name, (measure, reason) in rules.items()}
    return {"limits": limits}


def migrate_arrays(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With the example spectra on which gaps are tried. Version 1 has only means, which stand in for them."""
    if "guard/examples" in arrays or "mean_spectrum" not in arrays:
        return arrays
    mean, sd = arrays["mean_spectrum"], arrays["band_sd"]
    examples = np.vstack([mean - sd, mean + sd, arrays.get("class_means", mean)])
    # Single leaves' fine detail cancels out in means, so they can't show what a far coarser grid loses.
    return arrays | {"guard/examples": examples.astype(np.float32), "coarsest_ratio": np.array(5.0)}


def training_value_sd(validation: Evaluation | None) -> float | None:
    """The standard deviation of the training values, which follows from RMSE and R². Version 1 tells no more."""
    if validation is None or "r2" not in validation.metrics:
        return None
    unexplained = max(1 - validation.metrics["r2"].value, 1e-4)
    return validation.metrics["rmse"].value / math.sqrt(unexplained)


def estimated_value_range(usable_scores: np.ndarray, value_sd: float | None) -> tuple[float, float] | None:
    """In place of `value_range`: that of new inputs, widened by two standard deviations but not across zero."""
    if not usable_scores.size:
        return None
    lowest, highest = float(usable_scores.min()), float(usable_scores.max())
    widening = 2 * value_sd if value_sd else max(abs(lowest), abs(highest))
    low, high = lowest - widening, highest + widening
    if lowest > 0:
        low = max(low, 0.0)
    if highest < 0:
        high = min(high, 0.0)
    return low, high
