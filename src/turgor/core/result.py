"""How a result shows itself in a notebook.

Results hold data, and `show` words and draws it. So `show` imports the results, and they can't import it in turn:
the package's `__init__` tells them here where their views come from.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Views(Protocol):
    def html(self, result: Any) -> str: ...

    def plot(self, result: Any) -> "Figure": ...

    def figures(self, result: Any) -> Mapping[str, "Figure"]: ...


class Result:
    load_views: ClassVar[Callable[[], Views]]
    """Called on first use, since Matplotlib takes longer to import than a prediction takes."""

    def _repr_html_(self) -> str:
        return Result.load_views().html(self)


def figure_of(result: object) -> "Figure":
    """The one figure that says most about a result."""
    return Result.load_views().plot(result)


def figures_of(result: object) -> Mapping[str, "Figure"]:
    """All of a result's figures, by their titles."""
    return Result.load_views().figures(result)
