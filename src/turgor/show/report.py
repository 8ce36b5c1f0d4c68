"""Writing the report on any result."""

from pathlib import Path
from typing import TYPE_CHECKING

from turgor.core.errors import InputError
from turgor.core.files import check_output, replacing_only
from turgor.core.progress import OnProgress, reporting
from turgor.show.measures import write_measures_page
from turgor.show.trial import write_trial
from turgor.steps.measure.measurements import Measurements
from turgor.steps.trial.result import Trial

if TYPE_CHECKING:
    from turgor.model.model import Model
    from turgor.steps.compare import Comparison
    from turgor.steps.evaluate import TestResult
    from turgor.steps.explain.explanation import Explanation
    from turgor.steps.reproduce.reproduction import Reproduction


def report(
    result: "Measurements | Trial | Model | TestResult | Comparison | Explanation | Reproduction",
    path: str | Path,
    *,
    progress: OnProgress | None = None,
) -> Path:
    """Write one HTML page on a result. It works offline, fits a phone and prints on A4.

    Args:
        result: What `measure`, `trial`, `train`, `adapt`, `evaluate`, `compare`, `explain` or a reproduction
            returned. A model from `load` gets a shorter page, since its file holds no data.
        path: The page to write, such as "report.html".
        progress: Called as the work goes on. Raise `Cancelled` in it to stop.

    Returns:
        The path of the page.

    Example:
        >>> model = turgor.train("spectra.csv", target="stress", group="plant")
        >>> turgor.report(model, "report.html")
    """
    path = Path(path)
    check_output(replacing_only(path, [".html", ".htm"]), [])
    with reporting(progress):
        if isinstance(result, Measurements):
            write_measures_page(result.overview, path)
        elif isinstance(result, Trial):
            write_trial(result, path)
        else:
            _write_about_models(result, path)
    return path


def _write_about_models(result: object, path: Path) -> None:
    # These bring in all that training needs, which would add half a second to the other reports.
    from turgor.model.model import Model
    from turgor.show.comparison import write_comparison
    from turgor.show.model_pages import write_explanation, write_model
    from turgor.show.reproduction import write_reproduction
    from turgor.steps.compare import Comparison
    from turgor.steps.evaluate import TestResult
    from turgor.steps.explain.explanation import Explanation
    from turgor.steps.reproduce.reproduction import Reproduction

    match result:
        case Model():
            write_model(result, path, tested=False)
        case TestResult():
            write_model(result.model, path, tested=True)
        case Comparison():
            write_comparison(result, path)
        case Explanation():
            write_explanation(result, path)
        case Reproduction():
            write_reproduction(result, path)
        case _:
            raise InputError(
                f"There is no report on this {type(result).__name__}. Give a model, or what `turgor.evaluate`, "
                "`turgor.compare`, `turgor.explain` or a reproduction returned."
            )
