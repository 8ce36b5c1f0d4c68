"""A plant's decisions over the days."""

from collections.abc import Sequence

from turgor.decisions.decision import Action


def turning_point(actions: Sequence[Action], until: int | None = None) -> int | None:
    """Where the latest dry spell starts, or the one that holds at position `until` or follows it.

    A spell starts with `irrigate` and ends with `wait`; `check` settles nothing.
    """
    start, dry = None, False
    for position, action in enumerate(actions):
        if action == "irrigate" and not dry:
            start = position
        dry = action == "irrigate" or (dry and action == "check")
        if dry and until is not None and position >= until:
            return start
    return start if until is None else None
