"""Arrays that record what NumPy is asked to do with them, as ONNX's standard operators.

Each has a sample value, of one row, from which NumPy itself works out types and ranks.
"""

import math
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx import helper, numpy_helper

from fbmpy.arrays import look_up

OPSETS, IR_VERSION = {"": 20, "ai.onnx.ml": 2}, 9
END = 2**62  # of a slice


class Graph:
    """The same operation is recorded once, and one that no output needs is left out."""

    def __init__(self) -> None:
        self._inputs: list[Tensor] = []
        self._constants: dict[str, np.ndarray] = {}
        self._nodes: list[tuple[onnx.NodeProto, set[str]]] = []  # with the names that each needs
        self._looped: list[tuple[onnx.NodeProto, set[str]]] = []
        self._known: dict[object, str] = {}
        self._names = (f"fbmpy/{number}" for number in count())

    def input(self, name: str, sample: np.ndarray) -> "Tensor":
        self._inputs.append(Tensor(self, name, sample))
        return self._inputs[-1]

    def tensor(self, value: Any, dtype: Any = None) -> "Tensor":
        if isinstance(value, Tensor):
            return value if dtype is None else value.astype(dtype)
        array = np.asarray(value, dtype)
        name = self._named(
            (array.dtype, array.shape, array.tobytes() if array.dtype != object else (*array,))
        )
        self._constants[name] = array
        return Tensor(self, name, array)

    def apply(self, operator: str, sample: Any, *operands: Any, **attributes: Any) -> "Tensor":
        inputs = [*map(self.tensor, operands)]
        names, is_looped = [it.name for it in inputs], any(it.is_looped for it in inputs)
        if (key := (operator, *names, repr(attributes))) not in self._known:
            node = helper.make_node(operator, names, [self._named(key)], **attributes)
            (self._looped if is_looped else self._nodes).append((node, {*names}))
        return Tensor(self, self._named(key), np.asarray(sample), is_looped)

    def words(self, texts: "Tensor", count: int) -> "Tensor":
        """Rows by words, filled up with empty ones to at least so many."""
        widest = _concatenate(self, [np.array(["x " * count], object), texts])
        words, counts = next(self._names), next(self._names)
        node = helper.make_node("StringSplit", [widest.name], [words, counts])
        self._nodes.append((node, {widest.name}))
        return Tensor(self, words, widest.sample[:, None].repeat(count, axis=1))[1:]

    def loop(self, times: Any, body: Callable[..., Sequence[Any]], *state: Any) -> list["Tensor"]:
        """`body` is given the number of earlier turns and the state, and returns the next state."""
        first = [self.tensor(times, np.int64), self.tensor(True), *map(self.tensor, state)]
        turn, goes_on, *own = (Tensor(self, next(self._names), it.sample, True) for it in first)
        results = [goes_on.astype(int).astype(bool), *body(turn, *own)]
        nodes, needed = _needed(self._looped, {each.name for each in results})
        ends = ([it.described(is_shaped=False) for it in side] for side in ([*own], results))
        counters = [turn.described(), goes_on.described()]
        inner = helper.make_graph(nodes, next(self._names), counters + next(ends), next(ends))
        last = [Tensor(self, next(self._names), each.sample) for each in results[1:]]
        names = [each.name for each in first]
        node = helper.make_node("Loop", names, [each.name for each in last], body=inner)
        self._nodes.append((node, needed | {*names}))
        self._looped = []
        return last

    def model(self, outputs: dict[str, "Tensor"], **facts: Any) -> onnx.ModelProto:
        nodes, needed = _needed(self._nodes, {each.name for each in outputs.values()})
        nodes += [helper.make_node("Identity", [it.name], [name]) for name, it in outputs.items()]
        graph = helper.make_graph(
            nodes,
            "fbmpy",
            [each.described() for each in self._inputs],
            [Tensor(self, name, each.sample).described() for name, each in outputs.items()],
            [numpy_helper.from_array(it, n) for n, it in self._constants.items() if n in needed],
        )
        opsets = [helper.make_opsetid(*each) for each in OPSETS.items()]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, **facts)

    def _named(self, key: object) -> str:
        if key not in self._known:
            self._known[key] = next(self._names)
        return self._known[key]


def _needed(
    nodes: list[tuple[onnx.NodeProto, set[str]]], wanted: set[str]
) -> tuple[list[onnx.NodeProto], set[str]]:
    kept = []
    for node, needs in reversed(nodes):
        if not wanted.isdisjoint(node.output):
            kept.append(node)
            wanted |= needs
    return kept[::-1], wanted


