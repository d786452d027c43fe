"""What one command costs on an NPU, by the figures of its target. All of it is an estimate."""

import math
from typing import NamedTuple

from npu_mlir.dialects.npu.schedule import SMALL_CHANNELS
from npu_mlir.runtime import parameters as p
from npu_mlir.runtime.commands import Call
from npu_mlir.runtime.operands import itemsize
from npu_mlir.targets.npu import Npu
from npu_mlir.targets.target import Target

PASSES_OVER_A_LINE = 3  # the largest or the mean, a sum, and the results


class Work(NamedTuple):
    """`padding` is the part of `cycles` that the matrix engine spends on zeros that fill it up."""

    cycles: float
    padding: float = 0.0


class _Product(NamedTuple):
    """`repeats` matrix products, each of `taps` runs of `depth` inputs."""

    repeats: int
    pixels: int
    taps: int
    depth: int
    channels: int
    itemsize: int


def work(call: Call, target: Target) -> Work:
    """The cycles that a call computes for, if it never waits for memory."""
    npu = target.npu
    assert npu is not None
    product = _product(call)
    if call.engine.kind == "host":
        return Work((math.prod(product[:5]) if product else _operations(call)) / npu.host_rate)
    if product is None:
        tensors = [field for field in call.parameters if isinstance(field, p.Tensor)]
        return Work(_operations(call) * max(map(itemsize, tensors)) / npu.vector_rate)
    padded, exact = (_matrix_steps(call, product, npu, pads) for pads in (True, False))
    skips_zeros = call.kernel.startswith("sparse") and "sparsity" in target.features
    cycles_a_step = (0.5 if skips_zeros else 1.0) / npu.matrix_efficiency
    if "depthwise" in call.kernel:
        cycles_a_step /= npu.depthwise_efficiency
    return Work(padded * cycles_a_step, (padded - exact) * cycles_a_step)


def _matrix_steps(call: Call, product: _Product, npu: Npu, pads: bool) -> float:
    def blocks(length: int, block: int) -> float:
        return math.ceil(length / block) if pads else length / block

    taps, depth = product.taps, product.depth
    if "depthwise" in call.kernel:  # each channel meets one input, so a step takes one tap
        along: float = taps
    elif call.small_channel and pads:
        along = blocks(taps * SMALL_CHANNELS * product.itemsize, npu.matrix_depth)
    else:
        along = taps * blocks(depth * product.itemsize, npu.matrix_depth)
    across = blocks(product.pixels, npu.matrix_pixels)
    return product.repeats * across * along * blocks(product.channels, npu.matrix_channels)


def _product(call: Call) -> _Product | None:
    q, rows, channels = call.parameters, len(call.rows), len(call.channels)
    if isinstance(q, p.Matmul):
        return _Product(rows, q.output.width, 1, q.lhs.channels, channels, itemsize(q.lhs))
    if isinstance(q, p.ImageProduct):
        taps = q.product.window.rows.size * q.product.window.columns.size
        return _Product(1, rows * q.output.width, taps, q.depth, channels, 1)
    if not isinstance(q, p.Product):
        return None
    per_group = channels if "depthwise" in call.kernel else q.output.channels // q.groups
    per_group = min(per_group, channels)
    return _Product(
        channels // per_group,
        rows * q.output.width,
        q.window.rows.size * q.window.columns.size,
        q.input.channels // q.groups,
        per_group,
        itemsize(q.input),
    )


def _operations(call: Call) -> int:
    q = call.parameters
    elements: int = len(call.rows) * q.output.width * len(call.channels)
    match q:
        case p.Reduce():
            return elements * q.window.rows.size * q.window.columns.size
        case p.Resize():
            return elements * q.row_taps * q.column_taps
        case p.Line():
            return elements * PASSES_OVER_A_LINE
    return elements
