"""The user's headings as they must stand in a formula for R."""

import re

_R_WORDS = {"if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL", "NA"}


def quoted(name: str) -> str:
    """As a name in R."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9._]*", name) and name not in _R_WORDS:
        return name
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"
