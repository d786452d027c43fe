"""The second moments of what each layer with weights reads."""

import math
from collections.abc import Mapping, Sequence

from npu_mlir.data import Samples
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import shape_of
from npu_mlir.numerics.moments import Moments
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.quantize.gather import Jobs, gather


def float_layers(function: Function) -> list[tf.Linear]:
    """The layers that have moments: those with float weights, but for transposed convolutions."""
    return [
        op
        for op in function.walk()
        if isinstance(op, tf.Conv2D | tf.MatMul)
        and op.macs
        and constant_value(op.filter) is not None
    ]


def input_moments(
    function: Function,
    samples: Samples,
    layers: Sequence[tf.Linear],
    rows: int = 8192,
    widest: int | Mapping[tf.Linear, int] | None = None,
    jobs: Jobs = 1,
    rounded: Mapping[tf.Linear, Quant] | None = None,
) -> dict[tf.Linear, Moments]:
    """From about `rows` windows of each layer's input, in blocks of at most `widest` inputs."""
    quota = math.ceil(rows / len(samples))
    watched = []
    for op in layers:
        window = op.window if isinstance(op, tf.Conv2D) else None
        element = (rounded or {}).get(op)
        own = widest[op] if isinstance(widest, Mapping) else widest
        empty = Moments(shape_of(op.filter), op.groups, window, quota, own, element)
        watched.append((op.input, empty))
    return dict(zip(layers, gather(function, samples, watched, jobs, "correlating"), strict=True))
