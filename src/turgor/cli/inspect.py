from collections.abc import Iterator
from typing import TYPE_CHECKING

from turgor.cli import options as o
from turgor.cli.groups import Labelling, grouped
from turgor.core.wording import listing

if TYPE_CHECKING:
    from turgor.training.inspect import Inspection

_LISTED = 30


@grouped
def command(
    *,
    data: o.Data,
    labelling: Labelling,
    order: o.Order = None,
    as_json: o.Json = False,
) -> None:
    """Say what the data holds, and what could make a score on it misleading.

    \b
    Example: turgor inspect spectra.csv --target stress --group plant
    """
    from turgor.cli.summary import print_findings, print_json, say
    from turgor.training.data import gather
    from turgor.training.inspect import inspect_gas_exchange, inspect_samples

    found = inspect_gas_exchange(data) or inspect_samples(*gather(data, **vars(labelling)), o.listed(order))
    if as_json:
        print_json(vars(found))
        return
    print_findings(finding for finding in found.findings if finding.severity == "serious")
    for line in _describe(found):
        say(line)
    print()
    print_findings(finding for finding in found.findings if finding.severity != "serious")
    if not found.findings:
        say("The checks found nothing wrong.")


def _describe(found: "Inspection") -> Iterator[str]:
    measured = found.measured
    yield f"Read {found.samples} {found.kind}{' readings' * (found.kind == 'gas exchange')}."
    if bands := measured.get("bands"):
        unit = " nm" if measured["has_wavelengths"] else ", with no wavelengths"
        yield f"Bands: {bands['count']}, from {bands['first']} to {bands['last']}{unit}."
    for name, label in (("values", "Values"), ("A", "A"), ("E", "E"), ("gs", "gs")):
        if span := measured.get(name):
            yield f"{label}: {span['low']:.3g} to {span['high']:.3g} ({span['units']})."
    if blanks := measured.get("rows_with_blanks"):
        yield f"Rows with blank bands: {blanks}."
    yield f"Columns: {listing(found.columns, _LISTED) or 'none'}."
    if found.skipped:
        skipped = [f"{name} ({reason.rstrip('.')})" for name, reason in found.skipped]
        yield f"Skipped: {listing(skipped, _LISTED)}."
    if found.plants:
        yield f"Plants: {found.plants}, by the column {found.group!r}. Any that share a copied input count as one."
    if found.target:
        classes = listing([f"{name} ({count})" for name, count in found.classes.items()], _LISTED)
        yield f"Target: {found.target.column!r}, {f'with the classes {classes}' if classes else 'a measured value'}."
    elif found.kind != "gas exchange":
        yield "Target: none. Give --target to check the labels and the design of the trial too."
