"""A small linear correction of a finished model, learnt from a few samples at a new site.

It is the most probable one under a Gaussian prior that trusts the old model: an offset is cheap, a change of slope
dearer, and a new pattern in the input dearest. For leaf water there is also a simpler one, near a single factor.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from turgor.core.calibration import softmax
from turgor.core.modality import Kind
from turgor.core.task import Task
from turgor.core.vectors import unit
from turgor.methods.views import slope_view
from turgor.model.onnx_messages import ModelProto, TensorProto, make_node, make_tensor

# Prior variances of the offset, slope and pattern: for a value in units of the noise, for classes in log odds.
_VALUE_PRIOR = (3.0, 0.1, 0.3)
_CLASS_PRIOR = (0.5, 0.5, 1.0)
# For leaf water, the prior standard deviation of the slope, as a share of the factor.
_SLOPE_SD_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Correction:
    """Maps a row of old outputs (log odds or a value) followed by the embedding to new outputs."""

    weights: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights + self.offset

    def with_margins(self, factor: float) -> "Correction":
        """For a value's old outputs whose second is its margin: that is passed on, times `factor`."""
        to_margin = np.zeros((len(self.weights), 1))
        to_margin[1] = factor
        return Correction(np.hstack([self.weights, to_margin]), np.append(self.offset, 0))

    @staticmethod
    def none(task: Task) -> "Correction":
        """The one that leaves the old outputs as they are."""
        width = task.target.width
        return Correction(np.eye(np.asarray(task.x).shape[1], width), np.zeros(width))


def water_factor(task: Task) -> float:
    """The weighed leaf water over the old model's, which allows for an instrument's bias and for other units."""
    return float(task.y.sum() / max(np.asarray(task.x)[:, 0].sum(), 1e-9))


def unit_of(factor: float) -> float:
    """The nearest power of ten. The usual units of leaf water, such as mg/cm² and mm, are such multiples of g/m²."""
    return float(10 ** np.round(np.log10(factor)))


def fit_water_line(task: Task) -> Correction:
    """One factor for leaf water. The line tilts about the mean only as far as the leaves clearly ask for it.

    Its prior doesn't depend on the leaves' spread, so leaves that are much alike leave the slope at the factor.
    """
    old, factor = np.asarray(task.x)[:, 0], water_factor(task)
    centred = factor * (old - old.mean())
    residuals = task.y - factor * old
    spread = centred @ centred
    tilt = 0.0
    if spread:
        scatter = residuals - centred * (centred @ residuals) / spread
        noise_variance = scatter @ scatter / max(task.label_count() - 2, 1)
        # An instrument that is far out may well be so by an offset.
        tilt_sd = max(_SLOPE_SD_SHARE, abs(np.log(factor / unit_of(factor))))
        tilt = centred @ residuals / (spread + noise_variance / tilt_sd**2)
    slope = factor * (1 + tilt)
    return Correction(slope * Correction.none(task).weights, np.array([task.y.mean() - slope * old.mean()]))


def fit_water_correction(task: Task, boldness: float) -> Correction:
    """`fit_correction`, from the old leaf water in the labels' units."""
    x = np.asarray(task.x)
    scales = np.append(unit_of(water_factor(task)), np.ones(x.shape[1] - 1))
    correction = fit_correction("spectra", replace(task, x=x * scales), boldness)
    return Correction(scales[:, None] * correction.weights, correction.offset)


