"""The one error that users are meant to see, and how each front end words a message.

Errors, notes and findings name a parameter as Python does, in backticks: `group=`, `date_order='dmy'`, or
`Source(data, unit='percent')`.
"""

import re
from importlib.util import find_spec

_EXTRAS = {
    "deep": ("torch", "timm", "pytorchcv", "onnxscript"),
    "video": ("cv2",),
    "cluster": ("distributed",),
    "parquet": ("pyarrow",),
}
_PARAMETER = re.compile(r"`(?:Source\(data, )?([a-z_]+)=([^`]*?)\)?`")


class InputError(ValueError):
    """A mistake in the input. The message names the file, what was found and what to do."""


class ThreadLimitError(Exception):
    """No OSError, which would be taken for a file that can't be read or written."""


def with_flags(message: str) -> str:
    """For the command line: `date_order='dmy'` becomes --date-order dmy."""

    def flag(match: re.Match[str]) -> str:
        name = match[1].removesuffix("_px").replace("_", "-")
        value = match[2].strip("'\"")
        return {"True": f"--{name}", "False": f"--no-{name}"}.get(value, f"--{name} {value}".strip())

    return _PARAMETER.sub(flag, message)


def without_parameters(message: str) -> str:
    """For the web page, which has none: the cause stays, and any later sentence that names one goes."""
    cause, *advice = re.split(r"(?<=\.) (?=[A-Z`])", message)
    kept = [sentence for sentence in advice if not _PARAMETER.search(sentence)]
    return " ".join([_PARAMETER.sub(lambda match: match[1].replace("_", " "), cause), *kept])


def has_extra(extra: str) -> bool:
    return all(find_spec(module) for module in _EXTRAS[extra])


def require_extra(extra: str, purpose: str) -> None:
    """Stop with the line that installs `extra`, unless it is there."""
    if has_extra(extra):
        return
    limit = ", which can't be installed on Intel Macs" if extra == "deep" else ""
    raise InputError(
        f"{purpose} needs the '{extra}' extra{limit}. In turgor's folder, install it with:\n"
        f'  pip install ".[{extra}]"'
    )