class Tensor(NDArrayOperatorsMixin):
    def __init__(self, graph: Graph, name: str, sample: Any, is_looped: bool = False) -> None:
        self.graph, self.name, self.sample, self.is_looped = graph, name, sample, is_looped
        self.dtype, self.ndim = sample.dtype, sample.ndim

    def described(self, is_shaped: bool = True) -> onnx.ValueInfoProto:
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        shape = ["rows"] * self.ndim if is_shaped else None
        return helper.make_tensor_value_info(self.name, kind, shape)

    def __bool__(self) -> bool:
        raise TypeError("a branch on a value cannot be recorded")

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if dtype := options.pop("dtype", None):
            operands = tuple(self.graph.tensor(each, dtype) for each in operands)
        assert method == "__call__" and not options
        if ufunc in _COMPOSED:
            return _COMPOSED[ufunc](*operands)
        samples = [*map(_sample, operands)]
        result = ufunc(*samples)
        common = np.result_type(*samples) if result.dtype == bool else result.dtype
        alike = (self.graph.tensor(each, common) for each in operands)
        return self.graph.apply(_OPERATORS[ufunc], result, *alike)

    def __array_function__(self, function: Any, types: Any, given: Any, named: Any) -> Any:
        return _FUNCTIONS[function](self.graph, *given, **named)

    def __getitem__(self, index: Any) -> "Tensor":
        """By slices, None and whole numbers."""
        found, axis = self, 0
        for each in index if isinstance(index, tuple) else (index,):
            sample = found.sample[(*[slice(None)] * axis, each)]
            if each is None:
                found = self.graph.apply("Unsqueeze", sample, found, [axis])
            elif not isinstance(each, slice):
                found, axis = _take(self.graph, found, each, axis), axis - 1
            elif each != slice(None):
                ends = [each.start or 0], [END if each.stop is None else each.stop]
                found = self.graph.apply("Slice", sample, found, *ends, [axis], [each.step or 1])
            axis += 1
        return found

    @property
    def T(self) -> "Tensor":
        return self.graph.apply("Transpose", self.sample.T, self)

    def astype(self, dtype: Any) -> "Tensor":
        if self.dtype == dtype:
            return self
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.graph.apply("Cast", self.sample.astype(dtype), self, to=kind)

    def reshape(self, *shape: int) -> "Tensor":
        return self.graph.apply("Reshape", self.sample.reshape(shape), self, shape)

    def round(self, digits: int) -> Any:
        return self.graph.apply("Round", self.sample, self * 10.0**digits) / 10.0**digits

    def sum(self, axis: int, keepdims: bool = False) -> "Tensor":
        sample = self.sample.sum(axis, keepdims=keepdims)
        return self.graph.apply("ReduceSum", sample, self, [axis], keepdims=int(keepdims))

    def mean(self, axis: int) -> Any:
        return self.sum(axis) / self.sample.shape[axis]

    def max(self, axis: int, keepdims: bool = False) -> "Tensor":
        sample = self.sample.max(axis, keepdims=keepdims)
        return self.graph.apply("ReduceMax", sample, self, [axis], keepdims=int(keepdims))

    def argmax(self, axis: int) -> "Tensor":
        return self.graph.apply("ArgMax", self.sample.argmax(axis), self, axis=axis, keepdims=0)


def _sample(value: Any) -> Any:
    return value.sample if isinstance(value, Tensor) else value


def _where(graph: Graph, condition: Any, *choices: Any) -> Tensor:
    sample = np.where(*map(_sample, (condition, *choices)))
    alike = (graph.tensor(each, sample.dtype) for each in choices)
    return graph.apply("Where", sample, condition, *alike)


def _concatenate(graph: Graph, parts: Sequence[Any], axis: int = 0) -> Tensor:
    sample = np.concatenate([*map(_sample, parts)], axis)
    alike = (graph.tensor(each, sample.dtype) for each in parts if _sample(each).size)
    return graph.apply("Concat", sample, *alike, axis=axis)


def _take(graph: Graph, values: Any, places: Any, axis: int) -> Tensor:
    sample = np.take(_sample(values), _sample(places), axis, mode="clip")
    return graph.apply("Gather", sample, values, places, axis=axis)


@look_up.register
def _look_up(places: Tensor, table: np.ndarray, axis: int = 0) -> Tensor:
    return _take(places.graph, table, places, axis)


def _zeros_like(graph: Graph, values: Tensor) -> Tensor:
    shape = graph.apply("Shape", np.array(values.sample.shape), values)
    zero = graph.tensor(0, values.dtype)
    return graph.apply("Expand", np.zeros_like(values.sample), zero, shape)


def _arcsinh(values: Any) -> Any:
    logs = np.log(np.abs(values) + np.hypot(values, 1.0))
    return np.where(values < 0, -logs, logs)


_OPERATORS: dict[Any, str] = {
    **{np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div", np.power: "Pow"},
    **{np.negative: "Neg", np.absolute: "Abs", np.floor: "Floor", np.sqrt: "Sqrt"},
    **{np.exp: "Exp", np.log: "Log", np.tanh: "Tanh", np.sin: "Sin", np.matmul: "MatMul"},
    **{np.maximum: "Max", np.minimum: "Min", np.equal: "Equal", np.isnan: "IsNaN"},
    **{np.less: "Less", np.less_equal: "LessOrEqual"},
    **{np.greater: "Greater", np.greater_equal: "GreaterOrEqual"},
    **{np.bitwise_and: "And", np.bitwise_or: "Or", np.invert: "Not"},
}
# Those that have no operator, or none that runtimes offer in double precision.
_COMPOSED: dict[Any, Callable[..., Any]] = {
    np.arcsinh: _arcsinh,
    np.cos: lambda x: np.sin(x + math.pi / 2),
    np.hypot: lambda x, y: np.sqrt(x * x + y * y),
    np.log1p: lambda x: np.log(1 + x),
    np.logaddexp: lambda x, y: np.maximum(x, y) + np.log1p(np.exp(-np.abs(x - y))),
    np.floor_divide: lambda x, y: np.floor(x / y),
    np.remainder: lambda x, y: x - x // y * y,
}
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.concatenate: _concatenate,
    np.zeros_like: _zeros_like,
    np.hstack: lambda graph, parts: _concatenate(graph, parts, 1),
    np.column_stack: lambda graph, parts: _concatenate(graph, [it[:, None] for it in parts], 1),
    np.clip: lambda graph, x, low, high: np.minimum(np.maximum(x, low), high),
    np.cumsum: lambda graph, x, axis: graph.apply("CumSum", x.sample, x, axis),
    np.nan_to_num: lambda graph, x: np.where(np.isnan(x), 0, x),
    np.isin: lambda graph, x, known: (x[:, None] == np.array(known)).astype(float).sum(1) > 0,
}
