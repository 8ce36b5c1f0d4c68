"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from turgor.core.files import replacing_only


def model_path(path: Path | None) -> Path | None:
    return replacing_only(path, [".turgor"])


def page_path(path: Path | None) -> Path | None:
    return replacing_only(path, [".html", ".htm"])


Data = Annotated[list[Path], Argument(metavar="DATA", help="Tables, instrument files, cubes, photos or folders.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A .turgor file, or a name from `turgor models`.")]
Design = Annotated[Path | None, Option("--design", metavar="SHEET", help="A row per plant, with its treatment.")]
Order = Annotated[str | None, Option("--order", metavar="A,B,C", help="The classes, from least to most stressed.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, help="The same data and seed give the same model.")]
NewPlants = Annotated[
    bool, Option("--new-plants", help="These are not the training plants, even where the names are the same.")
]
TrainedFor = Annotated[
    str, Option("--trained-for", metavar="TEXT", help="The crop and conditions, shown with predictions.")
]
Report = Annotated[
    Path | None, Option("--report", metavar="PAGE.html", callback=page_path, help="Also write a report with figures.")
]
ResumableOutput = Annotated[
    Path | None,
    Option("--output", "-o", metavar="OUT.csv", help="CSV or .xlsx. A stopped run resumes. Default: standard output."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object in place of the summary.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Print every score and finding.")]
Epochs = Annotated[int | None, Option("--epochs", min=1, help="Networks: the most epochs. Default: fits the data.")]
Schedule = Annotated[str, Option("--schedule", metavar="auto|paper", help="Networks: how to train.")]


def listed(text: str | None) -> list[str] | None:
    return [item.strip() for item in text.split(",") if item.strip()] if text else None
