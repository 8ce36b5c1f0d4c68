from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from turgor.core.errors import InputError
from turgor.core.files import check_outputs
from turgor.core.progress import note
from turgor.core.target import GAS_EXCHANGE_LABELS, WATER_POTENTIAL_LABELS

if TYPE_CHECKING:
    import pandas as pd

command = Typer(
    help="Label plants by their physiology, as the papers do.\n\n\b\n"
    "Example: turgor label water-potential chamber.csv --column psi --unit MPa --scale peach",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Output = Annotated[Path | None, Option("--output", "-o", metavar="LABELS.csv", help="Default: standard output.")]
DateOrder = Annotated[
    str | None, Option("--date-order", metavar="dmy|mdy|ymd", help="How to read a date such as 7/8/21.")
]


@command.command("gas-exchange")
def gas_exchange(
    files: Annotated[list[Path], Argument(metavar="FILES", help="LI-COR logs, tables, or folders of them.")],
    plant: Annotated[str, Option(metavar="COL", help="The column that names the plants.")],
    control: Annotated[str, Option(metavar="VALUE", help="The treatment of the watered plants.")],
    day: Annotated[str, Option(metavar="COL", help="The column of dates or trial days.")] = "date",
    treatment: Annotated[str, Option(metavar="COL", help="The column of treatments.")] = "treatment",
    design: Annotated[Path | None, Option(metavar="SHEET", help="A row per plant, with its treatment.")] = None,
    batch: Annotated[str | None, Option(metavar="COL", help="Test each batch apart. Default: one called so.")] = None,
    variables: Annotated[str, Option(metavar="A,E,gs", help="Those that must all be lower.")] = "A,E,gs",
    symptoms_from: Annotated[
        list[str] | None,
        Option(metavar="[BATCH=]DAY", help="The first day of visible symptoms: from then on it is late_drought."),
    ] = None,
    date_order: DateOrder = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE.png", help="The time courses: PNG, SVG or PDF. Default: beside the labels.")
    ] = None,
    output: Output = None,
) -> None:
    """Label early drought on the days when A, E and gs are all significantly below the controls'.

    \b
    Example: turgor label gas-exchange logs/ --design trial.csv --plant plant --control watered -o labels.csv
    """
    from turgor.core.samples import find_column
    from turgor.io.files import files_at
    from turgor.io.gas_exchange.readings import chosen_variables, read_leaves
    from turgor.io.tables import check_table_output, write_table
    from turgor.io.tables.keys import BATCH, column_called, column_like
    from turgor.physiology.design import with_design
    from turgor.physiology.drought import label_drought
    from turgor.physiology.time_course import FORMATS, draw_time_course
    from turgor.physiology.trial import Trial

    figure = figure or (output and output.with_name(f"{output.stem}-time-course.png"))
    if figure and figure.suffix.lower() not in FORMATS:
        raise InputError(f"Can't draw {figure}. End its name in {', '.join(FORMATS)}.")
    paths = [file.path for file in files_at(files)]
    check_outputs([output, figure], [*paths, design])
    check_table_output(output, [])
    logs = [path for path in paths if not (design and path.resolve() == design.resolve())]
    leaves = read_leaves(logs, [plant, day, treatment, batch or "batch"])
    plant = find_column(leaves, plant)
    if design:
        leaves = with_design(leaves, design, plant)
    elif not column_called(leaves, treatment):
        raise InputError(
            f"The measurements have no column {treatment!r}. Name theirs with --treatment, or give --design: "
            "a sheet with each plant's treatment."
        )
    if batch := find_column(leaves, batch) if batch else column_like(leaves, BATCH):
        note(f"Each {batch!r} is tested against its own controls.")
    first_days = dict(entry.rpartition("=")[::2] for entry in symptoms_from or [])
    columns = plant, find_column(leaves, day), find_column(leaves, treatment)
    trial = Trial(*columns, control, batch, chosen_variables(variables), first_days, date_order)
    labels = label_drought(leaves, trial)
    write_table(labels, output)
    _summarise(labels, trial.day)
    if figure:
        draw_time_course(labels, trial, figure)
        note(f"The time courses are in {figure}.")


@command.command("water-potential")
def water_potential(
    sheet: Annotated[Path, Argument(metavar="SHEET", help="Pressure-chamber readings, one per row.")],
    column: Annotated[str, Option(metavar="COL", help="The column of readings.")],
    scale: Annotated[str | None, Option(metavar="peach", help="The paper's thresholds, for peach stems.")] = None,
    thresholds: Annotated[
        str | None, Option(metavar="A,B,C,D", help="Your own, between the five classes, in the readings' unit.")
    ] = None,
    unit: Annotated[str | None, Option(metavar="MPa|bar", help="Default: the one in the column's heading.")] = None,
    plant: Annotated[str | None, Option(metavar="COL", help="The column of plants. Default: one called so.")] = None,
    day: Annotated[str | None, Option(metavar="COL", help="The column of days. Default: one called so.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="The column of clock times, or of predawn/midday.")] = None,
    date_order: DateOrder = None,
    output: Output = None,
) -> None:
    """Label five classes of stress, from none to very_high, by water potential.

    \b
    Example: turgor label water-potential chamber.csv --column psi --unit MPa --scale peach -o labels.csv
    """
    from turgor.core.samples import find_column
    from turgor.io.tables import check_table_output, read_table, write_table
    from turgor.physiology.water_potential import SCALES_MPA, find_unit, label_water_potential, own_thresholds

    if bool(scale) == bool(thresholds) or (scale and scale.lower() not in SCALES_MPA):
        raise InputError(
            "Give either --scale peach or --thresholds A,B,C,D. The paper's thresholds hold only for peach stems, "
            "so other plants need their own."
        )
    check_table_output(output, [sheet])
    table = read_table(sheet)
    try:
        column = find_column(table, column)
        unit = find_unit(table, column, unit)
        thresholds_mpa = own_thresholds(thresholds, unit) if thresholds else SCALES_MPA[str(scale).lower()]
        labels = label_water_potential(
            table, column, unit, thresholds_mpa, plant=plant, day=day, time=time, date_order=date_order
        )
    except InputError as error:
        raise InputError(f"{sheet}: {error}") from None
    write_table(labels, output)
    note(f"The classes part at {', '.join(f'{threshold:g}' for threshold in thresholds_mpa)} MPa.")
    _summarise(labels, None)


def _summarise(labels: "pd.DataFrame", day: str | None) -> None:
    from turgor.core.wording import listing

    def days(rows: "pd.DataFrame") -> str:
        return f" ({day}: {listing(rows[day].unique(), 12)})" if day else ""

    classes = {name: labels[labels["stress"] == name] for name in (*GAS_EXCHANGE_LABELS, *WATER_POTENTIAL_LABELS)}
    counts = [f"{len(rows):,} {name}{days(rows) * (name != 'normal')}" for name, rows in classes.items() if len(rows)]
    note(f"Labelled: {', '.join(counts) or 'nothing'}.")
    for reason, rows in labels[labels["stress"] == ""].groupby("reason", sort=False):
        note(f"No label for {len(rows):,} of the rows{days(rows)}: {reason}.")
    flagged = labels.assign(flag=labels["flags"].str.replace(": [^;]*", "", regex=True).str.split("; ")).explode("flag")
    for flag, rows in flagged[flagged["flag"] != ""].groupby("flag"):
        note(f"Flagged in {rows.index.nunique():,} of the rows{days(rows)}: {flag}. See the column 'flags'.")
