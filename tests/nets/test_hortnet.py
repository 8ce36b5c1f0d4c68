import operator
from collections import Counter

import pytest

torch = pytest.importorskip("torch")

from torch import fx, nn

from turgor.nets.hortnet import HortNet417

TABLE_1 = {
    "input": 1, "conv": 124, "relu": 65, "clipped": 31, "leaky": 25, "dropout": 1, "batch norm": 112, "avg": 14,
    "max": 14, "group norm": 6, "add": 12, "depth concat": 7, "global avg": 1, "concat": 1, "dense": 1, "softmax": 1,
    "output": 1,
}  # fmt: skip
# Section 3.3: the type, then height, width and channels.
LANDMARKS = {
    2: ("conv", 240, 240, 32), 3: ("batch norm", 240, 240, 32), 4: ("relu", 240, 240, 32),
    15: ("avg", 240, 240, 32), 19: ("leaky", 240, 240, 32), 26: ("clipped", 120, 120, 64),
    55: ("add", 120, 120, 64), 56: ("depth concat", 120, 120, 192), 120: ("avg", 60, 60, 256),
    138: ("add", 60, 60, 128), 139: ("conv", 15, 15, 256), 142: ("batch norm", 15, 15, 256),
    148: ("relu", 8, 8, 512), 160: ("avg", 8, 8, 512), 189: ("depth concat", 60, 60, 512),
    190: ("max", 60, 60, 512), 203: ("depth concat", 15, 15, 512), 221: ("leaky", 8, 8, 512),
    244: ("clipped", 8, 8, 512), 252: ("max", 8, 8, 512), 278: ("group norm", 1, 1, 1024),
    307: ("depth concat", 15, 15, 512), 313: ("conv", 8, 8, 512), 316: ("batch norm", 8, 8, 512),
    324: ("relu", 8, 8, 512), 327: ("leaky", 8, 8, 512), 336: ("add", 8, 8, 512), 339: ("clipped", 8, 8, 512),
    354: ("max", 8, 8, 512), 382: ("group norm", 1, 1, 1024), 402: ("add", 1, 1, 256), 403: ("concat", 1, 2, 256),
    404: ("dropout", 1, 2, 256), 407: ("leaky", 1, 2, 256), 411: ("conv", 1, 2, 64), 412: ("batch norm", 1, 2, 64),
    413: ("relu", 1, 2, 64), 414: ("global avg", 1, 1, 64), 415: ("dense", 5), 416: ("softmax", 5),
}  # fmt: skip
KERNELS = {2: (32, 3, 3, 3), 139: (256, 128, 3, 3), 313: (512, 512, 3, 3), 411: (64, 128, 3, 3)}
TYPES = {
    nn.Conv2d: "conv", nn.ReLU: "relu", nn.ReLU6: "clipped", nn.LeakyReLU: "leaky", nn.Dropout: "dropout",
    nn.BatchNorm2d: "batch norm", nn.AvgPool2d: "avg", nn.MaxPool2d: "max", nn.GroupNorm: "group norm",
    nn.AdaptiveAvgPool2d: "global avg", nn.Linear: "dense", nn.LogSoftmax: "softmax",
}  # fmt: skip


@pytest.fixture(scope="module")
def traced():
    """The traced network, its layers by number, and each one's output for a 240 px photo."""
    graph = fx.symbolic_trace(HortNet417().eval())
    run = fx.Interpreter(graph, garbage_collect_values=False)
    with torch.no_grad():
        run.run(torch.zeros(1, 3, 240, 240))
    # Dropping the two axes of length 1 before the dense layer computes nothing.
    nodes = [node for node in graph.graph.nodes if node.target != "flatten"]
    return graph, dict(enumerate(nodes, 1)), {node: run.env[node].shape for node in nodes}


def layer_type(graph, node):
    if node.op == "call_module":
        return TYPES[type(graph.get_submodule(node.target))]
    if node.target is torch.cat:
        return "depth concat" if node.kwargs["dim"] == 1 else "concat"
    return "add" if node.target is operator.add else {"placeholder": "input", "output": "output"}[node.op]


@pytest.mark.slow
def test_layers_match_table_1(traced):
    graph, layers, _ = traced
    assert Counter(layer_type(graph, node) for node in layers.values()) == TABLE_1
    assert len(layers) == 417


def test_every_landmark_is_at_its_layer_number(traced):
    graph, layers, shapes = traced
    found = {n: (layer_type(graph, layers[n]), *shapes[layers[n]][2:], shapes[layers[n]][1]) for n in LANDMARKS}
    assert found == LANDMARKS
    assert {n: graph.get_submodule(layers[n].target).weight.shape for n in KERNELS} == KERNELS
    assert graph.get_submodule(layers[404].target).p == 0.1


def test_every_layer_leads_from_input_to_output(traced):
    nodes = list(traced[0].graph.nodes)
    assert all(node.all_input_nodes for node in nodes[1:])
    assert all(node.users for node in nodes[:-1])


@pytest.mark.parametrize(("photos", "size_px"), [(1, 240), (4, 50)])
def test_every_weight_gets_a_gradient(photos, size_px):
    torch.manual_seed(0)
    net = HortNet417(num_classes=3, width=0.125)
    output = net(torch.randn(photos, 3, size_px, size_px))
    assert torch.allclose(output.exp().sum(dim=1), torch.ones(photos))
    output[:, 0].sum().backward()
    assert [name for name, weight in net.named_parameters() if not weight.grad.any()] == []
