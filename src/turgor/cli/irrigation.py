"""The options of the commands that decide: the irrigation line, and the reference."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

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
Below = Annotated[
    str | None,
    Option("--irrigate-below", metavar="VALUE", help="Irrigate at or below this value, or a % of watered plants."),
]
Above = Annotated[float | None, Option("--irrigate-above", metavar="VALUE", help="Irrigate at this value and above.")]


@dataclass(frozen=True)
class Watered:
    """What a ready-made model compares each plant with."""

    reference: Annotated[
        list[str] | None,
        Option(metavar="DATA|self", help="Ready-made models: watered plants to compare with. self: each one's past."),
    ] = None
    control: Annotated[
        str | None, Option(metavar="VALUE", help="Ready-made models: compare with this treatment, on the same day.")
    ] = None
    treatment: Annotated[
        str | None, Option(metavar="COL", help="The column of treatments. Default: by its heading.")
    ] = None

    def keywords(self, data: Any = None) -> dict[str, Any]:
        """As the Python functions take them. The reference is read with the same options as `data`."""
        from turgor.io.source import Source

        reference: Any = self.reference or None
        source = data[0] if isinstance(data, list) else data
        if reference == ["self"]:
            reference = "self"
        elif reference and isinstance(source, Source):
            reference = replace(source, data=reference)
        return {"reference": reference, "control": self.control, "treatment": self.treatment}
