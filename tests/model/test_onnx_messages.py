import numpy as np
import pytest
from onnx import helper, numpy_helper

from turgor.model.onnx_messages import make_node, make_tensor


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool"])
def test_a_tensor_is_as_onnx_writes_it(dtype):
    for array in np.arange(6).reshape(2, 3).T.astype(dtype), np.array(1, dtype):
        assert make_tensor(array, "a").SerializeToString() == numpy_helper.from_array(array, "a").SerializeToString()


@pytest.mark.parametrize("domain", [None, "ai.onnx.ml"])
def test_a_node_is_as_onnx_writes_it(domain):
    attributes = {"axis": 0, "alpha": 0.5, "mode": "border", "perm": [0, 1], "values": [0.5], "modes": ["LEAF"]}
    ours, theirs = (make("Op", ["a"], ["b"], domain=domain, **attributes) for make in (make_node, helper.make_node))
    assert ours.SerializeToString() == theirs.SerializeToString()
