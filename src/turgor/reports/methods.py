"""A methods paragraph, from what a model or a comparison records of its own run."""

from typing import Any

from turgor.core.calibration import COVERAGE
from turgor.core.evaluation import Evaluation
from turgor.core.modality import Kind
from turgor.core.target import Target
from turgor.core.wording import file_name
from turgor.io.tables.keys import PLANT, column_like
from turgor.methods.registry import methods_for
from turgor.model.manifest import Manifest, Provenance, Recipe
from turgor.photos.recipe import PhotoRecipe
from turgor.stats.splits import FOLDS

_NOT_SETTINGS = ("curves", "adaptations", "network", "size_px")


def of_model(model: Manifest) -> list[str]:
    """How it was trained, leaving out how it was scored."""
    plain = [f"{name}: {text}" for name, text in settings(model, nested=False)]
    calibrated = "The plausible range was" if model.target.is_value else "Probabilities and plausible classes were"
    sentences = [
        data_sentence(model.kind, model.target, model.provenance),
        _recipe(model.recipe),
        f"The method was {described(model.kind, model.method)}" + f" ({'; '.join(plain)})" * bool(plain) + ".",
        f"{calibrated} calibrated on training plants that the fit had left out, aiming at {COVERAGE:.0%} coverage.",
    ]
    for step in model.details.get("adaptations", []):
        sentences.append(f"It was then adapted with {step['samples']} samples from a new site.")
    return sentences


def settings(model: Manifest, nested: bool) -> list[tuple[str, str]]:
    """What the fit was given or chose: the plain settings or, with `nested`, the parts of those that have several."""
    details = {key.replace("_", " "): value for key, value in model.details.items() if key not in _NOT_SETTINGS}
    if not nested:
        return [(key, _text(value)) for key, value in details.items() if not isinstance(value, dict)]
    parted = {key: value for key, value in details.items() if isinstance(value, dict)}
    return [(f"{key}: {part}", _text(each)) for key, value in parted.items() for part, each in value.items()]


def described(kind: Kind, method: str) -> str:
    record = methods_for(kind).get(method)
    return f"{method}, {record.description}" if record else method


def units(group: str | None) -> str:
    """What was held out, in the plural. A block or a species is no plant."""
    if group is None:
        return "distinct samples"
    return "plots" if column_like([group], [r"plot\w*"]) else "plants" if column_like([group], PLANT) else "groups"


def data_sentence(kind: Kind, target: Target, made: Provenance) -> str:
    plants = f" of {made.plants:,} {units(made.group)} (column {made.group!r})" if made.group else ""
    labels = f"{target.width} {'ordered ' * (target.kind == 'ordered')}classes: {', '.join(target.classes)}"
    conditions = f" The conditions were given as: {made.trained_for.rstrip('.')}." if made.trained_for else ""
    return (
        f"The training data were {made.samples:,} {kind}{plants}, labelled with {target.column} "
        f"({'a measured value' if target.is_value else labels}).{conditions}"
    )


def cross_validation(evaluation: Evaluation) -> str:
    kept = (
        f"each {units(evaluation.group)[:-1]} and its copies"
        if evaluation.group
        else "copies of a sample (no column named the plants)"
    )
    return (
        f"Scores are pooled over {min(FOLDS, evaluation.plants)}-fold cross-validation that kept {kept} in one fold. "
        f"All tuning and calibration was repeated inside each training fold. {intervals(evaluation)}"
    )


def intervals(evaluation: Evaluation) -> str:
    drawn = f"{evaluation.plants:,} {units(evaluation.group)}"
    return (
        f"The 95% intervals rest on jackknife standard errors over the {drawn}. "
        "Skill was tested by permuting the labels among them."
    )


def software(made: Provenance) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in made.versions.items())
    return (
        f"It ran on {made.created[:10]} with seed {made.seed} and {versions}. "
        f"The SHA-256 of the training inputs, labels and plants is {made.data_sha256}."
    )


def _recipe(recipe: Recipe) -> str:
    if isinstance(recipe, PhotoRecipe):
        return f"Photos were turned upright and resized to {recipe.size_px} × {recipe.size_px} px."
    if nm := recipe.wavelengths_nm:
        return f"Each spectrum had {len(nm):,} bands from {nm[0]:g} to {nm[-1]:g} nm."
    bands = recipe.bands
    return f"Each spectrum had {len(bands):,} bands ({bands[0]} to {bands[-1]}) of unknown wavelength."


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3g}" if isinstance(value, float) else file_name(str(value))
