"""Puts taps into a live TensorFlow graph, so that the user's own session runs fill a record."""

import threading
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from npu_mlir.compat.amct.config import QuantConfig
from npu_mlir.compat.amct.recording import record_input
from npu_mlir.data.record_file import LayerRecord, Record, format_record
from npu_mlir.diagnostics import CompileError
from npu_mlir.files import write_files
from npu_mlir.numerics.quantization import Array

# The operand that each type of layer takes as its input, and the one that holds its weights.
_OPERANDS: Mapping[str, tuple[int, int | None]] = {
    **dict.fromkeys(("Conv2D", "DepthwiseConv2dNative", "MatMul"), (0, 1)),
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2"), (0, 1)),
    "Conv2DBackpropInput": (2, 1),
    "AvgPool": (0, None),
}


def layer_types(graph: Any) -> dict[str, str]:
    """The layers whose input follows from a placeholder, and whose weights do not."""
    import tensorflow as tf

    if not isinstance(graph, tf.Graph):
        raise CompileError(f"graph is a {type(graph).__name__}; give a tf.Graph")
    ops = graph.get_operations()
    fed, pending = set(), [op for op in ops if op.type in ("Placeholder", "PlaceholderV2")]
    while pending:
        if (op := pending.pop()) not in fed and op.type != "Shape":
            fed.add(op)
            pending += [reader for tensor in op.outputs for reader in tensor.consumers()]

    def is_quantizable(op: Any) -> bool:
        input, weights = _OPERANDS[op.type]
        if weights is None:
            return op in fed
        is_plain = "MatMul" not in op.type or op.inputs[weights].shape.rank in (2, None)
        return is_plain and op.inputs[input].op in fed and op.inputs[weights].op not in fed

    return {op.name: op.type for op in ops if op.type in _OPERANDS and is_quantizable(op)}


class Recorder:
    """Writes the file once every layer has seen `batch_num` batches. Later ones change nothing."""

    def __init__(self, config: QuantConfig, weights: Record, path: Path) -> None:
        self._config, self._weights, self._path = config, weights, path
        self._seen = {name: layer.estimator.statistic() for name, layer in config.layers.items()}
        self._batches, self._done = Counter[str](), dict[str, LayerRecord]()
        self._lock = threading.Lock()  # a session runs branches on threads of its own

    def tap(self, graph: Any) -> None:
        import tensorflow as tf

        write_files({self._path: b""})  # so that no earlier record passes for this one
        with graph.as_default():
            for name in self._config.layers:
                op = graph.get_operation_by_name(name)
                input = op.inputs[index := _OPERANDS[op.type][0]]
                observe = partial(self._observe, name)
                tapped = tf.numpy_function(observe, [input], input.dtype, name=f"{name}/calibrate")
                tapped.set_shape(input.shape)
                op._update_input(index, tapped)  # TensorFlow has no public way to edit a graph

    def _observe(self, name: str, batch: Array) -> Array:
        with self._lock:
            if name in self._done or not batch.size:
                return batch
            for index, sample in enumerate(batch):
                self._seen[name].add(sample, self._batches[name] * len(batch) + index)
            self._seen[name].settle()
            self._batches[name] += 1
            if self._batches[name] == self._config.batch_num:
                self._finish(name)
        return batch

    def _finish(self, name: str) -> None:
        layers = self._config.layers
        self._done[name] = record_input(name, self._weights[name], layers[name], self._seen[name])
        if len(self._done) == len(layers):
            record = {name: self._done[name] for name in layers}
            write_files({self._path: format_record(record).encode()})
