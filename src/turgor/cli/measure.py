from turgor.cli import irrigation
from turgor.cli import options as o
from turgor.cli.groups import grouped


@grouped
def command(
    data: o.Data,
    output: o.ResumableOutput = None,
    report: o.Report = None,
    plant_pattern: irrigation.PlantPattern = None,
    day_pattern: irrigation.DayPattern = None,
) -> None:
    """Measure leaf water and indices, or wilt, green cover and colour. It needs no labels.

    \b
    Example: turgor measure scans/ -o measures.csv --report measures.html
    """
    from turgor.core.files import check_outputs
    from turgor.io import input_files
    from turgor.io.tables import check_table_output
    from turgor.steps.measure.measure import write_measures

    # Listing the inputs reads their tables, and only an output that exists can be one of them.
    check_outputs([output, report], input_files(*data) if any(it and it.exists() for it in (output, report)) else [])
    check_table_output(output, [])
    overview = write_measures(data, output, plant_pattern, day_pattern)
    if report:
        from turgor.show.measures import write_measures_page

        write_measures_page(overview, report, data)
    if output:
        print(f"Wrote {output}: " + ", ".join(f"{rows:,} {status}" for status, rows in overview.statuses.most_common()))
        if report:
            print(f"Wrote {report}")
