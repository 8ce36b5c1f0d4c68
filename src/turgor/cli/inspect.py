from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from turgor.cli import options as o
from turgor.cli.groups import Labelling, grouped
from turgor.core.wording import capital, decimals, listing, plural
from turgor.design.columns import group_noun

if TYPE_CHECKING:
    from turgor.steps.inspect import Inspection

_LISTED = 30


@grouped
def command(
    *,
    data: o.Data,
    labelling: Labelling,
    order: o.Order = None,
    report: Annotated[
        Path | None, Option(metavar="PAGE.html", callback=o.page_path, help="Cubes: show each with its mask.")
    ] = None,
    verbose: o.Verbose = False,
    as_json: o.Json = False,
) -> None:
    """Describe the data, and check it for faults and confounding.

    \b
    Example: turgor inspect spectra.csv --target stress --group plant
    """
    from turgor.cli.summary import among_findings, print_input_counts, print_json, say
    from turgor.steps.inspect import inspect

    if report:
        from turgor.core.files import check_output
        from turgor.core.progress import note
        from turgor.io import input_files
        from turgor.show.cubes import write_cubes_page

        check_output(report, [*input_files(*data), labelling.labels])
        # First, as the page is needed most where a cube gives no spectrum.
        write_cubes_page(data, report)
        note(f"Wrote {report}.")
    found = inspect(*data, **vars(labelling), order=o.listed(order))
    if as_json:
        parts = {name: value for name, value in vars(found).items() if name != "study"}
        print_json(parts | {"input_counts": found.input_counts})
        return
    with among_findings(found.findings, verbose, warnings=None):
        print_input_counts(found.input_counts)
        for line in _describe(found):
            say(line)
        print()
        if all(finding.severity == "note" for finding in found.findings):
            say("The checks found nothing wrong.")


def _describe(found: "Inspection") -> Iterator[str]:
    yield f"The data holds {found.contents}."
    yield from _ranges(found.measured)
    yield f"Columns: {listing(found.columns, _LISTED) or 'none'}."
    if found.plants:
        groups = capital(plural(group_noun(found.group)))
        yield f"{groups}: {found.plants}, by the column {found.group!r}. Any that share a copied input count as one."
    if found.target and found.classes:
        classes = listing([f"{name} ({count})" for name, count in found.classes.items()], _LISTED)
        yield f"Target: {found.target.column!r}, with the classes {classes}."
    elif found.target:
        yield f"Target: {found.target.column!r}, a measured value."
    elif found.kind in ("spectra", "photos"):
        yield "Target: none. Give --target to check the labels and the design of the trial too."


def _ranges(measured: dict[str, Any]) -> Iterator[str]:
    if "bands" in measured:
        bands = measured["bands"]
        unit = " nm" if measured["has_wavelengths"] else ", with no wavelengths"
        yield f"Bands: {bands['count']}, from {bands['first']} to {bands['last']}{unit}."
    for name, label in (("values", "Values"), ("A", "A"), ("E", "E"), ("gs", "gs")):
        if name in measured:
            low, high = measured[name]["low"], measured[name]["high"]
            places = decimals(max(-low, high))
            yield f"{label}: {low:.{places}f} to {high:.{places}f} ({measured[name]['units']})."
    if measured.get("rows_with_blanks"):
        yield f"Rows with blank bands: {measured['rows_with_blanks']}."
