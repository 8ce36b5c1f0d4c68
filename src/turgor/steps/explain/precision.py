"""A quicker copy of a model of spectra, for the many thousands of altered spectra that an explanation scores."""

from dataclasses import replace

import numpy as np

from turgor.core.errors import InputError
from turgor.model.model import Model
from turgor.model.onnx_messages import ModelProto, TensorProto
from turgor.model.runtime import Graph

# As a share of the scores' standard deviation.
_TOLERATED_ERROR = 1e-3


def in_single_precision(model: Model, values: np.ndarray) -> Model:
    """The model in float32, which runs three or four times as fast, if it gives these spectra the same scores.

    Otherwise it is the model itself. Some fits cancel terms so large that they need their float64.
    """
    quick = replace(model, graph=Graph(_as_float32(model.graph.onnx)))
    (exact,) = model.outputs(values, "scores")
    try:
        (rounded,) = quick.outputs(values, "scores")
    except InputError:  # an operator that takes only float64
        return model
    is_close = np.abs(rounded - exact) <= _TOLERATED_ERROR * exact.std(axis=0)
    return quick if is_close.all() else model


def _as_float32(graph: bytes) -> bytes:
    network = ModelProto.FromString(graph)
    for constant in network.graph.initializer:
        if constant.data_type == TensorProto.DOUBLE:
            constant.raw_data = np.frombuffer(constant.raw_data, "<f8").astype("<f4").tobytes()
            constant.data_type = TensorProto.FLOAT
    for node in network.graph.node:
        for attribute in node.attribute:
            if node.op_type == "Cast" and attribute.name == "to" and attribute.i == TensorProto.DOUBLE:
                attribute.i = TensorProto.FLOAT
    for output in network.graph.output:
        output.type.tensor_type.elem_type = TensorProto.FLOAT
    return network.SerializeToString()
