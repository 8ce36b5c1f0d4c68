"""From a trained network to the graph in a model file."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from turgor.model.builder import IR_VERSION, OPSET


def export(net: nn.Module, example: Tensor, outputs: Sequence[str]) -> onnx.ModelProto:
    """A graph from `input`, in batches of any size, to `outputs`."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter warns that it is the older one, but it takes 1 s for HortNet417 and the newer takes 18.
        torch.onnx.export(
            net.eval(),
            (example,),
            file,
            dynamo=False,
            opset_version=OPSET,
            input_names=["input"],
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in ("input", *outputs)},
        )
    model = onnx.load_from_string(file.getvalue())
    model.ir_version = IR_VERSION
    return model
