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
from turgor.io.tables.workbook import DAMAGE, column_number, workbook_sheets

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
    "SIGN": lambda x: float((x > 0) - (x < 0)),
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
    tokens, position, text = [], 0, text.strip()
    while position < len(text):
        if not (match := _TOKEN.match(text, position)):
            raise Unsupported(text[position : position + 40])
        kind = str(match.lastgroup)
        tokens.append((kind, match[kind] if kind == "text" else match[kind].upper()))
        position = match.end()
    tokens = [("end", ""), *reversed(tokens)]
    try:
        formula = _expression(tokens, 1)
    except (RecursionError, IndexError):
        raise Unsupported(text[:40]) from None
    if len(tokens) != 1:
        raise Unsupported(text[:40])
    return formula


def _expression(tokens: list[tuple[str, str]], lowest: int) -> Formula:
    """Precedence climbing. In a spreadsheet every operator binds to the left, and -2^2 is 4."""
    left = _operand(tokens)
    while tokens[-1][0] == "sign" and (level := _PRECEDENCE.get(tokens[-1][1], 0)) >= lowest:
        left = (tokens.pop()[1], left, _expression(tokens, level + 1))
    return left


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
            if len(inside := _arguments(tokens)) == 1:
                return inside[0]
        case "call", "TRUE" | "FALSE" as word if tokens.pop() == ("sign", ")"):
            return "value", word == "TRUE"
        case "call", name if name in _ARITHMETIC or name in ("IF", "LEFT"):
            return name, *_arguments(tokens)
    raise Unsupported


def _arguments(tokens: list[tuple[str, str]]) -> list[Formula]:
    arguments = [_expression(tokens, 1)]
    while (token := tokens.pop()) == ("sign", ","):
        arguments.append(_expression(tokens, 1))
    if token != ("sign", ")"):
        raise Unsupported
    return arguments


def evaluate(formula: Formula, value_at: Callable[[Cell], Any], shift: Cell = (0, 0)) -> Any:
    """`shift` moves the references that have no $, as copying the formula to another cell does."""

    def value(node: Formula) -> Any:
        match node:
            case "cell", row, column, row_fixed, column_fixed:
                return value_at((row + shift[0] * (not row_fixed), column + shift[1] * (not column_fixed)))
            case "value", constant:
                return constant
            case "IF", condition, then, *otherwise:
                return value(then) if _number(value(condition)) else value(otherwise[0]) if otherwise else False
            case "LEFT", text, *count:
                return str(value(text)).removesuffix(".0")[: int(_number(value(count[0]))) if count else 1]
            case sign, left, right if sign in _COMPARISONS:
                return _COMPARISONS[sign](_rank(value(left)), _rank(value(right)))
            case name, *operands if name in _ARITHMETIC:
                return _ARITHMETIC[name](*(_number(value(operand)) for operand in operands))
        raise NoValue

    try:
        return value(formula)
    except (ArithmeticError, ValueError, TypeError) as error:
        raise NoValue from error


def _number(value: Any) -> float:
    return 0.0 if value == "" else float(value)


def _rank(value: Any) -> tuple[bool, Any]:
    """Any text is greater than any number, and its letter case doesn't count."""
    return (True, value.casefold()) if isinstance(value, str) and value else (False, _number(value))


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
        except (ElementTree.ParseError, LookupError, *DAMAGE) as error:
            raise InputError(f"{path}: its formulas can't be read ({error}). Give the text log instead.") from error
    return sheets


def _sheet_entries(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    if "xl/workbook.xml" not in archive.namelist():
        return
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        target = targets[next((value for key, value in sheet.items() if key.endswith("}id")), None)]
        yield sheet.get("name", ""), target[1:] if target.startswith("/") else f"xl/{target}"


def _formulas(archive: zipfile.ZipFile, entry: str) -> dict[Cell, _Placed]:
    formulas: dict[Cell, _Placed] = {}
    shared: dict[str | None, tuple[Formula | None, Cell]] = {}
    with archive.open(entry) as xml:
        for _, element in ElementTree.iterparse(xml):
            if not element.tag.endswith("}row"):
                continue
            for cell in element:
                if len(cell) == 0 or not cell[0].tag.endswith("}f") or not (at := _PLACE.fullmatch(cell.get("r", ""))):
                    continue
                place, written = (int(at[2]), column_number(at[1])), cell[0]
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
            saved, rows[row][column] = rows[row][column], ""
            failed.add(cell)
            # Where a spreadsheet has worked out a formula that we can't, its value stands.
            if formula or saved:
                rows[row][column] = evaluate(formula, value_at, shift) if formula else saved
                failed.discard(cell)
        if cell in failed:
            raise NoValue
        return rows[row][column]

    for cell in list(formulas):
        with suppress(NoValue, RecursionError):
            value_at(cell)
