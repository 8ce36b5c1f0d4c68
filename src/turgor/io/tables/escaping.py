"""Text in a CSV cell that a spreadsheet neither runs nor cuts, and the way back."""

import re

from turgor.core.numbers import NUMBER

# An apostrophe makes a spreadsheet take the cell as text. Text that already starts so gets another, to read back whole.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])", re.ASCII)
# Spreadsheets in much of Europe cut at semicolons, which would start a new cell inside unquoted text.
_SEPARATING = re.compile(r'[",;|\t\r\n]')


def escaped(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run, and quotes around what it would cut."""
    if _FORMULA.match(cell) and not NUMBER.fullmatch(cell):
        cell = "'" + cell
    if _SEPARATING.search(cell) or cell.startswith("# "):
        cell = '"' + cell.replace('"', '""') + '"'
    return cell


def unescaped(cell: str) -> str:
    """Undo what writing did to text that looked like a formula."""
    if cell.startswith("'") and _FORMULA.match(cell):
        return cell[1:]
    return cell
