"""Writing an ONNX graph node by node."""

from hashlib import sha256
from typing import Any, Self

import numpy as np

from turgor.model.onnx_messages import ModelProto, NodeProto, TensorProto, make_node, make_tensor

OPSET = 18
IR_VERSION = 10
ML, FUSED = "ai.onnx.ml", "com.microsoft"
"""The domains of tree ensembles, and of ONNX Runtime's fused operators."""
OPSETS = {"": OPSET, ML: 3, FUSED: 1}

_SMALL_MATRIX_SIZE = 1000

Weights = dict[str, np.ndarray]


class GraphBuilder:
    """A graph from a batch called `input` to outputs that have one vector a row."""

    def __init__(self, input_type: int, shape: list[int], float_type: int) -> None:
        self._input = _declared("input", input_type, [{"dim_value": length} for length in shape])
        self._float_type = float_type
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._constant_names: dict[tuple[Any, ...], str] = {}

    @classmethod
    def for_spectra(cls, bands: int) -> Self:
        """It computes in float64, since spectral models cancel large terms."""
        return cls(TensorProto.FLOAT, [bands], TensorProto.DOUBLE)

    @classmethod
    def for_photos(cls, size_px: int) -> Self:
        return cls(TensorProto.UINT8, [size_px, size_px, 3], TensorProto.FLOAT)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its output's name. An input is such a name, or a constant."""
        names = [value if isinstance(value, str) else self._constant(np.asarray(value)) for value in inputs]
        self._nodes.append(make_node(kind, names, [f"node{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def floats(self, x: str = "input") -> str:
        """`x` in the type that the graph computes in."""
        return self.op("Cast", x, to=self._float_type)

    def affine(self, x: str, weights: np.ndarray, offset: np.ndarray) -> str:
        return self.op("Add", self.op("MatMul", x, weights), offset)

    def include(self, graph: bytes, x: str) -> str:
        """The `scores` that another graph from this builder gives for `x`."""
        prefix = f"included{len(self._nodes)}/"
        other = ModelProto.FromString(graph).graph
        for node in other.node:
            node.input[:] = [x if name == "input" else prefix + name for name in node.input]
            node.output[:] = [prefix + name for name in node.output]
        for tensor in other.initializer:
            tensor.name = prefix + tensor.name
        self._nodes += other.node
        self._constants += other.initializer
        return prefix + "scores"

    def model(self, **outputs: str) -> ModelProto:
        """Without what no output needs, since the runtime would compute that too."""
        needed = set(outputs.values())
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                needed.update(node.input)
        nodes = [node for node in self._nodes if node.output[0] in needed]
        nodes += [make_node("Identity", [x], [name]) for name, x in outputs.items()]
        declared = [_declared(name, self._float_type, [{}]) for name in outputs]
        opsets = [{"domain": domain, "version": version} for domain, version in OPSETS.items()]
        graph = {"name": "turgor", "node": nodes, "input": [self._input], "output": declared}
        model = ModelProto(graph=graph, opset_import=opsets, ir_version=IR_VERSION)
        model.graph.initializer.extend(tensor for tensor in self._constants if tensor.name in needed)
        return model

    def _constant(self, value: np.ndarray) -> str:
        if value.dtype.kind == "f":
            value = value.astype(np.float64 if self._float_type == TensorProto.DOUBLE else np.float32)
        if value.dtype == np.float64 and value.ndim == 2 and value.size > _SMALL_MATRIX_SIZE:
            return self._compact(value)
        return self._stored(value)

    def _compact(self, matrix: np.ndarray) -> str:
        """The very same numbers in less room. The runtime unpacks them once, as it loads the graph."""
        if 4 * np.count_nonzero(matrix) < matrix.size:
            positions = np.flatnonzero(matrix)
            zeros = self.op("Expand", 0.0, [matrix.size])
            flat = self.op("ScatterElements", zeros, positions.astype(np.int32), matrix.flat[positions])
            return self.op("Reshape", flat, matrix.shape)
        if np.abs(matrix).max() < np.finfo(np.float16).max:
            half_precision = matrix.astype(np.float16)
            if np.array_equal(half_precision, matrix):
                return self.floats(self._stored(half_precision))
        return self._stored(matrix)

    def _stored(self, value: np.ndarray) -> str:
        """Equal constants are stored once, so a network that runs twice adds its weights once."""
        key = (value.dtype, value.shape, sha256(value.tobytes()).digest())
        if key not in self._constant_names:
            self._constant_names[key] = f"constant{len(self._constants)}"
            self._constants.append(make_tensor(value, self._constant_names[key]))
        return self._constant_names[key]


def _declared(name: str, element_type: int, row_shape: list[dict[str, int]]) -> dict[str, Any]:
    """An input or output with any number of rows. An empty dimension may have any length."""
    shape = {"dim": [{"dim_param": "rows"}, *row_shape]}
    return {"name": name, "type": {"tensor_type": {"elem_type": element_type, "shape": shape}}}
