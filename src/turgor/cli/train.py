from pathlib import Path
from typing import Annotated

from typer import Option

from turgor.cli import options as o
from turgor.cli.groups import Labelling, Networks, grouped


@grouped
def command(
    *,
    data: o.Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL.turgor", callback=o.model_path, help="The model file to write.")
    ],
    labelling: Labelling,
    order: o.Order = None,
    method: Annotated[
        str,
        Option(
            help="Spectra: auto, plsda, forest, cnn, sp-net. Photos: auto, fast, hortnet417, nasnet-mobile, resnet50, "
            "xception, shufflenet, squeezenet, googlenet, mobilenetv2."
        ),
    ] = "auto",
    validate: Annotated[bool, Option(help="Estimate the score on new plants. The model is the same without.")] = True,
    trained_for: o.TrainedFor = "",
    seed: o.Seed = 0,
    report: o.Report = None,
    as_json: o.Json = False,
    networks: Networks,
) -> None:
    """Train a model, and say how it will do on new plants.

    \b
    Example: turgor train spectra.csv --target stress --group plant -o model.turgor
    """
    from turgor.cli.summary import print_result
    from turgor.core.files import check_outputs
    from turgor.core.task import Options
    from turgor.io import input_files
    from turgor.training.data import gather
    from turgor.training.train import run_training

    check_outputs([output, report], [*input_files(*data), labelling.labels, networks.weights])
    options = Options(method, seed, **vars(networks))
    samples, target, group = gather(data, **vars(labelling))
    run = run_training(samples, target, group, o.listed(order), options, validate, trained_for)
    run.model.save(output)
    print_result(run.model, len(run.study.y), as_json)
    if report:
        from turgor.reports import write_run

        write_run(run, report)
