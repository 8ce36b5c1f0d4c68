from turgor.cli import options as o
from turgor.cli.groups import Labelling, grouped


@grouped
def command(
    *,
    model: o.ModelFile,
    data: o.Data,
    labelling: Labelling,
    report: o.Report = None,
    as_json: o.Json = False,
) -> None:
    """Score a model on labelled plants that it has not seen.

    \b
    Example: turgor evaluate model.turgor next-season.csv
    """
    from turgor.cli.summary import print_result
    from turgor.core.files import check_output
    from turgor.io import input_files
    from turgor.model.model import load
    from turgor.training.data import gather
    from turgor.training.evaluate import run_evaluation

    check_output(report, [model, *input_files(*data), labelling.labels])
    run = run_evaluation(load(model), *gather(data, **vars(labelling)))
    print_result(run.model, len(run.study.y), as_json)
    if report:
        from turgor.reports import write_run

        write_run(run, report, tested=True)
