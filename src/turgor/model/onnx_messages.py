"""The messages that an ONNX graph is made of. Importing the whole `onnx` package would add half a second to a run."""

import runpy
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from onnx import AttributeProto, ModelProto, NodeProto, TensorProto
else:
    # The package's own file of message types, so these are the very classes that it has.
    _types = runpy.run_path(str(Path(find_spec("onnx").origin).with_name("onnx_ml_pb2.py")))
    AttributeProto, ModelProto = _types["AttributeProto"], _types["ModelProto"]
    NodeProto, TensorProto = _types["NodeProto"], _types["TensorProto"]

__all__ = ["ModelProto", "NodeProto", "TensorProto", "make_node", "make_tensor"]

# ONNX's other types have NumPy's names, in capitals.
_TYPE_NAMES = {"float32": "FLOAT", "float64": "DOUBLE"}


def make_tensor(array: np.ndarray, name: str) -> TensorProto:
    data_type = getattr(TensorProto, _TYPE_NAMES.get(array.dtype.name, array.dtype.name.upper()))
    little_endian = array.astype(array.dtype.newbyteorder("<"), copy=False)
    return TensorProto(name=name, dims=array.shape, data_type=data_type, raw_data=little_endian.tobytes())


def make_node(
    kind: str, inputs: Sequence[str], outputs: Sequence[str], domain: str | None = None, **attributes: Any
) -> NodeProto:
    listed = [_attribute(name, value) for name, value in sorted(attributes.items())]
    return NodeProto(op_type=kind, input=inputs, output=outputs, domain=domain, attribute=listed)


def _attribute(name: str, value: Any) -> AttributeProto:
    """`value` is a whole number, a float or a text, or a list of one of those."""
    match value:
        case int():
            return AttributeProto(name=name, type=AttributeProto.INT, i=value)
        case float():
            return AttributeProto(name=name, type=AttributeProto.FLOAT, f=value)
        case str():
            return AttributeProto(name=name, type=AttributeProto.STRING, s=value.encode())
        case [int(), *_]:
            return AttributeProto(name=name, type=AttributeProto.INTS, ints=value)
        case [float(), *_]:
            return AttributeProto(name=name, type=AttributeProto.FLOATS, floats=value)
    return AttributeProto(name=name, type=AttributeProto.STRINGS, strings=[text.encode() for text in value])
