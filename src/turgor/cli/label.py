from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from turgor.cli import options as o
from turgor.cli.groups import Naming, grouped
from turgor.core.errors import InputError
from turgor.core.files import check_outputs
from turgor.core.progress import note

if TYPE_CHECKING:
    import pandas as pd

    from turgor.steps.label.sheet import LabelSheet

command = Typer(
    help="Label stress from gas exchange or water potential.\n\n\b\n"
    "Example: turgor label water-potential chamber.csv --column psi --unit MPa --scale peach",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Output = Annotated[Path | None, Option("--output", "-o", metavar="LABELS.csv", help="Default: standard output.")]


@command.command("gas-exchange")
@grouped
def gas_exchange(
    *,
    data: Annotated[list[Path], Argument(metavar="FILES", help="Logs, tables, or folders of them.")],
    control: Annotated[
        str | None, Option(metavar="VALUE", help="The treatment of the watered plants. Without it, values only.")
    ] = None,
    naming: Naming,
    treatment: Annotated[
        str | None, Option(metavar="COL", help="The column of treatments. Default: by its heading.")
    ] = None,
    design: o.Design = None,
    batch: Annotated[str | None, Option(metavar="COL", help="Test each batch against its own controls.")] = None,
    variables: Annotated[str, Option(metavar="A,E,gs", help="Those that must be below the controls'.")] = "A,E,gs",
    symptoms_from: Annotated[
        list[str] | None,
        Option(metavar="[BATCH=]DAY", help="The first day of visible symptoms: from then on it is late_drought."),
    ] = None,
    figure: Annotated[
        Path | None, Option(metavar="FILE.png", help="The time courses: PNG, SVG or PDF. Default: beside the labels.")
    ] = None,
    output: Output = None,
) -> None:
    """Label early drought from A, E and gs. Without --control, it only averages them per plant and day.

    \b
    Example: turgor label gas-exchange logs/ --design trial.csv --plant plant --control watered -o labels.csv
    """
    from turgor.io.files import files_at
    from turgor.io.source import paths_in
    from turgor.io.tables import check_table_output, write_table
    from turgor.show.time_course import FORMATS, save_time_course
    from turgor.steps.label.gas_exchange import label_gas_exchange

    if output and not figure:
        figure = output.with_name(f"{output.stem}-time-course.png")
    if figure and figure.suffix.lower() not in FORMATS:
        raise InputError(f"Can't draw {figure}. End its name in {', '.join(FORMATS)}.")
    check_outputs([output, figure], [*(file.path for file in files_at(paths_in(data))), design])
    check_table_output(output, [])
    first_days = {}
    for entry in symptoms_from or []:
        of_batch, _, day = entry.rpartition("=")
        if of_batch in first_days:
            raise InputError(
                "--symptoms-from is given twice for the same plants. Give it once, or once for each batch."
            )
        first_days[of_batch] = day
    labels = label_gas_exchange(
        *data,
        control=control,
        treatment=treatment,
        design=design,
        batch=batch,
        variables=variables,
        symptoms_from=first_days,
        **vars(naming),
    )
    write_table(labels.table, output)
    _summarise(labels, labels.table.columns[1], labels.variables[-1], "--control")
    if figure:
        save_time_course(labels, figure)
        note(f"The time courses are in {figure}.")


@command.command("water-potential")
@grouped
def water_potential(
    *,
    sheet: Annotated[Path, Argument(metavar="SHEET", help="Pressure-chamber readings, one per row.")],
    column: Annotated[str, Option(metavar="COL", help="The column of readings.")],
    scale: Annotated[str | None, Option(metavar="peach", help="Use the thresholds for peach stems.")] = None,
    thresholds: Annotated[
        str | None, Option(metavar="A,B,C,D", help="Your own four limits between the classes, in the readings' unit.")
    ] = None,
    unit: Annotated[str | None, Option(metavar="MPa|bar", help="Default: the one in the column's heading.")] = None,
    period: Annotated[
        str | None, Option(metavar="predawn|midday", help="The readings to use. Default: midday, if there are any.")
    ] = None,
    naming: Naming,
    time: Annotated[str | None, Option(metavar="COL", help="The column of clock times, or of predawn/midday.")] = None,
    output: Output = None,
) -> None:
    """Label five classes of water potential. Without --scale or --thresholds, it only averages the readings.

    \b
    Example: turgor label water-potential chamber.csv --column psi --unit MPa --scale peach -o labels.csv
    """
    from turgor.io.tables import check_table_output, write_table
    from turgor.steps.label.water_potential import label_water_potential

    check_table_output(output, [sheet])
    labels = label_water_potential(
        sheet, column=column, scale=scale, thresholds=thresholds, unit=unit, period=period, time=time, **vars(naming)
    )
    write_table(labels.table, output)
    if labels.thresholds_mpa:
        limits = ", ".join(f"{threshold:g}" for threshold in labels.thresholds_mpa)
        note(f"The thresholds between the classes are {limits} MPa.")
    _summarise(labels, None, "water_potential_mpa", "--scale or --thresholds")


def _summarise(sheet: "LabelSheet", day: str | None, value: str, for_classes: str) -> None:
    from turgor.cli.summary import note_input_counts
    from turgor.core.wording import listing

    def days(rows: "pd.DataFrame") -> str:
        return f" ({day}: {listing(rows[day].unique(), 12)})" if day else ""

    note_input_counts(sheet.input_counts)
    labels = sheet.table
    has_classes = "stress" in labels
    if has_classes:
        counts = []
        for name, count in sheet.counts().items():
            on_days = "" if name == "normal" else days(labels[labels["stress"] == name])
            counts.append(f"{count:,} {name}{on_days}")
        note(f"Labelled: {', '.join(counts) or 'nothing'}.")
    else:
        note(f"{labels[value].count():,} rows have a value, for --target {value}. For classes, give {for_classes}.")
    for reason, rows in labels[labels["reason"] != ""].groupby("reason", sort=False):
        note(f"No {'label' if has_classes else 'value'} for {len(rows):,} of the rows{days(rows)}: {reason}.")
    without_details = labels["flags"].str.replace(": [^;]*", "", regex=True)
    flagged = labels.assign(flag=without_details.str.split("; ")).explode("flag")
    for flag, rows in flagged[flagged["flag"] != ""].groupby("flag"):
        note(f"Flagged in {rows.index.nunique():,} of the rows{days(rows)}: {flag}. See the column 'flags'.")
