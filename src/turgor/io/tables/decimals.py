"""Floats as the shortest decimals that read back unchanged. NumPy's own formatting takes several times as long."""

import numpy as np
from pydantic_core import to_json

# Beyond these, JSON writers differ in their spelling, and scaling by a power of ten is no longer exact.
_SMALLEST_USUAL = 1e-5
_LARGEST_USUAL = 1e6
# So few stay in the processor's cache.
_VALUES_AT_ONCE = 8000
_POWERS_OF_TEN = np.array([10**exponent for exponent in range(16)], float)


def as_float64(values: np.ndarray) -> np.ndarray:
    """A float32 of 0.1 becomes 0.1, and not 0.100000001."""
    if values.dtype != np.float32:
        return values.astype(float)
    stored = values.ravel()
    result = stored.astype(float)
    unusual = _is_unusual(result)
    result[unusual] = stored[unusual].astype(str).astype(float)

    pending = np.flatnonzero(~unusual & (np.abs(stored) > 0))
    # Six digits spell any shorter decimal too, and nine tell every float32 from its neighbours.
    for digits in (6, 7, 8, 9):
        exact = result[pending]
        exponents = np.floor(np.log10(np.abs(exact))).astype(int)
        scales = _POWERS_OF_TEN[digits - 1 - exponents]
        rounded = np.rint(exact * scales) / scales
        reads_back = rounded.astype(np.float32) == stored[pending]
        result[pending] = np.where(reads_back, rounded, exact)
        pending = pending[~reads_back]
    return result.reshape(values.shape)


def decimal_rows(values: np.ndarray) -> list[str]:
    """For each row, its numbers with commas between them. NaN is blank, and 7.0 is 7."""
    step = _VALUES_AT_ONCE // values.shape[1] + 1
    rows = []
    for start in range(0, len(values), step):
        rows += _decimal_rows(as_float64(values[start : start + step]))
    return rows


def _decimal_rows(values: np.ndarray) -> list[str]:
    rows = values.tolist()
    for row, column in np.argwhere(_is_unusual(values)).tolist():
        rows[row][column] = _unusual_text(rows[row][column])
    text = to_json(rows).decode().replace('"', "")
    if np.isnan(values).any():
        text = text.replace("NaN", "")
    if (values == np.rint(values)).any():
        text = text.replace(".0,", ",").replace(".0]", "]")
    return text.removeprefix("[[").removesuffix("]]").split("],[")


def _is_unusual(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    return (sizes >= _LARGEST_USUAL) | ((sizes > 0) & (sizes < _SMALLEST_USUAL))


def _unusual_text(value: float) -> str:
    if 1e-6 <= abs(value) < 1e10:
        return np.format_float_positional(value, trim="-")
    return np.format_float_scientific(value, trim="-", exp_digits=1)
