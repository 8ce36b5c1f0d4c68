"""Turns of phrase that a trial's onsets and its rankings share."""

from collections.abc import Sequence

from turgor.core.wording import listing


def joined(names: Sequence[str], most: int = 5) -> str:
    """Such as `a, b and c`, or `a, b, c and 17 more`. One name beyond `most` is given, as `1 more` saves nothing."""
    if 1 < len(names) <= most + 1:
        return f"{', '.join(names[:-1])} and {names[-1]}"
    return listing(names, most)


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
