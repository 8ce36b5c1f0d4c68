from turgor.cli import options as o
from turgor.cli.groups import Labelling, grouped


@grouped
def command(
    *,
    model: o.ModelFile,
    data: o.Data,
    labelling: Labelling,
    new_plants: o.NewPlants = False,
    report: o.Report = None,
    verbose: o.Verbose = False,
    as_json: o.Json = False,
) -> None:
    """Score a model on an independent test set. That is other labelled plants, or the same ones on later dates.

    \b
    Example: turgor evaluate model.turgor next-season.csv
    """
    from turgor.cli.summary import print_result
    from turgor.core.files import check_output
    from turgor.io import input_files
    from turgor.steps.evaluate import evaluate

    check_output(report, [model, *input_files(*data), labelling.labels])
    result = evaluate(model, *data, **vars(labelling), new_plants=new_plants)
    print_result(result.model, as_json, verbose)
    if report:
        from turgor.show.report import report as write_report

        write_report(result, report)
