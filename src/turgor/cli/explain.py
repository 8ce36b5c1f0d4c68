from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from turgor.cli import options as o
from turgor.cli.groups import Labelling, grouped
from turgor.core.errors import InputError


@grouped
def command(
    *,
    model: o.ModelFile,
    data: Annotated[list[Path] | None, Argument(metavar="DATA", help="Spectra or photos, as for predict.")] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="PAGE.html", callback=o.page_path, help="The page to write.")
    ] = None,
    ids: Annotated[
        list[str] | None, Option("--id", help="An input to explain on its own; repeat for more. Default: a few.")
    ] = None,
    layers: Annotated[
        list[str] | None,
        Option("--layer", help="Photo networks: show this layer's activations and deep dream; repeat for more."),
    ] = None,
    listing: Annotated[bool, Option("--list-layers", help="Print the names that --layer takes, and stop.")] = False,
    labelling: Labelling,
    as_json: o.Json = False,
) -> None:
    """Show which wavelengths or parts of a photo a model uses. Labels are optional.

    \b
    Example: turgor explain model.turgor spectra.csv -o why.html
    """
    from turgor.cli.summary import print_findings, print_input_counts, print_json, print_table, say
    from turgor.core.files import check_output
    from turgor.io import input_files
    from turgor.ready_made.loading import load
    from turgor.steps.explain.explanation import explain
    from turgor.steps.explain.layers import list_layers

    if listing:
        found_layers = list_layers(load(model))
        print_table([(layer.name, layer.type, " x ".join(map(str, layer.shape))) for layer in found_layers])
        return
    data = data or []
    if data and not (output or as_json):
        raise InputError("Say where the explanation goes: -o PAGE.html, --json, or both.")
    check_output(output, [model, *input_files(*data), labelling.labels])
    found = explain(model, *data, ids=ids or (), layers=layers or (), **vars(labelling))
    if output:
        from turgor.show.report import report

        report(found, output)
    if as_json:
        print_json(found.to_dict())
    else:
        print_input_counts(found.input_counts)
        say(found.summary + "\n")
        print_findings(each for each in found.findings if each.severity == "serious" or each in found.parts.findings)
