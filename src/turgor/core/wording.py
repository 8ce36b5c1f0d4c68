"""Small turns of phrase that messages, findings and pages share."""

import math
import re
from collections.abc import Iterable, Sequence

_FULL_PATH = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")
_LONGEST_NAME = 100


def listing(names: Iterable[str], most: int = 10, total: int | None = None) -> str:
    """Such as `a, b, c and 17 more`. `total` is for names that are already the first few of more."""
    names = list(names)
    more = (total or len(names)) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if noun.endswith("species"):
        return noun
    if noun.endswith(("s", "sh", "ch")) and not noun.endswith("epoch"):
        return noun + "es"
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + "s"


def file_name(name: str) -> str:
    """The last part of a path. An id such as 12/3 is left whole."""
    is_path = _FULL_PATH.match(name) or re.search(r"\.\w{2,7}(:[^/\\]+)?$", name)
    return (re.split(r"[/\\]", name)[-1] if is_path else name)[:_LONGEST_NAME]


def short_names(ids: Sequence[str]) -> list[str]:
    """Ids as a page shows them, with their folders, so that day1/P1.jpg is not day2/P1.jpg.

    Pages get passed on, so a full path keeps only as many folders as it takes to tell the ids apart.
    """
    parts = [re.split(r"[/\\]", name) if _FULL_PATH.match(name) else [name] for name in ids]
    distinct = len(set(ids))
    names = []
    for depth in range(1, max(map(len, parts), default=0) + 1):
        names = ["/".join(of_id[-depth:]) for of_id in parts]
        if len(set(names)) == distinct:
            break
    return [name[-_LONGEST_NAME:] for name in names]


def decimals(size: float, digits: int = 3) -> int:
    """How many decimals give a number of this size so many digits."""
    if size == 0 or not math.isfinite(size):
        return digits - 1
    return max(0, digits - 1 - math.floor(math.log10(abs(size))))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Names come from files. Their control characters would steer a terminal, and are errors in SVG."""
    return "".join(character if character.isprintable() else " " for character in text)
