"""Options that always come together, each set declared once."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from turgor.cli import options as o

_NETS, _CUBES = "Networks: ", "Cubes: "


@dataclass(frozen=True)
class Rows:
    """Which rows to read, and how their names and dates are written. Every command that reads data takes these."""

    where: Annotated[
        list[str] | None,
        Option(
            metavar="COL=VALUE", help="Use only these rows: day=3,4, id!=scan7 or 'date>=2024-07-01'. May be repeated."
        ),
    ] = None
    plant_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Finds the plant in a name: '^([^_]+)_' finds P7 in P7_a.jpg.")
    ] = None
    day_pattern: Annotated[
        str | None, Option(metavar="REGEX", help=r"Finds the day in a name: '_D(\d+)' finds 12 in P7_D12.jpg.")
    ] = None
    date_order: Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="How to read a date such as 7/8/21.")] = None
    in_year: Annotated[int | None, Option(metavar="2024", help="The year of dates that are written without one.")] = (
        None
    )


@dataclass(frozen=True)
class Naming(Rows):
    """Also the columns of plants and days."""

    plant: Annotated[
        str | None, Option(metavar="COL", help="The column that names the plants. Default: by its heading.")
    ] = None
    day: Annotated[str | None, Option(metavar="COL", help="The column of days. Default: by its heading.")] = None


@dataclass(frozen=True)
class Labelling(Naming):
    """Also the labels, and which rows are held out together."""

    target: Annotated[
        str | None, Option(metavar="COL", help="The column to predict. Default: `stress`, or the subfolders.")
    ] = None
    group: Annotated[
        str | None, Option(metavar="COL", help="Cross-validate by this column, such as plot. Default: by plant.")
    ] = None
    independent_rows: Annotated[
        bool, Option("--independent-rows", help="Each row is a different plant, though no column names it.")
    ] = False
    labels: Annotated[Path | None, Option(metavar="SHEET", help="A table of labels, matched by plant and day.")] = None


@dataclass(frozen=True)
class Networks:
    """The fields of core.task.Options that concern networks."""

    epochs: o.Epochs = None
    width: Annotated[float, Option(min=0.01, max=3, help=f"{_NETS}scales HortNet417's channels.")] = 1.0
    size_px: Annotated[int | None, Option("--size", min=32, max=1024, help=f"{_NETS}photo size in pixels.")] = None
    schedule: o.Schedule = "auto"
    weights: Annotated[Path | None, Option(metavar="FILE", help=f"{_NETS}pretrained weights.")] = None
    random_start: Annotated[bool, Option("--random-start", help=f"{_NETS}start without pretrained weights.")] = False


@dataclass(frozen=True)
class Reading:
    """The keywords of Source."""

    format: Annotated[
        str | None, Option(metavar="NAME", help="The files' format, such as table, asd or ciras. Default: detected.")
    ] = None
    layout: Annotated[
        str | None, Option(metavar="rows|columns|long", help="How a table holds its spectra. Default: detected.")
    ] = None
    quantity: Annotated[
        str | None, Option(metavar="NAME", help="What the spectra are: reflectance, absorbance or transmittance.")
    ] = None
    unit: Annotated[
        str | None, Option(metavar="NAME", help="Where a file doesn't say: fraction or percent; for gs, mol or mmol.")
    ] = None
    date_order: Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="How to read a date such as 7/8/21.")] = None
    correct_steps: Annotated[
        bool, Option("--correct-steps", help="Remove the steps in a spectrum where its detectors join.")
    ] = False
    white: Annotated[
        Path | None, Option(metavar="CUBE", help=f"{_CUBES}the white reference. Default: the one beside each.")
    ] = None
    dark: Annotated[Path | None, Option(metavar="CUBE", help=f"{_CUBES}the dark reference.")] = None
    panel: Annotated[float | None, Option(metavar="0.99", help=f"{_CUBES}the white panel's own reflectance.")] = None
    regions: Annotated[
        Path | None, Option(metavar="TABLE", help="In photos, video or cubes: each plant's x, y, width and height.")
    ] = None
    grid: Annotated[
        str | None, Option(metavar="3x4", help="In photos, video or cubes: the rows and columns of pots.")
    ] = None
    unmasked: Annotated[bool, Option("--unmasked", help=f"{_CUBES}average every pixel, plant or not.")] = False


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let `command` take such a dataclass as one parameter, while Typer sees its fields.

    A command with `data` also gets the options of `Reading`. Once any is given, `data` holds a Source.
    """
    parameters = signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if is_dataclass(each.annotation)
    }
    flat: dict[str, Parameter] = {}
    for name, parameter in parameters.items():
        flat |= signature(groups[name]).parameters if name in groups else {name: parameter}
    reading = signature(Reading).parameters if "data" in parameters else {}
    # A command may take one of these itself, as `convert` does `white`.
    added = {name: parameter for name, parameter in reading.items() if name not in flat}
    flat |= added

    @wraps(command)
    def run(**values: Any) -> None:
        stated = {name: values.pop(name) if name in added else values[name] for name in reading}
        if any(stated.values()) and values["data"]:
            from turgor.io.source import Source

            source = Source(values["data"], **stated)
            values["data"] = [source] if isinstance(source.data, list) else source
        for name, group in groups.items():
            values[name] = group(**{field.name: values.pop(field.name) for field in fields(group)})
        command(**values)

    keywords = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in flat.values()]
    vars(run)["__signature__"] = signature(command).replace(parameters=keywords)
    run.__annotations__ = {name: parameter.annotation for name, parameter in flat.items()}
    return run
