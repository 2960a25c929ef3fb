"""Builds an ONNX graph from Python expressions."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, partialmethod
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto, helper, numpy_helper

OPSET_VERSION = 18
ONNXRUNTIME_DOMAIN = "com.microsoft"
FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64
# The element type and the rank of a subgraph's input or output.
TensorType = tuple[int, int]
_MAX_CONSTANT_SIZE = 8


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. Its operators add nodes to the graph."""

    graph: GraphBuilder
    name: str

    def _apply_operator(self, op_type: str, other: Any) -> Any:
        return self.graph.add_node(op_type, self, other)

    __add__ = partialmethod(_apply_operator, "Add")
    __sub__ = partialmethod(_apply_operator, "Sub")
    __mul__ = partialmethod(_apply_operator, "Mul")
    __truediv__ = partialmethod(_apply_operator, "Div")
    __matmul__ = partialmethod(_apply_operator, "MatMul")
    __gt__ = partialmethod(_apply_operator, "Greater")


class GraphBuilder:
    """Has a method for each ONNX operator: `graph.Softmax(logits)` adds a node and returns its output.

    An input that is not a `Value` becomes an initializer, and None omits an optional input. Values are named
    by a counter, to keep the file small.

    Args:
        deduplicate_weights: Whether to store equal weights once, as small constants always are. The file size
            then depends on the values of the weights.
        pack_weights: Whether `quantization` stores matrices in less than a byte per weight.
    """

    def __init__(self, deduplicate_weights: bool = False, pack_weights: bool = False) -> None:
        self.deduplicate_weights, self.pack_weights = deduplicate_weights, pack_weights
        opsets = [helper.make_opsetid("", OPSET_VERSION), helper.make_opsetid(ONNXRUNTIME_DOMAIN, 1)]
        # IR version 8 is the oldest that has this opset, so old onnxruntime releases load the file.
        self.model = helper.make_model(GraphProto(name="main"), opset_imports=opsets, ir_version=8)
        self._current_graph = self.model.graph
        self._names = map("{:x}".format, count())
        self._initializer_names: dict[tuple, str] = {}

    def __getattr__(self, op_type: str) -> Callable[..., Any]:
        return partial(self.add_node, op_type)

    def add_node(self, op_type: str, *inputs: Any, output_count: int = 1, **attributes: Any) -> Any:
        """Add a node, and return its output, or a list if `output_count` is over 1."""
        names = [next(self._names) for _ in range(output_count)]
        input_names = ["" if value is None else self._resolve_name(value) for value in inputs]
        self._current_graph.node.append(helper.make_node(op_type, input_names, names, **attributes))
        outputs = [Value(self, name) for name in names]
        return outputs if output_count > 1 else outputs[0]

    def _resolve_name(self, value: Any) -> str:
        if isinstance(value, Value):
            return value.name
        array = np.asarray(value, np.float32 if type(value) is float else None, order="C")
        key = array.dtype, array.shape, hashlib.sha256(array).digest()
        is_shared = self.deduplicate_weights or array.size <= _MAX_CONSTANT_SIZE
        if not is_shared or key not in self._initializer_names:
            self._initializer_names[key] = name = next(self._names)
            self.model.graph.initializer.append(numpy_helper.from_array(array, name))
        return self._initializer_names[key]

    def add_input(
        self,
        name: str,
        element_type: int,
        shape: Sequence[str | int | None],
        default: np.ndarray | None = None,
    ) -> Value:
        if default is not None:
            self._current_graph.initializer.append(numpy_helper.from_array(default, name))
        self._current_graph.input.append(helper.make_tensor_value_info(name, element_type, shape))
        return Value(self, name)

    def add_output(
        self, name: str, element_type: int, shape: Sequence[str | int | None], value: Value
    ) -> None:
        self._current_graph.node.append(helper.make_node("Identity", [value.name], [name]))
        self._current_graph.output.append(helper.make_tensor_value_info(name, element_type, shape))

    def build_subgraph(
        self, body: Callable[..., Any], input_types: Sequence[TensorType], output_types: Sequence[TensorType]
    ) -> GraphProto:
        """Return the graph of `body`, for a Scan or If node.

        `body` may read outer values. Each of its results must be the output of a different node that it adds.
        """
        parent, subgraph = self._current_graph, GraphProto(name=next(self._names))
        self._current_graph = subgraph
        inputs = [self.add_input(next(self._names), dtype, [None] * rank) for dtype, rank in input_types]
        for value, (dtype, rank) in zip(body(*inputs), output_types, strict=True):
            subgraph.output.append(helper.make_tensor_value_info(value.name, dtype, [None] * rank))
        self._current_graph = parent
        return subgraph
