"""The options of the commands that decide: the irrigation line."""

from typing import Annotated

from typer import Option

From = Annotated[
    str | None,
    Option(
        "--irrigate-from",
        metavar="CLASS",
        help="Irrigate at this class and those after it; for unordered classes, list them. "
        "Default: early_drought or moderate, for labels that are known to be stress.",
    ),
]
Below = Annotated[float | None, Option("--irrigate-below", metavar="VALUE", help="Irrigate at this value and below.")]
Above = Annotated[float | None, Option("--irrigate-above", metavar="VALUE", help="Irrigate at this value and above.")]
