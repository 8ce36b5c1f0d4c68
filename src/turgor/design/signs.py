"""A pressure chamber's gauge shows a water potential as positive, and only some people turn its sign."""

import numpy as np

from turgor.core.errors import InputError
from turgor.design.columns import names_water_potential


def refuse_mixed_signs(column: str, values: np.ndarray) -> None:
    """With both signs, the driest plants would be at both ends of the scale."""
    negative, positive = values[values < 0], values[values > 0]
    if len(negative) and len(positive) and names_water_potential(column):
        raise InputError(
            f"The column {column!r} has water potentials of both signs, such as {negative[0]:g} and {positive[0]:g}. "
            "Write them all with one sign. If they are differences, rename the column."
        )
