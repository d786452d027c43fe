"""What one command costs on an NPU, by the figures of its target. All of it is an estimate."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from npu_mlir.dialects.cmd import kernels, memory_of, tensors
from npu_mlir.dialects.cmd.calls import DMA_ENGINES, Call
from npu_mlir.dialects.npu.schedule import SMALL_CHANNELS
from npu_mlir.runtime import parameters as p
from npu_mlir.targets import Npu, Target

PASSES_OVER_A_LINE = 3  # the largest or the mean, a sum, and the results


class Work(NamedTuple):
    """`padding` is the part of `cycles` that the matrix engine spends on zeros that fill it up."""

    cycles: float = 0.0
    padding: float = 0.0


class Traffic(NamedTuple):
    """Bytes to and from main memory, and in either direction the shared on-chip memory."""

    weights: int = 0
    loaded: int = 0  # weights included
    stored: int = 0
    shared: int = 0

    @property
    def main(self) -> int:
        return self.loaded + self.stored


class Cost(NamedTuple):
    """In cycles: `transfer` to move its bytes, of which it holds main memory for `bus`."""

    work: Work = Work()
    transfer: float = 0.0
    bus: float = 0.0
    traffic: Traffic = Traffic()

    @property
    def cycles(self) -> float:
        return max(self.work.cycles, self.transfer)


class _Product(NamedTuple):
    """`repeats` matrix products, each of `taps` runs of `depth` inputs."""

    repeats: int
    pixels: int
    taps: int
    depth: int
    channels: int
    itemsize: int


def cost_of(call: Call, target: Target, indices: Sequence[int] = ()) -> Cost:
    """At these steps of the loops around the call, if it never waits."""
    npu, box = target.npu, kernels.box_of(call, indices)
    assert npu is not None
    if not box[kernels.ROWS]:
        return Cost()
    is_dma, traffic = call.engine.kind in DMA_ENGINES, _traffic(call, box)
    bus = traffic.main / npu.main_rate
    transfer = max(bus, (traffic.main + traffic.shared) / npu.copy_rate)
    if is_dma:
        return Cost(Work(), transfer + npu.copy_latency, bus, traffic)
    return Cost(work(call, target, [*map(len, box)]), transfer, bus, traffic)


def work(call: Call, target: Target, size: Sequence[int]) -> Work:
    """The cycles in which a call computes so many rows, columns and channels."""
    npu = target.npu
    assert npu is not None
    if call.kernel == kernels.CUSTOM:
        return _custom_work(call, npu, math.prod(size))
    product = _product(call, *size)
    if call.engine.kind == "host":
        return Work(
            (math.prod(product[:5]) if product else _operations(call, size)) / npu.host_rate
        )
    if product is None:
        widest = max(tensors.itemsize(access.tensor) for access in call.accesses())
        return Work(_operations(call, size) * widest / npu.vector_rate)
    padded, exact = (_matrix_steps(call, product, npu, pads) for pads in (True, False))
    skips_zeros = call.kernel.startswith("sparse") and "sparsity" in target.features
    cycles_a_step = (0.5 if skips_zeros else 1.0) / npu.matrix_efficiency
    if "depthwise" in call.kernel:
        cycles_a_step /= npu.depthwise_efficiency
    return Work(padded * cycles_a_step, (padded - exact) * cycles_a_step)


def _traffic(call: Call, box: kernels.Box) -> Traffic:
    weights = loaded = stored = shared = 0
    if all(memory_of(access.buffer) == "local" for access in call.accesses()):
        return Traffic()
    for operand in kernels.operands(call):
        if (memory := memory_of(operand.access.buffer)) == "local":
            continue
        is_whole = call.kernel == "copy" and not (call.rows or call.channels)
        size = tensors.nbytes((operand.access if is_whole else operand.part(box)).tensor)
        if memory == "shared":
            shared += size
        elif operand.position == kernels.OUTPUT:
            stored += size
        else:
            loaded += size
            weights += size * (memory == "weights")
    return Traffic(weights, loaded, stored, shared)


def _custom_work(call: Call, npu: Npu, elements: int) -> Work:
    """Its multiply-accumulates if it states any, or else one operation for each element."""
    macs = call.parameters.macs * elements
    size = max(tensors.itemsize(at.tensor) for at in (call.inputs[0], call.output) if at)
    block = npu.matrix_pixels * npu.matrix_depth * npu.matrix_channels * npu.matrix_efficiency
    rates = {"host": npu.host_rate, "vector": npu.vector_rate / size, "matrix": block / size}
    return Work((macs or elements) / rates[call.engine.kind])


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


def _product(call: Call, rows: int, columns: int, channels: int) -> _Product | None:
    q, source = call.parameters, call.inputs[0]
    assert source is not None
    depth, size = source.tensor.channels, tensors.itemsize(source.tensor)
    if isinstance(q, p.Matmul):
        return _Product(rows, columns, 1, depth, channels, size)
    if isinstance(q, p.ImageProduct):
        return _Product(1, rows * columns, _taps(q.product.window), q.depth, channels, 1)
    if not isinstance(q, p.Product):
        return None
    per_group = channels if "depthwise" in call.kernel else call.output.tensor.channels // q.groups
    per_group = min(per_group, channels)
    taps = _taps(q.window)
    return _Product(channels // per_group, rows * columns, taps, depth // q.groups, per_group, size)


def _operations(call: Call, size: Sequence[int]) -> int:
    elements = math.prod(size)
    match q := call.parameters:
        case p.Reduce():
            return elements * _taps(q.window)
        case p.Resize():
            return elements * q.row_taps * q.column_taps
    return elements * (PASSES_OVER_A_LINE if kernels.reads(call) == "lines" else 1)


def _taps(window: p.Window) -> int:
    return window.rows.size * window.columns.size
