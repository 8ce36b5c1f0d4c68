"""Small turns of phrase that messages, findings and pages share."""

from collections.abc import Iterable


def listing(names: Iterable[str], most: int = 10, total: int | None = None) -> str:
    """Such as `a, b, c and 17 more`. `total` is for names that are already the first few of more."""
    names = list(names)
    more = (total or len(names)) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Names come from files. Their control characters would steer a terminal, and are errors in SVG."""
    return "".join(character if character.isprintable() else " " for character in text)
