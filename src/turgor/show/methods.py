"""A methods paragraph, from what a model or a comparison records of its own run."""

from typing import Any

from turgor.core.calibration import COVERAGE
from turgor.core.modality import Kind
from turgor.core.target import Target
from turgor.core.wording import counted, file_name
from turgor.design.columns import group_noun
from turgor.methods.registry import description
from turgor.model.manifest import Manifest, Provenance
from turgor.show.opening import BY_KIND
from turgor.stats.evaluation import Evaluation
from turgor.stats.splits import FOLDS

_NOT_SETTINGS = ("curves", "adaptations", "network", "size_px")


def of_model(model: Manifest) -> list[str]:
    """How it was trained, leaving out how it was scored."""
    method = described(model.kind, model.method, model.target)
    plain_settings = [f"{name}: {text}" for name, text in settings(model, nested=False)]
    if plain_settings:
        method += f" ({'; '.join(plain_settings)})"
    calibrated = "The plausible range was" if model.target.is_value else "Probabilities and plausible classes were"
    sentences = [
        data_sentence(model.kind, model.target, model.provenance),
        BY_KIND[model.kind].described(model.recipe),
        f"The method was {method}.",
        f"{calibrated} calibrated on training plants that the fit had left out, aiming at {COVERAGE:.0%} coverage.",
    ]
    for step in model.details.get("adaptations", []):
        sentences.append(f"It was then adapted with {step['samples']} samples from a new site.")
    return sentences


def settings(model: Manifest, nested: bool) -> list[tuple[str, str]]:
    """What the fit was given or chose: the plain settings or, with `nested`, the parts of those that have several."""
    found = []
    for key, value in model.details.items():
        if key in _NOT_SETTINGS:
            continue
        name = key.replace("_", " ")
        if isinstance(value, dict) and nested:
            found += [(f"{name}: {part}", _text(setting)) for part, setting in value.items()]
        elif not isinstance(value, dict) and not nested:
            found.append((name, _text(value)))
    return found


def described(kind: Kind, method: str, target: Target) -> str:
    """Such as `forest, a random forest`."""
    meaning = description(kind, method, target.is_value)
    return f"{method}, {meaning}" if meaning else method


def data_sentence(kind: Kind, target: Target, made: Provenance) -> str:
    data = f"{made.samples:,} {kind}"
    if made.group:
        data += f" of {counted(made.plants, group_noun(made.group))} (column {made.group!r})"
    if target.is_value:
        labels = "a measured value"
    else:
        classes = "ordered classes" if target.kind == "ordered" else "classes"
        labels = f"{target.width} {classes}: {', '.join(target.classes)}"
    sentence = f"The training data were {data}, labelled with {target.column} ({labels})."
    if made.trained_for:
        sentence += f" The conditions were given as: {made.trained_for.rstrip('.')}."
    return sentence


def cross_validation(evaluation: Evaluation) -> str:
    if evaluation.group:
        kept = f"each {group_noun(evaluation.group)} and its copies"
    elif evaluation.independent_rows:
        kept = "copies of a sample (each sample was said to be of another plant)"
    else:
        kept = "copies of a sample (no column named the plants)"
    return (
        f"Scores are pooled over {min(FOLDS, evaluation.plants)}-fold cross-validation that kept {kept} in one fold. "
        f"All tuning and calibration was repeated inside each training fold. {intervals(evaluation)}"
    )


def intervals(evaluation: Evaluation) -> str:
    drawn = counted(evaluation.plants, group_noun(evaluation.group) if evaluation.group else "distinct sample")
    if evaluation.p_value is None:  # a version 1 file
        return f"The 95% intervals are percentiles of bootstrap resamples of the {drawn}, widened as a t interval is."
    return (
        f"The 95% intervals rest on jackknife standard errors over the {drawn}. "
        "Significance was judged by a permutation test of the labels among them."
    )


def software(made: Provenance) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in made.versions.items())
    return (
        f"It ran on {made.created[:10]} with seed {made.seed} and {versions}. "
        f"The SHA-256 of the training inputs, labels and plants is {made.data_sha256}."
    )


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3g}" if isinstance(value, float) else file_name(str(value))
