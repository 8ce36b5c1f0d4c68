"""How many inputs were read, used and refused, for a page."""

from collections import Counter

from turgor.core.errors import with_flags
from turgor.core.input_counts import InputCounts, as_sentence
from turgor.core.wording import listing, short_names
from turgor.show.chart import Rows

_MOST_REASONS = 3
_MOST_NAMES = 5


def in_paragraphs(counts: InputCounts, all_are_in: str = "The table of refused inputs") -> list[str]:
    """The counts, then the most common reasons, each with the first of its inputs."""
    paragraphs = [str(counts)]
    names = short_names([name for name, _ in counts.refused])
    reasons = [reason for _, reason in counts.refused]
    unnamed = len(names)
    for reason, count in Counter(reasons).most_common(_MOST_REASONS):
        with_reason = [name for name, its_reason in zip(names, reasons, strict=True) if its_reason == reason]
        paragraphs.append(f"{listing(with_reason, _MOST_NAMES)}: {as_sentence(reason)}")
        unnamed -= min(count, _MOST_NAMES)
    if unnamed:
        paragraphs.append(f"{all_are_in} names all {len(names):,}.")
    return paragraphs


def refused_rows(counts: InputCounts) -> Rows:
    names = short_names([name for name, _ in counts.refused])
    reasons = [with_flags(reason) for _, reason in counts.refused]
    return [("id", "reason"), *zip(names, reasons, strict=True)]
