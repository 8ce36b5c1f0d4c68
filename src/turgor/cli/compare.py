from typing import TYPE_CHECKING, Annotated

from typer import Option

from turgor.cli import options as o
from turgor.cli.groups import Labelling, Networks, grouped
from turgor.cli.train import ForSpectra
from turgor.core.errors import InputError

if TYPE_CHECKING:
    from turgor.steps.compare import MethodResult


@grouped
def command(
    *,
    data: o.Data,
    labelling: Labelling,
    order: o.Order = None,
    methods: Annotated[
        str | None,
        Option(metavar="A,B", help="The methods to run. Default: all for spectra; auto and fast for photos."),
    ] = None,
    imbalance: Annotated[
        str | None, Option(metavar="1,10,50", help="Repeat at each ratio of common to rare class in training.")
    ] = None,
    seed: o.Seed = 0,
    report: o.Report = None,
    verbose: o.Verbose = False,
    as_json: o.Json = False,
    spectra: ForSpectra,
    networks: Networks,
) -> None:
    """Compare methods by cross-validation. It tests whether the best is significantly better.

    \b
    Example: turgor compare spectra.csv --methods auto,plsda --imbalance 1,10
    """
    from turgor.cli.summary import among_findings, print_input_counts, print_json
    from turgor.core.files import check_output
    from turgor.io import input_files
    from turgor.steps.compare import compare

    check_output(report, [*input_files(*data), labelling.labels, networks.weights])
    try:
        ratios = [float(ratio) for ratio in o.listed(imbalance) or []]
    except ValueError as error:
        raise InputError(f"--imbalance takes numbers such as 1,10,50, not {imbalance!r}.") from error
    comparison = compare(
        *data,
        **vars(labelling),
        order=o.listed(order),
        methods=o.listed(methods),
        imbalance=ratios,
        seed=seed,
        **vars(spectra),
        **vars(networks),
    )
    study = comparison.study
    if as_json:
        parts = {name: getattr(comparison, name) for name in ("entries", "findings", "provenance", "input_counts")}
        print_json({"samples": len(study.y), "kind": study.samples.kind, "target": study.target, **parts})
    else:
        with among_findings(comparison.findings, verbose):
            print_input_counts(comparison.input_counts)
            for entries in comparison.by_ratio:
                _print_entries(entries)
    if report:
        from turgor.show.report import report as write_report

        write_report(comparison, report)


def _print_entries(entries: list["MethodResult"]) -> None:
    from turgor.cli.summary import print_table, say
    from turgor.show.comparison_tables import conclusions, peach_table, remarks, score_table

    ratio = entries[0].ratio
    if ratio:
        say(f"Trained at a ratio of {ratio:g} to 1, and tested on the data as it is:\n")
    sentences = conclusions(entries)
    if sentences:
        say(" ".join(sentences) + "\n")
    print_table(score_table(entries))
    if entries[0].held_out.classes and any(entry.epochs or entry.frozen_features for entry in entries):
        print_table(peach_table(entries))
    for remark in remarks(entries):
        say(f"{remark}\n")
