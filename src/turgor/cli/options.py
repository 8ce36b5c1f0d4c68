"""Arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from turgor.core.errors import InputError


def _replacing_only(*suffixes: str) -> Callable[[Path | None], Path | None]:
    """A slip of the tab key must not turn a table into a model or a page."""

    def check(path: Path | None) -> Path | None:
        if path and path.is_file() and path.suffix.lower() not in ("", *suffixes):
            raise InputError(f"{path} exists and is no {suffixes[0]} file, so it is kept. Choose another name.")
        return path

    return check


MODELS, PAGES = _replacing_only(".turgor"), _replacing_only(".html", ".htm")

Data = Annotated[list[Path], Argument(metavar="DATA", help="Tables, instrument files, photos or folders of them.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A .turgor file.")]
Order = Annotated[str | None, Option("--order", metavar="A,B,C", help="The classes, from least to most stressed.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, help="The same data and seed give the same model.")]
TrainedFor = Annotated[
    str, Option("--trained-for", metavar="TEXT", help="The crop and conditions, shown with predictions.")
]
Report = Annotated[Path | None, Option("--report", metavar="PAGE.html", callback=PAGES, help="Also write a report.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object in place of the summary.")]
Epochs = Annotated[int | None, Option("--epochs", min=1, help="Networks: the most epochs. Default: fits the data.")]
Schedule = Annotated[str, Option("--schedule", metavar="auto|paper", help="Networks: how to train.")]


def listed(text: str | None) -> list[str] | None:
    return [item.strip() for item in text.split(",") if item.strip()] if text else None
