from pathlib import Path
from typing import Annotated

from typer import Option

from turgor.cli import options as o
from turgor.cli.groups import Naming, grouped


def _column(text: str) -> object:
    return Option(metavar="COL", help=text)


@grouped
def command(
    *,
    data: o.Data,
    treatment: Annotated[str | None, _column("The column of treatments. Default: by its heading.")] = None,
    control: Annotated[str | None, Option(metavar="VALUE", help="The treatment of the watered plants.")] = None,
    rank: Annotated[str | None, _column("The column to rank: genotypes, plots or treatments.")] = None,
    within: Annotated[str | None, _column("Analyse each species or site in this column separately.")] = None,
    value: Annotated[
        str | None,
        Option(metavar="COL,COL", help="What to analyse: columns, indices or formulas, as gs,ndvi,R900/R970."),
    ] = None,
    model: Annotated[Path | None, Option("--model", metavar="MODEL", help="Analyse this model's predictions.")] = None,
    measures: Annotated[
        bool, Option("--measures", help="With --value or --model: analyse turgor's own measures too.")
    ] = False,
    new_plants: o.NewPlants = False,
    design: o.Design = None,
    start: Annotated[
        str | None, Option(metavar="DAY", help="The treatment's first day. Earlier days are each plant's baseline.")
    ] = None,
    tray: Annotated[
        str | None, _column("The experimental unit: what was watered as one. Default: by its heading.")
    ] = None,
    block: Annotated[
        str | None, Option(metavar="COL,COL", help="The blocks, largest first, as rep,block. Default: by heading.")
    ] = None,
    site: Annotated[
        str | None, Option(metavar="COL,COL", help="The environments, as site,year. Default: by heading.")
    ] = None,
    row: Annotated[str | None, _column("The plots' rows in the field. Default: by its heading.")] = None,
    col: Annotated[str | None, _column("The plots' columns in the field. Default: by its heading.")] = None,
    better: Annotated[str | None, Option(metavar="high|low", help="Whether high or low values are better.")] = None,
    naming: Naming,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT.csv", help="Each day's differences, or the ranking; also as .xlsx."),
    ] = None,
    page: o.Report = None,
    as_json: o.Json = False,
) -> None:
    """Find when drought began, or rank genotypes. It tests on which days each treatment differs from the control.

    \b
    Example: turgor trial scans.csv --treatment treatment --control watered --report trial.html
    """
    from turgor.cli.summary import among_findings, print_input_counts, print_json, say
    from turgor.core.files import check_outputs
    from turgor.io import input_files
    from turgor.io.tables import check_table_output, write_table
    from turgor.model.table import rounded
    from turgor.show.trial_answer import answers, headline
    from turgor.steps.trial.trial import trial

    # Listing the inputs reads their tables, and only an output that exists can be one of them.
    any_exists = any(path and path.exists() for path in (output, page))
    inputs = [design, model, *input_files(*data)] if any_exists else []
    check_table_output(output, inputs)
    check_outputs([output, page], inputs)
    result = trial(
        *data,
        treatment=treatment,
        control=control,
        rank=rank,
        within=within,
        value=value,
        measures=measures,
        model=model,
        new_plants=new_plants,
        design=design,
        start=start,
        tray=tray,
        block=block,
        site=site,
        row=row,
        col=col,
        better=better,
        **vars(naming),
    )
    if output:
        table = result.to_frame()
        write_table(table.assign(**{name: rounded(table[name]) for name in table.select_dtypes(float)}), output)
    if page:
        from turgor.show.report import report

        report(result, page)
    if as_json:
        print_json(result.to_dict())
        return
    with among_findings(result.findings, verbose=True):
        say(f"{headline(result)}.\n")
        print_input_counts(result.input_counts)
        for question, paragraphs in answers(result).items():
            if paragraphs:
                say(question)
                for text in paragraphs:
                    say(text)
                print()
