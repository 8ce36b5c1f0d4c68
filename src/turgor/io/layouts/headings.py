"""The headings that only tables of spectra have. Those of plants, days and the like are in design.columns."""

import re
from collections.abc import Sequence

from turgor.design.columns import FILE, column_like

ID = ("id", "(sample|spectrum|scan)(id|name)", "sample|spectrum", "name", *FILE)
"""For `column_like`: the headings that name a row, the plainest first."""

_UNIT = r"(nm|[µμu]m|nanomet\w+|micro\w+)"
_THEN_UNIT = rf"([\W_]*(in[\W_]*)?{_UNIT})?[\W_]*"
_WAVELENGTH_WORD = r"(wave[ _.]?lengths?|w\.length|wavel|wvl|λ)"

WAVELENGTH = re.compile(rf"\W*({_WAVELENGTH_WORD}|{_UNIT}){_THEN_UNIT}", re.IGNORECASE)
MAYBE_WAVELENGTH = re.compile(
    rf"\W*(wave?|wl|lambda|bands?|variable)([\W_]*(no|nr|number|cent(er|re)))?{_THEN_UNIT}", re.IGNORECASE
)
"""These may mean something else, so their cells must also be bands."""
_ABOUT_WAVELENGTH = re.compile(rf"\W*{_WAVELENGTH_WORD}[\W_]\D*|\D*[\W_]{_UNIT}\W*", re.IGNORECASE)
REFLECTANCE = re.compile(r"(refl\w*|r|rfl|rfr)([\W_]\D*)?", re.IGNORECASE)
VALUE = re.compile(
    r"(ref|values?|intensity|counts?|dn|transmit\w*|absorb\w*|signal|(ir)?radiance)([\W_]\D*)?", re.IGNORECASE
)
BANDWIDTH = re.compile(r"(fwhm|band ?widths?)([\W_]\D*)?", re.IGNORECASE)
AXIS = re.compile(r"(pixels?|wave ?numbers?|raman shift|fwhm|band ?widths?)([\W_]\D*(-1\W*)?)?", re.IGNORECASE)
"""These describe the bands."""
SPREAD = re.compile(r"(sd|se|sem|std|st\.? ?dev|standard (deviation|error)|error|cv)([\W_]\D*)?", re.IGNORECASE)
PROCESSED = re.compile(r"processed([\W_]*(spectrum|data))?[\W_\d]*", re.IGNORECASE)
"""The result that a spectrometer's software worked out, of whatever quantity."""
_LONGEST_HEADING = 60


def fits(heading: str, pattern: re.Pattern[str]) -> bool:
    return len(heading) < _LONGEST_HEADING and pattern.fullmatch(heading) is not None


def columns_headed(header: Sequence[str], pattern: re.Pattern[str]) -> list[int]:
    return [column for column, heading in enumerate(header) if fits(heading, pattern)]


def speaks_of_wavelengths(heading: str) -> bool:
    """Also for headings such as `wavelength, calibrated` or `Wellenlänge (nm)`."""
    return any(fits(heading, pattern) for pattern in (WAVELENGTH, MAYBE_WAVELENGTH, _ABOUT_WAVELENGTH))


def has_wavelength_column(header: Sequence[str]) -> bool:
    """Whether a heading says so beyond doubt, which makes any table one of spectra."""
    return column_like(header, ["(wavelength|wvl)(nm)?"]) is not None
