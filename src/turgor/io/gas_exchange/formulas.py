"""A workbook with its formulas worked out, as data and never as code. The LI-6800 saves every one as 0."""

import math
import operator
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from turgor.core.errors import InputError
from turgor.io.tables.workbook import ZIP_ERRORS, column_number, workbook_sheets

Cell = tuple[int, int]
"""Row and column, from 1."""
Formula = tuple[Any, ...]
"""("value", v), ("cell", row, column, row is fixed, column is fixed), or an operation and its operands."""

_TOKEN = re.compile(
    r'\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:E[+-]?[0-9]+)?)|"(?P<text>(?:[^"]|"")*)"|(?P<call>[A-Z][A-Z0-9]*)\('
    r"|(?P<cell>\$?[A-Z]{1,3}\$?[0-9]{1,7})|(?P<truth>TRUE|FALSE)|(?P<sign><>|<=|>=|[-+*/^=<>(),]))",
    re.IGNORECASE | re.ASCII,
)
_REFERENCE = re.compile(r"(\$?)([A-Z]+)(\$?)(\d+)")
_COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_PRECEDENCE = dict.fromkeys(_COMPARISONS, 1) | {"+": 2, "-": 2, "*": 3, "/": 3, "^": 4}
_ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
    "NEGATE": operator.neg,
    "POWER": math.pow,
    "SQRT": math.sqrt,
    "EXP": math.exp,
    "LN": math.log,
    "LOG10": math.log10,
    "ABS": abs,
    "SIGN": lambda value: math.copysign(1.0, value) if value else 0.0,
    "MIN": lambda *values: min(values),
    "MAX": lambda *values: max(values),
    "AND": lambda *values: all(values),
    "OR": lambda *values: any(values),
    "NOT": operator.not_,
}
MAX_CHARACTERS = 8192  # Excel's own limit.
MAX_FORMULAS = 2_000_000
_PLACE = re.compile(r"([A-Z]{1,3})([0-9]{1,7})")
_Placed = tuple[Formula | None, Cell]
"""A formula, or None for one that can't be parsed, and how far it was copied from where it was written."""


class Unsupported(Exception):
    """The formula uses more than this module knows."""


class NoValue(Exception):
    """A spreadsheet would show an error, such as #DIV/0!."""


def parse(text: str) -> Formula:
    if len(text) > MAX_CHARACTERS:
        raise Unsupported(text[:40])
    # Reversed, so that the next token is the last, and can be popped.
    tokens = [("end", ""), *reversed(_tokens(text.strip()))]
    try:
        formula = _expression(tokens, 1)
    except (RecursionError, IndexError):
        raise Unsupported(text[:40]) from None
    if len(tokens) != 1:
        raise Unsupported(text[:40])
    return formula


def _tokens(text: str) -> list[tuple[str, str]]:
    """The kind and the text of each."""
    tokens = []
    position = 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None:
            raise Unsupported(text[position : position + 40])
        kind = str(match.lastgroup)
        tokens.append((kind, match[kind] if kind == "text" else match[kind].upper()))
        position = match.end()
    return tokens


def _expression(tokens: list[tuple[str, str]], lowest_precedence: int) -> Formula:
    """Precedence climbing. In a spreadsheet every operator binds to the left, and -2^2 is 4."""
    left = _operand(tokens)
    while True:
        kind, sign = tokens[-1]
        precedence = _PRECEDENCE.get(sign, 0)
        if kind != "sign" or precedence < lowest_precedence:
            return left
        tokens.pop()
        left = (sign, left, _expression(tokens, precedence + 1))


def _operand(tokens: list[tuple[str, str]]) -> Formula:
    match tokens.pop():
        case "number", digits:
            return "value", float(digits)
        case "text", text:
            return "value", text.replace('""', '"')
        case "truth", word:
            return "value", word == "TRUE"
        case "cell", name:
            column_fixed, letters, row_fixed, digits = _REFERENCE.findall(name)[0]
            return "cell", int(digits), column_number(letters), bool(row_fixed), bool(column_fixed)
        case "sign", "-":
            return "NEGATE", _operand(tokens)
        case "sign", "+":
            return _operand(tokens)
        case "sign", "(":
            inside = _arguments(tokens)
            if len(inside) == 1:
                return inside[0]
        case "call", "TRUE" | "FALSE" as word if tokens.pop() == ("sign", ")"):
            return "value", word == "TRUE"
        case "call", name if name in _ARITHMETIC or name in ("IF", "LEFT"):
            return name, *_arguments(tokens)
    raise Unsupported


def _arguments(tokens: list[tuple[str, str]]) -> list[Formula]:
    arguments = [_expression(tokens, 1)]
    while tokens[-1] == ("sign", ","):
        tokens.pop()
        arguments.append(_expression(tokens, 1))
    if tokens.pop() != ("sign", ")"):
        raise Unsupported
    return arguments


