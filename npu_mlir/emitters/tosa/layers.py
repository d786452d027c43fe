"""Products, pools and reductions as TOSA operators."""

import math

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import factor_of
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tosa.movement import broadcast, gather, pad
from npu_mlir.emitters.tosa.writer import NO_NAN, TosaWriter, convert
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import F32, I32, Type, shape_of
from npu_mlir.numerics.fixed_point import INT32_MAX
from npu_mlir.numerics.window import sum_pool
from npu_mlir.passes.export.refusals import FROM_FLOATS, WAY_OUT
from npu_mlir.passes.export.rescales import largest_pooled


@convert.register
def _(op: npu.Conv, w: TosaWriter) -> Tensor:
    kernel, kind, weights = op.window.kernel, "CONV2D", w.read(op.weights)
    if isinstance(op, npu.Depthwise):
        kind, weights = "DEPTHWISE_CONV2D", w.read(op.weights, (*kernel, op.groups, 1))
    elif op.groups > 1:
        if weights.data is None:
            raise error_at(op, f"has groups, which need constant weights in TOSA; {WAY_OUT}")
        arranged = op.as_filter(weights.data).reshape(*kernel, op.groups, -1)
        kind, weights = "DEPTHWISE_CONV2D", w.constant(arranged, weights.type.dtype)
    image, window = _fitted(op, w)
    zeros = [w.zero_point(image.type), w.constant([op.weight_zero_point], weights.type.dtype)]
    inputs = [image, weights, w.read(op.bias), *zeros]
    options = window | {"dilation": op.dilations, "local_bound": False} | _accumulator(op)
    sums = w.add(kind, inputs, op.type.holding(I32 if op.on_integers else F32), **options)
    if not op.on_integers or op.multiplier is None:
        return w.clamped(op, sums)
    if op.shift is not None:
        return w.clamped(op, w.rescale(sums, op.element, op.multiplier, op.shift))
    real = w.apply("MUL", w.cast(sums, F32), w.constant(op.multiplier, F32))
    return w.clamped(op, w.rounded(real, op.type.quant) if op.type.quant else real)


def _accumulator(op: npu.Compute) -> dict[str, object]:
    return {"acc_type": "INT32" if op.on_integers else "FP32"}


def _fitted(op: npu.Conv | npu.Pool, w: TosaWriter) -> tuple[Tensor, dict[str, object]]:
    """The image and padding without what no window reaches, which TOSA does not allow."""
    shape, padding = list(shape_of(op.input)), list(op.padding)
    for axis, extent in enumerate(op.window.extent):
        reach = (op.type.shape[1 + axis] - 1) * op.strides[axis] + extent - padding[2 * axis]
        shape[1 + axis] = min(shape[1 + axis], reach)
        padding[2 * axis + 1] = reach - shape[1 + axis]
    return w.slice(w.read(op.input), (0, 0, 0, 0), shape), {"pad": padding, "stride": op.strides}


@convert.register
def _(op: npu.Pool, w: TosaWriter) -> Tensor:
    if op.factor:
        return _rescaled_mean(op, w)
    image, window = _fitted(op, w)
    if op.function == "max":
        return w.clamped(
            op, w.add("MAX_POOL2D", [image], op.type, kernel=op.ksize, **window, **NO_NAN)
        )
    # The mean is that of the stored integers, so its ties go away from a stored zero.
    inputs = [image, *[w.constant([0], op.type.dtype)] * 2]
    means = w.add("AVG_POOL2D", inputs, op.type, kernel=op.ksize, **window, **_accumulator(op))
    return w.clamped(op, means)


def _rescaled_mean(op: npu.Pool, w: TosaWriter) -> Tensor:
    """AVG_POOL2D would round too early, so the windows are gathered and summed."""
    if largest_pooled(op) > INT32_MAX:
        raise error_at(op, f"its sums could overflow TOSA's 32 bits; {FROM_FLOATS}")
    sums, (top, bottom, left, right) = w.centred(w.read(op.input)), op.padding
    if any(op.padding):
        sums = pad(w, sums, (0, top, left, 0), (0, bottom, right, 0), 0)
    for axis, (size, stride) in enumerate(zip(op.ksize, op.strides, strict=True), 1):
        shape = (*op.type.shape[: axis + 1], *sums.type.shape[axis + 1 :])
        if size != sums.type.shape[axis]:
            taps = np.arange(shape[axis])[:, None] * stride + np.arange(size)
            sums = gather(w, sums, w.constant(taps, I32), axis)
        windows = w.reshape(
            sums, (math.prod(shape[: axis + 1]), size, math.prod(shape[axis + 1 :]))
        )
        sums = w.reshape(w.reduce("REDUCE_SUM", windows, 1), shape)
    _, counts = sum_pool(np.ones((1, *shape_of(op.input)[1:3], 1), I32), op.window)
    ahead, behind = (w.constant(sign * (counts // 2), I32) for sign in (1, -1))
    half = w.apply("SELECT", w.apply("GREATER", 0, sums), behind, ahead)
    means = w.apply(
        "INTDIV", w.apply("ADD", w.apply("MUL", sums, 256), half), w.constant(counts, I32)
    )
    return w.clamped(op, w.rescale(means, op.element, *factor_of(op.factor)))


@convert.register
def _(op: npu.Matmul, w: TosaWriter) -> Tensor:
    batch, matrices = op.type.shape[:-2], []
    for value in op.operands:
        whole = (*batch, *shape_of(value)[-2:])
        matrices.append(w.reshape(broadcast(w, value, whole), (math.prod(batch), *whole[-2:])))
    type = Type((math.prod(batch), *op.type.shape[-2:]), I32 if op.on_integers else F32)
    sums = w.add("MATMUL", [*matrices, *(w.zero_point(matrix.type) for matrix in matrices)], type)
    if op.type.is_float:
        real = w.apply("MUL", w.cast(sums, F32), op.real_scale) if op.on_integers else sums
        return w.clamped(op, real)
    return w.clamped(op, w.rescale(sums, op.element, *factor_of(op.factor)))


@convert.register
def _(op: npu.Reduce, w: TosaWriter) -> Tensor:
    source, axis = w.read(op.input, op.extents), 1
    if op.function.startswith("arg"):
        if op.function == "argmin":
            source = (
                w.apply("BITWISE_NOT", source) if op.on_integers else w.apply("MUL", source, -1.0)
            )
        return w.add("ARGMAX", [source], Type(op.extents[::2], I32), axis=axis, **NO_NAN)
    if not op.on_integers and len(op.axes) == 1:
        source, axis = w.read(op.input), op.axes[0]
    if op.on_integers and op.function in ("sum", "mean"):
        sums = w.reduce("REDUCE_SUM", w.centred(source), axis)
        return w.clamped(op, w.rescale(sums, op.element, *factor_of(op.factor)))
    kind = "PRODUCT" if op.function == "prod" else op.function.upper()
    return w.clamped(op, w.reduce(f"REDUCE_{kind}", source, axis))
