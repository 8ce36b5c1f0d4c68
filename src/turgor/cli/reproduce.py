from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from turgor.cli import options as o
from turgor.cli.groups import Labelling, Networks, grouped

if TYPE_CHECKING:
    from turgor.steps.reproduce.reproduction import Reproduction

command = Typer(
    help="Repeat a paper's experiments. They run with its own data split, and with turgor's."
    "\n\nExample: turgor reproduce tomato",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Methods = Annotated[str | None, Option(metavar="A,B", help="Default: all of the paper's.")]
Fresh = Annotated[bool, Option("--fresh", help="Run everything again, even what was finished earlier.")]


@command.command()
def tomato(
    data: Annotated[
        Path | None, Option(metavar="FOLDER", help="The authors' four files. Default: download them (4 MB).")
    ] = None,
    methods: Methods = None,
    seeds: Annotated[int, Option(min=1, max=1000, help="How many splits to make under the paper's protocol.")] = 5,
    seed: o.Seed = 0,
    report: o.Report = None,
    as_json: o.Json = False,
    fresh: Fresh = False,
    epochs: o.Epochs = None,
    schedule: o.Schedule = "auto",
) -> None:
    """The 1D-SP-Net paper's Table 2 and imbalance study. It resumes if interrupted.

    \b
    Example: turgor reproduce tomato --seeds 3 --report tomato.html
    """
    from turgor.core.files import check_output
    from turgor.steps.reproduce.tomato import find_files, reproduce_tomato

    check_output(report, find_files(data).values() if data else [])
    result = reproduce_tomato(
        data, methods=o.listed(methods), seeds=seeds, seed=seed, epochs=epochs, schedule=schedule, fresh=fresh
    )
    _present(result, as_json, report)


@command.command()
@grouped
def peach(
    *,
    data: Annotated[Path, Option(metavar="PATH", help="Your labelled photos: a folder, or a table of files.")],
    labelling: Labelling,
    order: o.Order = None,
    methods: Methods = None,
    seed: o.Seed = 0,
    report: o.Report = None,
    as_json: o.Json = False,
    fresh: Fresh = False,
    networks: Networks,
) -> None:
    """The HortNet417 paper's Table 3, on your photos: its own are not public. It resumes if interrupted.

    \b
    Example: turgor reproduce peach --data photos.csv --group tree --methods hortnet417 --width 0.25 --size 128
    """
    from turgor.core.files import check_output
    from turgor.io import input_files
    from turgor.steps.reproduce.peach import reproduce_peach

    check_output(report, [*input_files(data), labelling.labels, networks.weights])
    result = reproduce_peach(
        data,
        order=o.listed(order),
        methods=o.listed(methods),
        seed=seed,
        fresh=fresh,
        **vars(labelling),
        **vars(networks),
    )
    _present(result, as_json, report)


def _present(result: "Reproduction", as_json: bool, page: Path | None) -> None:
    from turgor.cli.summary import print_json, print_table, say

    if as_json:
        print_json(vars(result))
    else:
        for paragraph in (result.title, *result.notes):
            say(paragraph + "\n")
        for table in result.tables:
            say(table["title"] + "\n")
            print_table(table["rows"])
        for paragraph in ("What causes the differences", *result.causes):
            say(paragraph + "\n")
    if page:
        from turgor.show.report import report

        report(result, page)
