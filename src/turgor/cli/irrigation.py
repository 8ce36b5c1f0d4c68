"""The options that set the irrigation line, and what is said with every decision."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from turgor.cli.options import listed

if TYPE_CHECKING:
    from turgor.decisions.decision import Rule
    from turgor.model.model import Model

From = Annotated[
    str | None,
    Option(
        "--irrigate-from",
        metavar="CLASS",
        help="Irrigate at this class and those after it; for unordered classes, list them. "
        "Default: early_drought, or moderate.",
    ),
]
Below = Annotated[float | None, Option("--irrigate-below", metavar="VALUE", help="Irrigate at this value and below.")]
Above = Annotated[float | None, Option("--irrigate-above", metavar="VALUE", help="Irrigate at this value and above.")]


def announced_rule(
    model: "Model", classes: str | None, below: float | None, above: float | None, min_distinct: int = 1
) -> "Rule":
    from turgor.core.progress import note
    from turgor.decisions.decision import CAVEAT, Rule, scope
    from turgor.decisions.line import draw_line

    names = [classes] if classes and classes in model.target.classes else listed(classes) or []
    line = draw_line(model.target, names, below, above)
    note(scope(model))
    if line:
        note(f"Irrigating where {model.target.column!r} is {line}. {CAVEAT}")
    else:
        option = "--irrigate-below or --irrigate-above" if model.target.is_value else "--irrigate-from"
        note(f"Every decision is `check` until you say where irrigation starts, with {option}. {CAVEAT}")
    return Rule.of(model, line, min_distinct)
