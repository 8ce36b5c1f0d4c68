"""Measures that the user writes: a wavelength such as `1450`, or a formula such as `R1300/R1450`.

A formula is parsed as arithmetic, and never run as code.
"""

import ast
import re

import numpy as np

from turgor.core.errors import InputError
from turgor.core.samples import Photos, Spectra
from turgor.spectra.indices import measured_at, reaches

_WAVELENGTH = re.compile(r"\d{3,4}(\.\d+)?")
_BAND = re.compile(r"\bR(\d{3,4}(?:\.\d+)?)\b", re.IGNORECASE)
_OPERATORS = {ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power}
_FUNCTIONS = {"log": np.log, "log10": np.log10, "sqrt": np.sqrt}
_LONGEST = 200


def is_formula(text: str) -> bool:
    return bool(_WAVELENGTH.fullmatch(text) or _BAND.search(text))


def title_of(formula: str) -> str:
    return f"Reflectance at {formula} nm" if _WAVELENGTH.fullmatch(formula) else formula


def evaluate(formula: str, inputs: Spectra | Photos) -> np.ndarray:
    """For each spectrum, with NaN where a band is blank or the result is no number."""
    if len(formula) > _LONGEST:
        raise InputError(f"A formula of {len(formula):,} characters is over the limit of {_LONGEST}. Shorten it.")
    mistake = InputError(
        f"{formula!r} is no formula of wavelengths. Use bands such as R1450, numbers, + - * / ^, brackets, "
        "log, log10 and sqrt."
    )
    text = f"R{formula}" if _WAVELENGTH.fullmatch(formula) else formula
    bands: dict[str, np.ndarray] = {}

    def name_of_band(match: re.Match[str]) -> str:
        if not (isinstance(inputs, Spectra) and reaches(inputs.wavelengths_nm, float(match[1]))):
            raise InputError(f"The data has no band near {match[1]} nm, which {formula!r} needs. Check `value=`.")
        name = f"band{len(bands)}"
        bands[name] = measured_at(inputs, float(match[1]))
        return name

    def value_of(node: ast.expr) -> np.ndarray | float:
        match node:
            case ast.Constant(value=int() | float() as number):
                return float(number)
            case ast.Name(id=name) if name in bands:
                return bands[name]
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -value_of(operand)
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](value_of(left), value_of(right))
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _FUNCTIONS:
                return _FUNCTIONS[name](value_of(argument))
        raise mistake

    try:
        tree = ast.parse(_BAND.sub(name_of_band, text).replace("^", "**").replace("−", "-"), mode="eval")
    except SyntaxError:
        raise mistake from None
    with np.errstate(all="ignore"):
        values = np.broadcast_to(value_of(tree.body), len(inputs))
    return np.where(np.isfinite(values), values, np.nan)