def evaluate(formula: Formula, value_at: Callable[[Cell], Any], shift: Cell = (0, 0)) -> Any:
    """`shift` moves the references that have no $, as copying the formula to another cell does."""

    def value(node: Formula) -> Any:
        match node:
            case "cell", row, column, row_fixed, column_fixed:
                if not row_fixed:
                    row += shift[0]
                if not column_fixed:
                    column += shift[1]
                return value_at((row, column))
            case "value", constant:
                return constant
            case "IF", condition, then, *otherwise:
                if _number(value(condition)):
                    return value(then)
                return value(otherwise[0]) if otherwise else False
            case "LEFT", text, *count:
                length = int(_number(value(count[0]))) if count else 1
                return str(value(text)).removesuffix(".0")[:length]
            case sign, left, right if sign in _COMPARISONS:
                return _COMPARISONS[sign](_sort_key(value(left)), _sort_key(value(right)))
            case name, *operands if name in _ARITHMETIC:
                return _ARITHMETIC[name](*(_number(value(operand)) for operand in operands))
        raise NoValue

    try:
        return value(formula)
    except (ArithmeticError, ValueError, TypeError) as error:
        raise NoValue from error


def _number(value: Any) -> float:
    return 0.0 if value == "" else float(value)


def _sort_key(value: Any) -> tuple[bool, Any]:
    """Any text is greater than any number, and its letter case doesn't count."""
    if isinstance(value, str) and value:
        return True, value.casefold()
    return False, _number(value)


def computed_sheets(path: Path) -> dict[str, list[list[Any]]]:
    """The sheets' values, computed afresh on those that hold a log. A cell without a value is ""."""
    sheets = workbook_sheets(path)
    logs = [name for name, rows in sheets.items() if any("gsw" in row or "Cond" in row for row in rows[:200])]
    if logs and zipfile.is_zipfile(path):
        try:
            with zipfile.ZipFile(path) as archive:
                for name, entry in _sheet_entries(archive):
                    if name in logs:
                        _compute(sheets[name], _formulas(archive, entry))
        except (ElementTree.ParseError, LookupError, *ZIP_ERRORS) as error:
            raise InputError(f"{path}: its formulas can't be read ({error}). Give the text log instead.") from error
    return sheets


def _sheet_entries(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """The name of each sheet, and that of its XML file in the archive."""
    if "xl/workbook.xml" not in archive.namelist():
        return
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        link_ids = [value for key, value in sheet.items() if key.endswith("}id")]
        target = targets[link_ids[0]]
        entry = target.removeprefix("/") if target.startswith("/") else f"xl/{target}"
        yield sheet.get("name", ""), entry


def _formulas(archive: zipfile.ZipFile, entry: str) -> dict[Cell, _Placed]:
    formulas: dict[Cell, _Placed] = {}
    shared: dict[str | None, tuple[Formula | None, Cell]] = {}
    with archive.open(entry) as xml:
        for _, element in ElementTree.iterparse(xml):
            if not element.tag.endswith("}row"):
                continue
            for cell in element:
                if len(cell) == 0 or not cell[0].tag.endswith("}f"):
                    continue
                address = _PLACE.fullmatch(cell.get("r", ""))
                if address is None:
                    continue
                place = int(address[2]), column_number(address[1])
                written = cell[0]
                # A formula that was filled down is written once, and its copies refer to it by its number, `si`.
                if written.text:
                    shared[written.get("si")] = _parsed(written.text), place
                formula, origin = shared.get(written.get("si"), (None, place))
                formulas[place] = formula, (place[0] - origin[0], place[1] - origin[1])
            element.clear()
            if len(formulas) > MAX_FORMULAS:
                raise ValueError(f"over the limit of {MAX_FORMULAS:,}")
    return formulas


def _parsed(text: str) -> Formula | None:
    try:
        return parse(text)
    except Unsupported:
        return None


def _compute(rows: list[list[Any]], formulas: dict[Cell, _Placed]) -> None:
    """Put each formula's value in its cell."""
    failed: set[Cell] = set()

    def value_at(cell: Cell) -> Any:
        row, column = cell[0] - 1, cell[1] - 1
        if not (0 <= row < len(rows) and 0 <= column < len(rows[row])):
            return ""
        if cell in formulas:
            formula, shift = formulas.pop(cell)
            # Until it has a value the cell counts as failed, which also ends a circle of references.
            saved = rows[row][column]
            rows[row][column] = ""
            failed.add(cell)
            if formula:
                rows[row][column] = evaluate(formula, value_at, shift)
                failed.discard(cell)
            elif saved:
                # Where a spreadsheet has worked out a formula that we can't, its value stands.
                rows[row][column] = saved
                failed.discard(cell)
        if cell in failed:
            raise NoValue
        return rows[row][column]

    for cell in list(formulas):
        with suppress(NoValue, RecursionError):
            value_at(cell)
