import gc
from collections.abc import Sequence
from typing import Annotated, Any

from typer import Option

from turgor.cli import irrigation
from turgor.cli import options as o
from turgor.cli.groups import Rows, grouped

_BY = "With --by: "


@grouped
def command(
    model_file: o.ModelFile,
    data: o.Data,
    *,
    output: o.ResumableOutput = None,
    force: Annotated[bool, Option("--force", help="Predict even for inputs unlike the training data.")] = False,
    by: Annotated[
        str | None, Option(metavar="COL", help="Give one row and a decision for each plant that this column names.")
    ] = None,
    watered: irrigation.Watered,
    design: o.Design = None,
    rows: Rows,
    irrigate_from: irrigation.From = None,
    irrigate_below: irrigation.Below = None,
    irrigate_above: irrigation.Above = None,
    min_inputs: Annotated[int, Option(min=1, help=f"{_BY}the fewest different photos or scans for a decision.")] = 1,
    day: Annotated[
        str | None, Option(metavar="COL", help=f"{_BY}dates or day numbers. Default: by its heading.")
    ] = None,
    symptoms: Annotated[
        str | None, Option(metavar="COL", help=f"{_BY}the symptoms seen that day, or the day of the first ones.")
    ] = None,
    daily: Annotated[bool, Option("--daily", help=f"{_BY}give a row for each plant and day.")] = False,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.")] = None,
) -> None:
    """Decide which plants to irrigate, or predict for each input. With --by, each plant gets a decision.

    \b
    Example: turgor predict model.turgor today.csv --by plant -o decisions.csv
    """
    # Searching the imports for garbage would take a tenth of a short run.
    gc.disable()
    from turgor.cli.summary import note_input_counts
    from turgor.core.errors import InputError
    from turgor.design.choices import Choices, as_list
    from turgor.design.resolve import with_sheet
    from turgor.io import input_files, read
    from turgor.io.sheets import read_sheet
    from turgor.io.tables import check_table_output
    from turgor.model.decisions.plants import PlantTable
    from turgor.model.decisions.policy import announced_policy
    from turgor.model.reference.options import OWN_PAST, reference_for, with_treatment
    from turgor.ready_made.loading import with_digest
    from turgor.steps.predict import PredictRun

    gc.freeze()
    gc.enable()

    if by and not as_list(by):
        raise InputError(f"`by={by!r}` names no column. Name the column of plants.")
    for_decisions = (irrigate_from, irrigate_below, irrigate_above, None if watered.control else day, symptoms)
    if not by and (daily or min_inputs > 1 or any(option is not None for option in for_decisions)):
        raise InputError("Those options are for decisions per plant. Name the column of plants with `by=`.")
    choices = with_treatment(Choices(plant=by, day=day, **vars(rows)), watered.treatment)
    given = watered.keywords(data)
    # Listing the inputs reads their tables, and only an output that exists can be one of them.
    inputs = [*data, *([] if given["reference"] in (None, OWN_PAST) else [given["reference"]])]
    check_table_output(output, [model_file, design, *input_files(*inputs)] if output and output.exists() else [])
    model, digest = with_digest(model_file)
    reference = reference_for(model, given["reference"], watered.control, watered.treatment, choices)
    to_score: Sequence[Any] = data
    if design:
        samples, choices = with_sheet(read(*data), choices, read_sheet(design))
        to_score = [samples]
    run = PredictRun(
        model=model, model_digest=digest, data=to_score, choices=choices, output=output, scheduler=scheduler
    )
    if by:
        policy = announced_policy(model, irrigate_from, irrigate_below, irrigate_above, min_inputs, reference)
        counts = run.write_decisions(PlantTable(model, policy, choices, symptoms=symptoms, daily=daily, force=force))
    else:
        counts = run.write_predictions(reference, force)
    note_input_counts(counts)
