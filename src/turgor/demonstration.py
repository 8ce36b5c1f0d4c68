"""A first run from end to end, on simulated leaves."""

from dataclasses import dataclass
from pathlib import Path

from turgor.core.errors import InputError
from turgor.core.files import atomic_path
from turgor.core.progress import OnProgress, reporting
from turgor.io.tables import write_table
from turgor.model.model import Model
from turgor.show.report import report
from turgor.show.trial import write_trial
from turgor.spectra.simulate import drought_trial, dry_down
from turgor.steps.train import train
from turgor.steps.trial.trial import trial

_README = """These files come from `turgor demo`. The spectra are simulated: they show how turgor works, not how well.

spectra.csv      labelled spectra, one per row; lay out your own like this
new-plants.csv   spectra of other plants, without labels
model.turgor     turgor train spectra.csv --report report.html -o model.turgor
report.html      how the model does, and why
predictions.csv  turgor predict model.turgor new-plants.csv -o predictions.csv
dry-down.csv     spectra of watered and droughted plants over two weeks, without labels
trial.html       turgor trial dry-down.csv {options} --report trial.html
"""
_ABOUT = "simulated leaves, for the demo only"
# Not leaf water: its model can tell these simple leaves from real ones, and refuses them.
_MEASURES = "water_potential_mpa,wi,ndwi,lwi,ndvi,pri,whole_spectrum"
_MADE = (
    "dry-down.csv",
    "trial.html",
    "spectra.csv",
    "new-plants.csv",
    "model.turgor",
    "predictions.csv",
    "report.html",
    "README.txt",
)


@dataclass(frozen=True, repr=False)
class Demo:
    """Where the demo left its files, and the model that it trained."""

    folder: Path
    model: Model

    def __repr__(self) -> str:
        return f"<turgor.Demo on simulated leaves, in {self.folder}>"


def demo(folder: str | Path = "turgor-demo", *, progress: OnProgress | None = None) -> Demo:
    """Simulate drought trials: train a model on one and predict for new plants, and find the onset in another.

    Args:
        folder: Where to leave the files. If it has them already, they go into a new folder inside it.
        progress: Called as the work goes on. Raise `Cancelled` in it to stop.

    Returns:
        The `folder` that holds the tables, the model file and the reports, and the `model`.

    Example:
        >>> made = turgor.demo()
        >>> made.model.predict(made.folder / "new-plants.csv")
    """
    folder = _unused(Path(folder))
    labelled = drought_trial()
    drying = dry_down()
    new = drought_trial(plants=8, days=1, seed=1).drop(columns=["stress", "water_potential_mpa", "tray"])
    new = new.assign(id="new-" + new["id"], plant="new-" + new["plant"])
    with reporting(progress):
        model = train(labelled, target="stress", group="plant", trained_for=_ABOUT)
        report(model, folder / "report.html")
        onsets = trial(drying, control="watered", day="day", tray="plant", start=1, value=_MEASURES)
        write_trial(onsets, folder / "trial.html", about=_ABOUT)
    model.save(folder / "model.turgor")
    for name, table in {"spectra.csv": labelled, "new-plants.csv": new, "dry-down.csv": drying}.items():
        write_table(table, folder / name)
    write_table(model.predict(folder / "new-plants.csv"), folder / "predictions.csv")
    with atomic_path(folder / "README.txt") as draft:
        draft.write_text(_README.format(options=f"--control watered --start 1 --tray plant --value {_MEASURES}"))
    return Demo(folder, model)


def _unused(folder: Path) -> Path:
    """`folder`, or a new one inside it: users put their own data into the template, so nothing is replaced."""
    chosen = folder
    number = 1
    while any((chosen / name).exists() for name in _MADE):
        number += 1
        chosen = folder / f"run-{number}"
    try:
        chosen.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Can't make the folder {chosen}: {error.strerror}. Name another.") from error
    return chosen
