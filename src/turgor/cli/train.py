from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from turgor.cli import options as o
from turgor.cli.groups import Labelling, Networks, grouped
from turgor.core.errors import InputError
from turgor.methods.registry import methods_for

_METHODS = " ".join(f"For {kind}: {', '.join(methods_for(kind))}." for kind in ("spectra", "photos"))


@dataclass(frozen=True)
class ForSpectra:
    """The keywords of `train` and `compare` that concern spectra alone."""

    bands: Annotated[
        str | None, Option(metavar="500-2400", help="Use only this range in nm, or bands such as red,rededge,nir.")
    ] = None
    exclude: Annotated[str | None, Option(metavar="1340-1480,...", help="Train without these bands.")] = None
    components: Annotated[int | None, Option(min=1, help="PLS: the number of components. Default: tuned.")] = None
    preprocessing: Annotated[
        str | None,
        Option(
            metavar="NAME", help="PLS: none, snv, derivative1 or derivative2. Default: tuned; none with --components."
        ),
    ] = None


@grouped
def command(
    *,
    data: o.Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL.turgor", callback=o.model_path, help="The model file to write.")
    ],
    labelling: Labelling,
    order: o.Order = None,
    method: Annotated[str, Option(help=_METHODS)] = "auto",
    validate: Annotated[bool, Option(help="Cross-validate. Skipping it is quicker, and gives the same model.")] = True,
    trained_for: o.TrainedFor = "",
    seed: o.Seed = 0,
    held_out: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Also write the cross-validated predictions, as CSV or .xlsx.")
    ] = None,
    report: o.Report = None,
    verbose: o.Verbose = False,
    as_json: o.Json = False,
    spectra: ForSpectra,
    networks: Networks,
) -> None:
    """Train a model on labelled plants, and cross-validate it.

    \b
    Example: turgor train spectra.csv --target stress --group plant -o model.turgor
    """
    from turgor.cli.summary import print_result
    from turgor.core.files import check_outputs
    from turgor.io import input_files
    from turgor.io.tables import check_table_output, write_table
    from turgor.steps.train import train

    if held_out and not validate:
        raise InputError("--held-out writes the rows that validation scores. Leave out --no-validate.")
    check_outputs([output, held_out, report], [*input_files(*data), labelling.labels, networks.weights])
    check_table_output(held_out, [])
    model = train(
        *data,
        **vars(labelling),
        order=o.listed(order),
        method=method,
        seed=seed,
        validate=validate,
        trained_for=trained_for,
        **vars(spectra),
        **vars(networks),
    )
    model.save(output)
    print_result(model, as_json, verbose)
    if held_out and model.held_out is not None:
        write_table(model.held_out, held_out)
    if report:
        from turgor.show.report import report as write_report

        write_report(model, report)
