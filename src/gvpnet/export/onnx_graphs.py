"""The nodes of the two ONNX forms. Importing this needs the onnx package."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from gvpnet._types import Floats
from gvpnet.export import lookup
from gvpnet.export.source import output_labels
from gvpnet.model import Model
from gvpnet.network.relu import ReluWeights

# Old enough for the runtimes in use; the onnx package would default to its newest.
_OPSET, _IR_VERSION = 17, 8
_INPUT, _OUTPUT = "inputs", "outputs"


class _Graph:
    """Calling it adds a named node, whose operands are earlier results' names or constants."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        inputs = [item if isinstance(item, str) else self.constant(item) for item in operands]
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def finish(self, inputs: int, outputs: int) -> ModelProto:
        """Return a model whose output is the last node's."""
        self.nodes[-1].output[0] = _OUTPUT
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", width])]
            for name, width in [(_INPUT, inputs), (_OUTPUT, outputs)]
        ]
        return helper.make_model(
            helper.make_graph(self.nodes, "gvpnet", ends[0], ends[1], self.constants),
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="gvpnet",
        )


def relu_graph(origin: Floats, layers: ReluWeights) -> ModelProto:
    """Only Gemm, with its attributes spelled out, and Relu: OMLT reads little else."""
    node = _Graph()

    def dense(rows: str, weights: Floats, biases: Floats) -> str:
        return node("Gemm", rows, weights.T, biases, alpha=1.0, beta=1.0, transB=1)

    rows = dense(_INPUT, np.eye(len(origin)), -origin) if origin.any() else _INPUT
    hidden = node("Relu", dense(rows, layers.hidden_weights, layers.hidden_biases))
    dense(hidden, layers.output_weights, layers.output_biases)
    return node.finish(len(origin), len(layers.output_biases))


def lookup_graph(model: Model) -> ModelProto:
    node, arrays = _Graph(), lookup.lookup_arrays(model)
    features = _features(node, arrays)
    t = _projections(node, arrays, features)
    sums = _sum_of_curves(node, arrays, t, lookup.halving_steps(model))
    if len(model.classes) == 2:
        sums = node("Mul", sums, [0.0, 1.0])
    if model.classes:
        sums = node("Softmax", sums, axis=1)
    below, above = (
        node("Less", features, arrays["lower"]),
        node("Greater", features, arrays["upper"]),
    )
    strays = node("ReduceSum", node("Cast", node("Or", below, above), to=TensorProto.DOUBLE), [1])
    node("Where", node("Greater", strays, 0.0), np.nan, sums)
    return node.finish(len(model.columns), len(output_labels(model)))


def _features(node: _Graph, arrays: dict[str, np.ndarray]) -> str:
    role = arrays["role"]
    cells = node("Gather", _INPUT, arrays["source"], axis=1)
    present = node("Equal", cells, cells)
    values = node("Where", present, cells, arrays["fill"])
    if (role == lookup.NUMBER).all():
        return values
    nearest = node("Min", node("Max", values, 0.0), arrays["levels"] - 1)
    whole = node("Cast", node("Cast", nearest, to=TensorProto.INT64), to=TensorProto.DOUBLE)
    marks = node("Cast", node("Equal", values, arrays["level"]), to=TensorProto.DOUBLE)
    seen = node("Where", role == lookup.LEVEL, marks, values)
    categories = node("Where", node("Equal", values, whole), seen, arrays["unseen"])
    others = node("Where", role == lookup.GAP, node("Where", present, 0.0, 1.0), categories)
    return node("Where", role == lookup.NUMBER, values, others)


def _projections(node: _Graph, arrays: dict[str, np.ndarray], features: str) -> str:
    """One feature at a time, because MatMul adds in an order of its own."""
    centred = node("Sub", features, arrays["origin"])
    t = node.constant(0.0)
    for index, loadings in enumerate(arrays["directions"].T):
        t = node("Add", t, node("Mul", node("Gather", centred, [index], axis=1), loadings))
    return node("Min", node("Max", t, arrays["low"]), arrays["high"])


def _sum_of_curves(node: _Graph, arrays: dict[str, np.ndarray], t: str, steps: list[int]) -> str:
    knots, last = node.constant(arrays["knots"]), node.constant(arrays["last"])
    found = node.constant(arrays["first"][None])
    for step in steps:
        probe = node("Min", node("Add", found, step), last)
        found = node("Where", node("LessOrEqual", node("Gather", knots, probe), t), probe, found)
    segments, heights = lookup.segments(arrays), arrays["heights"]
    along = node("Sub", t, node("Gather", knots, found))
    share = node("Unsqueeze", node("Div", along, node("Gather", segments["widths"], found)), [2])
    rises = node("Gather", heights[segments["stop"]] - heights[segments["start"]], found)
    curves = node("Add", node("Gather", heights, found), node("Mul", share, rises))
    return node("Add", node("ReduceSum", curves, [1], keepdims=0), arrays["intercept"])
