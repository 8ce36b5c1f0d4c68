"""A small linear correction of a finished model, learnt from a few samples at a new site.

It is the most probable one under a Gaussian prior that trusts the old model: an offset is cheap, a change of slope
dearer, and a new pattern in the input dearest.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from scipy.optimize import minimize

from turgor.core.calibration import softmax
from turgor.core.modality import Kind
from turgor.core.task import Task
from turgor.core.vectors import unit
from turgor.methods.views import slope_view

# Prior variances of the offset, slope and pattern: for a value in units of the noise, for classes in log odds.
_VALUE_PRIOR, _CLASS_PRIOR = (3.0, 0.1, 0.3), (0.5, 0.5, 1.0)


def _slopes_but_a_shift(spectra: np.ndarray) -> np.ndarray:
    """The slopes, less what a shift of the wavelengths does to them, so that the model stays indifferent to one."""
    weights = slope_view(spectra).weights
    shift = unit(np.gradient(spectra.mean(axis=0))[None] @ weights)
    return weights - weights @ shift.T @ shift


# The map from embeddings like these to the features in which a pattern is sought.
_PATTERN_SPACES: dict[Kind, Callable[[np.ndarray], np.ndarray]] = {
    "spectra": _slopes_but_a_shift,
    "photos": lambda embedding: np.eye(embedding.shape[1]),
}


@dataclass(frozen=True, eq=False)
class Correction:
    """Maps a row of old outputs (log odds or a value) followed by the embedding to new outputs."""

    weights: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights + self.offset

    def with_margins(self, factor: float) -> "Correction":
        """For a value's old outputs whose second is its margin: that is passed on, times `factor`."""
        return Correction(
            np.hstack([self.weights, factor * np.eye(len(self.weights), 1, -1)]), np.append(self.offset, 0)
        )

    @staticmethod
    def none(task: Task) -> "Correction":
        width = task.target.width
        return Correction(np.eye(np.asarray(task.x).shape[1], width), np.zeros(width))


def fit_correction(kind: Kind, task: Task, boldness: float = 1.0) -> Correction:
    """`boldness` widens the prior on slope and pattern, for a site where the old model is far out."""
    x, width, value = np.asarray(task.x), task.target.width, task.target.is_value
    old, embedding = x[:, :width], x[:, width:]
    offset_sd, slope_sd, pattern_sd = np.sqrt(_VALUE_PRIOR if value else _CLASS_PRIOR) * [1, boldness, boldness]

    view = _PATTERN_SPACES[kind](embedding)
    centred = (embedding - embedding.mean(axis=0)) @ view
    # The samples span few directions, and only those can get a weight.
    axes = np.linalg.svd(centred, full_matrices=False)[2].T * _unit(centred) * pattern_sd
    # A class that the samples lack is left as it was, not learnt to be absent.
    present = np.ones(1, dtype=bool) if value else np.bincount(task.y, minlength=width) > 0
    contrast = np.eye(1) if value else (np.eye(width) - 1 / present.sum()) * np.outer(present, present)
    stretch = contrast * _unit((old - old.mean(axis=0)) @ contrast) * slope_sd
    along, truth = (old - old.mean(axis=0)) @ stretch, task.columns()
    if not value:
        # Another instrument can push every log odds far to one side.
        offset_sd = np.hypot(offset_sd, np.abs(old.mean(axis=0) @ contrast).max())
    features = np.column_stack([np.full(len(x), offset_sd), centred @ axes])
    scale = float(np.std(truth - old)) or 1.0 if value else 1.0

    def loss(amounts: np.ndarray) -> tuple[float, np.ndarray]:
        outputs = old + scale * (amounts[0] * along + features @ amounts[1:].reshape(-1, width))
        if value:
            errors = (outputs - truth) / scale
            misfit = (errors**2).sum() / 2
        else:
            probabilities = softmax(np.where(present, outputs, -np.inf))
            errors, misfit = probabilities - truth, -np.log((probabilities * truth).sum(axis=1) + 1e-300).sum()
        return misfit + amounts @ amounts / 2, np.append((along * errors).sum(), features.T @ errors) + amounts

    amounts = scale * minimize(loss, np.zeros(1 + features.shape[1] * width), jac=True, method="L-BFGS-B").x
    per_feature = amounts[1:].reshape(-1, width)
    change = np.vstack([amounts[0] * stretch, view @ (axes @ per_feature[1:])])
    return Correction(Correction.none(task).weights + change, offset_sd * per_feature[0] - x.mean(axis=0) @ change)


def corrected_graph(graph: bytes, correction: Correction) -> bytes:
    """`graph` with `correction` applied to its scores and embedding."""
    model = onnx.ModelProto.FromString(graph)
    body = model.graph
    embedding = "embedding" if any(output.name == "embedding" for output in body.output) else "input"
    # The count keeps names apart when a model is adapted again.
    old, first, second, joined, weights, product, offset = (f"correction{len(body.node)}_{n}" for n in range(7))
    for node in body.node:
        node.input[:] = [old if name == "scores" else name for name in node.input]
        node.output[:] = [old if name == "scores" else name for name in node.output]
    body.initializer.extend(map(numpy_helper.from_array, (correction.weights, correction.offset), (weights, offset)))
    body.node.extend(
        [
            helper.make_node("Cast", [old], [first], to=TensorProto.DOUBLE),
            helper.make_node("Cast", [embedding], [second], to=TensorProto.DOUBLE),
            helper.make_node("Concat", [first, second], [joined], axis=1),
            helper.make_node("MatMul", [joined, weights], [product]),
            helper.make_node("Add", [product, offset], ["scores"]),
        ]
    )
    for value in (*body.output, *body.value_info):
        if value.name == "scores":
            value.type.tensor_type.elem_type = TensorProto.DOUBLE
    return model.SerializeToString()


def _unit(centred: np.ndarray) -> float:
    """The factor that gives these rows a mean squared length of 1."""
    length = float(np.sqrt((centred**2).sum(axis=1).mean()))
    return 1 / length if length > 1e-12 else 0.0
