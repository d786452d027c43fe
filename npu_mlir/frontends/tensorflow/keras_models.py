"""Keras models, traced once for inference. Nodes are named after their layers."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.frontends.tensorflow.checkpoints import with_constants
from npu_mlir.frontends.tensorflow.extra import import_extra, reading
from npu_mlir.frontends.tensorflow.graph import TensorFlowGraph
from npu_mlir.frontends.tensorflow.keras_files import WAY_OUT, checked_version
from npu_mlir.frontends.tensorflow.keras_quantized import unround_activations
from npu_mlir.frontends.tensorflow.keras_states import find_states, threaded
from npu_mlir.frontends.tensorflow.naming import graph_with_names
from npu_mlir.frontends.tensorflow.nodes import read_nodes
from npu_mlir.ir.limits import MOST_FOLDED


def load_keras(path: Path) -> TensorFlowGraph:
    tensorflow = import_extra("tensorflow", path)
    is_current = checked_version(path).startswith("3")
    keras = import_extra("keras" if is_current else "tf_keras", path)
    if keras.backend.backend() != "tensorflow":
        raise CompileError(f"{path}: Keras uses another backend; set KERAS_BACKEND=tensorflow")
    with reading(path, WAY_OUT):
        with _bounded_weights(keras.layers.Layer, path):
            model = keras.models.load_model(str(path.absolute()), compile=False, safe_mode=True)
        notes = unround_activations(tensorflow, model)
        layers = _Layers(tensorflow, model)
        function = _trace(tensorflow, model)
        graph_def, weights = function.graph.as_graph_def(), _captured(function)
        states = find_states(tensorflow, model, function)
    for message in notes:
        note(message)
    inputs = dict(zip(map(_layer_name, model.inputs), function.inputs, strict=False))
    nodes, latest = threaded(read_nodes(graph_def), states)
    nodes = with_constants(nodes, {name: w for name, w in weights.items() if name not in states})
    graph = graph_with_names(
        nodes,
        {name: tensor.name for name, tensor in inputs.items()}
        | {state.name: handle for handle, state in states.items()},
        [
            (_layer_name(end), t.name)
            for end, t in zip(model.outputs, function.outputs, strict=True)
        ],
        layers.results | {f"{state.name}/next": latest[h] for h, state in states.items()},
        {node.name: layers.node_name(node.name) for node in nodes},
    )
    graph.inputs = list(inputs)
    graph.states = {state.name: f"{state.name}/next" for state in states.values()}
    return graph


@contextmanager
def _bounded_weights(layer_class: Any, path: Path) -> Iterator[None]:
    """Keras fills the weights that a config asks for before it looks at those that are stored."""
    add_weight, left = layer_class.add_weight, path.stat().st_size + MOST_FOLDED

    @wraps(add_weight)
    def counted(*arguments: Any, **options: Any) -> Any:
        nonlocal left
        shape = inspect.signature(add_weight).bind(*arguments, **options).arguments.get("shape")
        if (left := left - _size(shape)) < 0:
            raise ValueError("its layers have far more weights than it stores")
        return add_weight(*arguments, **options)

    with patch.object(layer_class, "add_weight", counted):
        yield


def _size(shape: Any) -> int:
    lengths = shape if isinstance(shape, Iterable) else [shape or 1]
    return math.prod(abs(int(length)) for length in lengths)


def _layer_name(tensor: Any) -> str:
    return str(tensor._keras_history[0].name)


def _trace(tensorflow: Any, model: Any) -> Any:
    def forward(*inputs: Any) -> Any:
        is_nested = len(inputs) > 1 or isinstance(getattr(model, "input", None), dict)
        given = tensorflow.nest.pack_sequence_as(model.input, inputs) if is_nested else inputs[0]
        return tensorflow.nest.flatten(model(given, training=False))

    specs = [tensorflow.TensorSpec(tensor.shape, tensor.dtype) for tensor in model.inputs]
    return tensorflow.function(forward, autograph=False).get_concrete_function(*specs)


def _captured(function: Any) -> Mapping[str, Any]:
    """The values of the placeholders through which a traced function sees its weights."""
    variables = {id(variable.handle): variable for variable in function.variables}
    return {
        inside.op.name: np.asarray(variables.get(id(outside), outside))
        for outside, inside in function.graph.captures
    }


class _Layers:
    """Notes each layer's scope and result in a trace, as TensorFlow's names drift from theirs."""

    def __init__(self, tensorflow: Any, model: Any) -> None:
        self._tensorflow = tensorflow
        self._scopes: dict[str, str] = {}
        self.results: dict[str, str] = {}
        self._watch(model)

    def node_name(self, name: str) -> str:
        scope = name
        while scope := scope.rpartition("/")[0]:
            if scope in self._scopes:
                return self._scopes[scope] + name.removeprefix(scope)
        return name

    def _watch(self, model: Any) -> None:
        for layer in model.layers:
            if hasattr(layer, "layers"):
                self._watch(layer)
            if hasattr(layer, "call"):
                layer.call = self._watched(layer.name, layer.call)

    def _watched(self, name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(call)
        def watched(*arguments: Any, **options: Any) -> Any:
            result = call(*arguments, **options)
            self._scopes[self._tensorflow.get_current_name_scope()] = name
            first = self._tensorflow.nest.flatten(result)[0]
            if self._tensorflow.is_symbolic_tensor(first):
                self.results[name] = first.name
            return result

        return watched
