from turgor.cli import options as o
from turgor.cli.groups import Rows, grouped


@grouped
def command(data: o.Data, *, output: o.ResumableOutput = None, report: o.Report = None, rows: Rows) -> None:
    """Measure leaf water and indices, or wilt and green cover. It takes spectra or photos, and needs no labels.

    \b
    Example: turgor measure scans/ -o measures.csv --report measures.html
    """
    from turgor.cli.summary import note_input_counts
    from turgor.core.files import check_outputs
    from turgor.design.choices import Choices
    from turgor.io import input_files
    from turgor.io.tables import check_table_output
    from turgor.steps.measure.measure import write_measures

    # Listing the inputs reads their tables, and only an output that exists can be one of them.
    any_exists = any(path and path.exists() for path in (output, report))
    check_outputs([output, report], input_files(*data) if any_exists else [])
    check_table_output(output, [])
    overview = write_measures(data, output, Choices(**vars(rows)))
    note_input_counts(overview.input_counts)
    if report:
        from turgor.show.measures import write_measures_page

        write_measures_page(overview, report, data)
    if output:
        counts = [f"{count:,} {status}" for status, count in overview.statuses.most_common()]
        if overview.skipped:
            counts.append(f"{len(overview.skipped):,} refused without a row")
        print(f"Wrote {output}: {', '.join(counts)}")
        if report:
            print(f"Wrote {report}")
