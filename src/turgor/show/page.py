"""The parts of a page, and writing it."""

import math
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from turgor.core.errors import with_flags
from turgor.core.files import atomic_path
from turgor.core.finding import Finding
from turgor.core.input_counts import InputCounts
from turgor.core.wording import printable
from turgor.io.tables.write import csv_text
from turgor.show.chart import Chart, Rows
from turgor.show.input_counts import in_paragraphs, refused_rows
from turgor.stats.evaluation import NumberCell

_NO_VALUE = ("-", "–")
_CODE = re.compile("`(turgor [^`]+)`|`([a-z_]+=[^`]*)`")


@dataclass(frozen=True)
class PageTable:
    title: str
    caption: str
    rows: Rows
    shown: int = 60
    """The download has every row, and every digit of a float. None is a blank."""
    wide: bool = True
    prose: bool = False
    """Whether its cells are sentences, which are set to the left."""
    excerpt: Rows = ()
    """What the page shows, if not the first of the `rows`."""

    def cells_on_page(self) -> list[list[str]]:
        """With the header. The first column has names, which are never rounded."""
        header, *body = (self.excerpt or self.rows)[: self.shown + 1]
        lines = [[_cell_text(heading) for heading in header]]
        for name, *cells in body:
            texts = [_cell_text(cell, heading) for cell, heading in zip(cells, lines[0][1:], strict=False)]
            lines.append([str(name), *texts])
        return lines


@dataclass(frozen=True)
class Picture:
    uri: str
    lines: Sequence[str]
    """Its caption; the first line stands out."""


@dataclass(frozen=True)
class Gallery:
    title: str
    caption: str
    pictures: Sequence[Picture]
    columns: int = 6

    @property
    def phone_columns(self) -> int:
        """Pictures that belong together come in twos or threes, and a narrow row must not part them."""
        return 3 if self.columns % 3 == 0 else min(self.columns, 2)


@dataclass(frozen=True)
class Viewer:
    """Shows the photo behind the point that was clicked in the section's charts."""

    pictures: Sequence[Picture]


Block = str | Finding | Chart | PageTable | Gallery | Viewer


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    """A section without any is left out."""


@dataclass(frozen=True)
class Verdict:
    tone: Literal["good", "doubtful", "bad"]
    headline: str
    answers: dict[str, list[str]]
    """Paragraphs, under the question that they answer."""
    figures: Sequence[tuple[str, str, str]] = ()
    """Each has a name, a value and a remark."""


def write_page(
    path: str | Path,
    title: str,
    subtitle: str,
    verdict: Verdict,
    sections: Sequence[Section],
    input_counts: InputCounts | None = None,
) -> None:
    if input_counts:
        verdict = replace(verdict, answers=verdict.answers | {"Inputs": in_paragraphs(input_counts)})
    if input_counts and input_counts.refused:
        refused = PageTable("Refused inputs", str(input_counts), refused_rows(input_counts), prose=True)
        sections = [*sections, Section("Refused inputs", [refused])]
    filled = [section for section in sections if section.blocks]
    page = render("page.html", title=title, subtitle=subtitle, verdict=verdict, sections=filled)
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


@cache
def _templates() -> Environment:
    """Every value is escaped, so users' text stays text."""
    templates = Environment(
        loader=PackageLoader("turgor.show"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "kind": lambda block: type(block).__name__,
        "slug": _slug,
        "svg": _svg_uri,
        "csv": _csv_uri,
        "printable": printable,
        "code": _code,
        "python": _python,
    }
    return templates


def _code(text: str) -> Markup:
    """Commands and parameters as code. A page's reader may use either front end, so a parameter is given both ways."""

    def marked(match: re.Match[str]) -> str:
        if match[1]:
            return f"<code>{match[1]}</code>"
        return f"<code>{with_flags(match[0])}</code> (in Python, <code>{match[2]}</code>)"

    return Markup(_CODE.sub(marked, escape(text, quote=False)))


def _python(text: str) -> Markup:
    """For a notebook, where parameters are Python's."""
    return Markup(_CODE.sub(lambda match: f"<code>{match[0][1:-1]}</code>", escape(text, quote=False)))


def _cell_text(cell: Any, heading: str = "") -> str:
    """A page rounds numbers. Its downloads keep them whole."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return "–"
    if isinstance(cell, NumberCell):
        return cell.replace(" to ", "\u00a0to\u00a0")
    if isinstance(cell, float) and heading.endswith("p_value") and cell < 0.001:
        return "<\u00a00.001"
    if isinstance(cell, float):
        return f"{cell:.0f}" if 1000 <= abs(cell) < 1e9 else f"{cell:.4g}"
    return str(cell)


def _slug(title: str) -> str:
    return re.sub(r"\W+", "-", title.casefold()).strip("-")[:60]


def _svg_uri(svg: str) -> str:
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()


def _csv_uri(rows: Rows) -> str:
    header, *body = rows
    columns = []
    for place, heading in enumerate(header):
        columns += _csv_columns(heading, [row[place] for row in body], is_first=place == 0)
    # Headings may repeat, so they can't be the keys.
    table = pd.DataFrame({place: cells for place, (_, cells) in enumerate(columns)})
    table.columns = [heading for heading, _ in columns]
    # The byte-order mark makes Excel read it as UTF-8.
    content = csv_text(table).encode("utf-8-sig")
    return "data:text/csv;base64," + b64encode(content).decode()


def _csv_columns(heading: str, cells: list[Any], is_first: bool) -> list[tuple[str, Any]]:
    """A value and the ends of its interval get a column each, so that a spreadsheet takes them as numbers."""
    if all(cell is None or isinstance(cell, float) for cell in cells):
        return [(heading, np.array(cells, dtype=float))]
    parts: list[dict[str, Any]] = []
    for cell in cells:
        if isinstance(cell, NumberCell):
            parts.append({name: f"{number:.6g}" for name, number in cell.numbers.items()})
        elif cell in _NO_VALUE and not is_first:  # the first column has names, and a dash can be one
            parts.append({})
        else:
            parts.append({"value": cell})
    columns = []
    for name in dict.fromkeys(["value", *(name for part in parts for name in part)]):
        column = pd.array([part.get(name) for part in parts], dtype="str")
        columns.append((heading if name == "value" else f"{heading}: {name}", column))
    return columns
