"""Bringing the manifest of an older model file up to today's format."""

from typing import Any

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
    return _from_version_1(fields) if fields["format_version"] == 1 else fields


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    rules, stored = _SPECTRA_RULES_1 if "bands" in fields["recipe"] else _PHOTO_RULES_1, fields["guard"]["limits"]
    limits = {name: stored[name] | {"measure": measure, "reason": reason} for name, (measure, reason) in rules.items()}
    return fields | {"guard": {"limits": limits}}
