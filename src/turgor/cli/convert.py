from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from turgor.cli.groups import Naming, grouped


@grouped
def command(
    *,
    data: Annotated[list[Path], Argument(metavar="FILES", help="Instrument files, tables, or folders of them.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="TABLE.csv", help="The table to write. Default: standard output.")
    ] = None,
    white: Annotated[
        Path | None, Option(metavar="PATH", help="Scans of the white panel, to correct raw counts.")
    ] = None,
    dark: Annotated[Path | None, Option(metavar="PATH", help="Dark scans, to subtract from raw counts.")] = None,
    panel: Annotated[float, Option(min=0.01, max=1, help="The white panel's own reflectance.")] = 1.0,
    drop_out_of_range: Annotated[
        bool, Option("--drop-out-of-range", help="Leave out, and list, scans whose reflectance is outside 0 to 1.")
    ] = False,
    average: Annotated[
        bool, Option("--average", help="Average each plant's scans of a day, without those that are out of range.")
    ] = False,
    naming: Naming,
) -> None:
    """Turn instrument files into one table. They may hold spectra or gas exchange.

    \b
    Example: turgor convert scans/ --average --plant-pattern '^([^_]+)_' -o spectra.csv
    """
    from turgor.cli.summary import note_input_counts
    from turgor.core.progress import note
    from turgor.io import input_files
    from turgor.io.tables import check_table_output, write_table
    from turgor.steps.convert import convert

    check_table_output(output, input_files(data, [path for path in (white, dark) if path]))
    conversion = convert(
        *data,
        white=white,
        dark=dark,
        panel=panel,
        drop_out_of_range=drop_out_of_range,
        average=average,
        **vars(naming),
    )
    table = conversion.table
    write_table(table, output)
    note_input_counts(conversion.input_counts)
    if output:
        note(f"Wrote {len(table):,} {'row' if len(table) == 1 else 'rows'} to {output}.")
