"""Writes docs/reference.md from the docstrings of turgor's public names: python docs/make_reference.py"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import turgor

PAGE = Path(__file__).with_name("reference.md")
_OPENING = (
    "# Python reference\n\nMade from the docstrings by `docs/make_reference.py`. [Python](python.md) is the guide."
)


def reference() -> str:
    public = {name: getattr(turgor, name) for name in turgor.__all__}
    parts = [_OPENING, " · ".join(f"[{name}](#{name.lower()})" for name in public if inspect.isfunction(public[name]))]
    for name, function in public.items():
        if inspect.isfunction(function):
            parts += [f"## {name}", _call(f"turgor.{name}", function), *_sections(function)]
    for name, kind in public.items():
        if inspect.isclass(kind):
            parts += [f"## {name}", *_sections(kind), *_members(kind)]
    return "\n\n".join(parts) + "\n"


def _members(kind: type) -> Iterator[str]:
    """Those with an example get a section. The class's own docstring lists the rest."""
    for name, member in vars(kind).items():
        if inspect.isfunction(member) and "Example:" in (member.__doc__ or ""):
            yield from (f"### {kind.__name__}.{name}", _call(name, member), *_sections(member))


def _call(name: str, function: Any) -> str:
    given = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in given if each.name != "self"])
    call = re.sub(r"\w+Path\(('[^']*')\)", r"\1", f"{name}{bare}")
    return f"```text\n{textwrap.fill(call, 110, subsequent_indent='    ')}\n```"


def _sections(documented: Any) -> Iterator[str]:
    text, *rest = re.split(
        r"^(Args|Attributes|Returns|Yields|Raises|Example):\n", inspect.getdoc(documented) or "", flags=re.M
    )
    yield text.strip()
    for title, indented in zip(rest[::2], rest[1::2], strict=True):
        body = textwrap.dedent(indented).strip()
        if title == "Example":
            yield f"```python\n{body}\n```"
        elif title in ("Args", "Attributes"):
            yield re.sub(r"^(\S[^:\n]*):", r"- `\1`:", body, flags=re.M).replace("\n    ", "\n  ")
        else:
            yield f"**{title}:** {body}"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