def fit_correction(kind: Kind, task: Task, boldness: float = 1.0) -> Correction:
    """Fit to a task whose `x` holds the old outputs, followed by the embedding.

    `boldness` widens the prior on slope and pattern, for a site where the old model is far out.

    Each predictor is scaled by its prior standard deviation, so that every coefficient has a standard normal prior.
    """
    x, width, is_value = np.asarray(task.x), task.target.width, task.target.is_value
    old, embedding, truth = x[:, :width], x[:, width:], task.columns()
    offset_sd, slope_sd, pattern_sd = np.sqrt(_VALUE_PRIOR if is_value else _CLASS_PRIOR) * [1, boldness, boldness]

    if is_value:
        contrast = np.eye(1)
        noise_sd = float(np.std(truth - old)) or 1.0
    else:
        # A class that the samples lack is left as it was, not learnt to be absent.
        present = np.bincount(task.y, minlength=width) > 0
        contrast = (np.eye(width) - 1 / present.sum()) * np.outer(present, present)
        noise_sd = 1.0
        # Another instrument can push every log odds far to one side.
        offset_sd = np.hypot(offset_sd, np.abs(old.mean(axis=0) @ contrast).max())

    centred_old = old - old.mean(axis=0)
    to_slope = contrast * _inverse_rms(centred_old @ contrast) * slope_sd
    slope_predictor = centred_old @ to_slope

    to_features = _pattern_features(kind, embedding)
    features = (embedding - embedding.mean(axis=0)) @ to_features
    # The samples span few directions, and only those can get a weight.
    axes = np.linalg.svd(features, full_matrices=False).Vh.T * _inverse_rms(features) * pattern_sd
    predictors = np.column_stack([np.full(len(x), offset_sd), features @ axes])

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior. The parameters are the slope, then each predictor's weight for each output."""
        slope, weights = parameters[0], parameters[1:].reshape(-1, width)
        outputs = old + noise_sd * (slope * slope_predictor + predictors @ weights)
        if is_value:
            errors = (outputs - truth) / noise_sd
            loss = (errors**2).sum() / 2
        else:
            probabilities = softmax(np.where(present, outputs, -np.inf))
            errors = probabilities - truth
            loss = -np.log((probabilities * truth).sum(axis=1) + 1e-300).sum()
        gradient = np.append((slope_predictor * errors).sum(), predictors.T @ errors)
        return loss + parameters @ parameters / 2, gradient + parameters

    start = np.zeros(1 + predictors.shape[1] * width)
    parameters = noise_sd * minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    slope, weights = parameters[0], parameters[1:].reshape(-1, width)
    change = np.vstack([slope * to_slope, to_features @ (axes @ weights[1:])])
    offset = offset_sd * weights[0] - x.mean(axis=0) @ change
    return Correction(Correction.none(task).weights + change, offset)


def corrected_graph(graph: bytes, correction: Correction) -> bytes:
    """`graph` with `correction` applied to its scores and embedding."""
    model = ModelProto.FromString(graph)
    body = model.graph
    embedding = "embedding" if any(output.name == "embedding" for output in body.output) else "input"
    # The count keeps names apart when a model is adapted again.
    prefix = f"correction{len(body.node)}/"
    old, weights, offset = prefix + "old", prefix + "weights", prefix + "offset"
    for node in body.node:
        node.input[:] = [old if name == "scores" else name for name in node.input]
        node.output[:] = [old if name == "scores" else name for name in node.output]
    body.initializer.append(make_tensor(correction.weights, weights))
    body.initializer.append(make_tensor(correction.offset, offset))
    body.node.extend(
        [
            make_node("Cast", [old], [prefix + "scores"], to=TensorProto.DOUBLE),
            make_node("Cast", [embedding], [prefix + "embedding"], to=TensorProto.DOUBLE),
            make_node("Concat", [prefix + "scores", prefix + "embedding"], [prefix + "joined"], axis=1),
            make_node("MatMul", [prefix + "joined", weights], [prefix + "product"]),
            make_node("Add", [prefix + "product", offset], ["scores"]),
        ]
    )
    for value in (*body.output, *body.value_info):
        if value.name == "scores":
            value.type.tensor_type.elem_type = TensorProto.DOUBLE
    return model.SerializeToString()


def _pattern_features(kind: Kind, embedding: np.ndarray) -> np.ndarray:
    """The matrix from embeddings like these to the features in which a new pattern is sought."""
    if kind == "photos":
        return np.eye(embedding.shape[1])
    # The first derivative, less what a shift in wavelength does to it, so that the model stays indifferent to one.
    weights = slope_view(embedding).weights
    shift = unit(np.gradient(embedding.mean(axis=0))[None] @ weights)
    return weights - weights @ shift.T @ shift


def _inverse_rms(centred: np.ndarray) -> float:
    """The factor that gives these rows a mean squared length of 1; or 0, if they have no length."""
    length = float(np.sqrt((centred**2).sum(axis=1).mean()))
    return 1 / length if length > 1e-12 else 0.0
