"""From a trained network to the graph in a model file."""

import warnings
from collections.abc import Sequence

import onnx
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from turgor.model.builder import IR_VERSION, OPSET


def export(net: nn.Module, row: Tensor, outputs: Sequence[str]) -> onnx.ModelProto:
    """A graph from `input`, a batch of any number of rows like `row`, to `outputs`."""
    # Its warnings are about torch's own code.
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            net.eval(),
            (torch.stack([row, row]),),  # a batch of one would be taken for a fixed size
            dynamic_shapes=({0: "batch"},),
            opset_version=OPSET,
            input_names=["input"],
            output_names=list(outputs),
            verbose=False,
        )
    assert program
    # The exporter notes where each node came from, with the paths of the user's computer.
    ClearMetadataAndDocStringPass()(program.model)
    program.model.ir_version = IR_VERSION
    return program.model_proto
