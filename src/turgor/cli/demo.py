from pathlib import Path
from typing import Annotated

from typer import Argument

_README = """These files come from `turgor demo`. The spectra are simulated: they show how turgor works, not how well.

spectra.csv      labelled spectra, one per row; lay out your own like this
new-plants.csv   spectra of other plants, without labels
model.turgor     turgor train spectra.csv --report report.html -o model.turgor
report.html      how the model does, and why
predictions.csv  turgor predict model.turgor new-plants.csv -o predictions.csv
"""
_MADE = ("spectra.csv", "new-plants.csv", "model.turgor", "predictions.csv", "report.html", "README.txt")


def command(folder: Annotated[Path, Argument(help="Where to leave the files.")] = Path("turgor-demo")) -> None:
    """Simulate a drought trial, train a model on it and predict for new plants.

    \b
    Example: turgor demo
    """
    from turgor.cli.summary import print_result, say
    from turgor.core.files import atomic_path
    from turgor.core.task import Options
    from turgor.io import read
    from turgor.io.tables import write_table
    from turgor.reports import write_run
    from turgor.spectra.simulate import drought_trial
    from turgor.training.train import run_training

    folder = _unused(folder)
    say("This demo uses simulated leaf spectra. Its scores say nothing about real plants.\n")
    with atomic_path(folder / "README.txt") as draft:
        draft.write_text(_README)
    write_table(drought_trial(), folder / "spectra.csv")
    new = drought_trial(plants=8, days=1, seed=1).drop(columns=["stress", "water_potential_mpa", "tray"])
    write_table(new.assign(id="new-" + new["id"], plant="new-" + new["plant"]), folder / "new-plants.csv")

    samples = read(folder / "spectra.csv")
    run = run_training(samples, "stress", "plant", None, Options(), trained_for="simulated leaves, for the demo only")
    run.model.save(folder / "model.turgor")
    print_result(run.model, len(samples), as_json=False)
    write_table(run.model.predict(folder / "new-plants.csv"), folder / "predictions.csv")
    write_run(run, folder / "report.html")
    say(f"The simulated table, the model, its predictions and report.html are in {folder}. Use them as a template.")


def _unused(folder: Path) -> Path:
    """`folder`, or a new one inside it: users put their own data into the template, so nothing is replaced."""
    from turgor.core.errors import InputError

    chosen, number = folder, 1
    while any((chosen / name).exists() for name in _MADE):
        number += 1
        chosen = folder / f"run-{number}"
    try:
        chosen.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Can't make the folder {chosen}: {error.strerror}. Name another.") from error
    return chosen
