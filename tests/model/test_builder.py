import numpy as np

from turgor.model.builder import GraphBuilder
from turgor.model.runtime import Graph


def test_a_graph_holds_only_what_its_outputs_need():
    graph = GraphBuilder.for_spectra(2)
    doubled = graph.op("Mul", graph.floats(), 2.0)
    graph.op("Sqrt", graph.op("Sub", doubled, 5.0))
    model = graph.model(scores=graph.op("Add", doubled, 1.0))
    assert [node.op_type for node in model.graph.node] == ["Cast", "Mul", "Add", "Identity"]
    assert len(model.graph.initializer) == 2
    assert Graph(model.SerializeToString()).run(np.float32([[1, 2]]))[0].tolist() == [[3, 5]]
