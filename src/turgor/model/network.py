"""What a model file's network may hold. The file may be a stranger's, so this is checked before anything is run."""

from typing import Any

from google.protobuf.message import Message

from turgor.model.onnx_messages import ModelProto, TensorProto

_DOMAINS = {"", "ai.onnx", "ai.onnx.ml", "com.microsoft"}
_OUTPUT_TYPES = {TensorProto.FLOAT, TensorProto.DOUBLE}


def check_network(graph: bytes) -> None:
    """Raises ValueError or DecodeError."""
    network = ModelProto.FromString(graph)
    _check_graph(network)
    # The runtime holds each output to the type that is declared for it.
    if {output.type.tensor_type.elem_type for output in network.graph.output} - _OUTPUT_TYPES:
        raise ValueError("its network gives something other than numbers")


def _check_graph(part: Any) -> None:
    """Refuse what could read files or run without end, wherever in the graph it is."""
    kind = part.DESCRIPTOR.name
    if kind == "TensorProto":
        if part.external_data or part.data_location == TensorProto.EXTERNAL:
            raise ValueError("its network refers to other files")
        return
    if kind == "NodeProto" and (part.domain not in _DOMAINS or part.op_type == "EPContext"):
        raise ValueError(f"its network has the unknown operator {part.domain}.{part.op_type}")
    if kind == "FunctionProto" or (kind == "AttributeProto" and (part.graphs or part.HasField("g"))):
        raise ValueError("its network has loops, branches or functions")
    if kind == "ValueInfoProto":
        return
    for field, value in part.ListFields():
        if field.message_type:
            children = [value] if isinstance(value, Message) else value
            for child in children:
                _check_graph(child)
