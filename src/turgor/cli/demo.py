from pathlib import Path
from typing import Annotated

from typer import Argument


def command(folder: Annotated[Path, Argument(help="Where to leave the files.")] = Path("turgor-demo")) -> None:
    """Try turgor on a simulated drought trial. It trains a model, and predicts for new plants.

    \b
    Example: turgor demo
    """
    from turgor.cli.summary import print_result, say
    from turgor.demonstration import demo

    say("This demo uses simulated leaf spectra. Its scores say nothing about real plants.\n")
    made = demo(folder)
    print_result(made.model)
    say(f"The simulated table, the model, its predictions and report.html are in {made.folder}, as a template.")
    say("So is trial.html, which shows when each measure of a simulated dry-down first differs from the control.")
