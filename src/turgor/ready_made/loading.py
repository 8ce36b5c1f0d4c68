"""Opening a model that the user names: by its file, or by a ready-made model's name."""

import hashlib
from pathlib import Path

from turgor.core.files import file_digest
from turgor.model.model import Model, read_model
from turgor.ready_made.registry import named


def load(path: str | Path) -> Model:
    """Open a model's file, or a ready-made model.

    Args:
        path: A .turgor file, from this version of turgor or an earlier one, or a name that `models` lists.
            A file of the same name wins.

    Returns:
        The model.

    Example:
        >>> turgor.load("model.turgor").predict("new-plants.csv")
    """
    ready_made = named(path)
    return ready_made.load() if ready_made else read_model(Path(path))


def as_model(given: Model | str | Path) -> Model:
    """For the functions that take a model, its file or a ready-made model's name."""
    return given if isinstance(given, Model) else load(given)


def with_digest(given: Model | str | Path) -> tuple[Model, str]:
    """The model, and the SHA-256 by which logs and histories know it: that of its file, where one is given."""
    if isinstance(given, Model):
        return given, _content_digest(given)
    model = load(given)
    return model, _content_digest(model) if named(given) else file_digest(Path(given))


def _content_digest(model: Model) -> str:
    settings = repr((model.target, model.recipe, model.calibration, model.guard))
    return hashlib.sha256(model.graph.onnx + settings.encode()).hexdigest()
