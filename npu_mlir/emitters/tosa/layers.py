"""Products, pools, reductions and resizes as TOSA operators."""

import math
from functools import partial, reduce

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import factor_of
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tosa.movement import broadcast, gather
from npu_mlir.emitters.tosa.writer import NO_NAN, ONE, TosaWriter, convert
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import I8, I32, Type, shape_of
from npu_mlir.numerics.integer_functions import RESIZE_BITS
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.export.refusals import FROM_FLOATS, WAY_OUT


@convert.register
def _(op: npu.Conv, w: TosaWriter) -> Tensor:
    kernel, kind, weights = op.window.kernel, "CONV2D", w.read(op.weights)
    if op.groups > 1 or isinstance(op, npu.Depthwise):
        if weights.data is None:
            raise error_at(op, f"has groups, which need constant weights in TOSA; {WAY_OUT}")
        arranged = op.as_filter(weights.data).reshape(*kernel, op.groups, -1)
        kind, weights = "DEPTHWISE_CONV2D", w.constant(arranged, I8)
    image, window = _fitted(op, w)
    zeros = [w.zero_point(image.type), w.constant([op.weight_zero_point], I8)]
    inputs = [image, weights, w.read(op.bias), *zeros]
    options = window | {"dilation": op.dilations, "local_bound": False, "acc_type": "INT32"}
    sums = w.add(kind, inputs, op.type.holding(I32), **options)
    assert op.multiplier is not None and op.shift is not None
    return w.clamped(op, w.rescale(sums, op.element, op.multiplier, op.shift))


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
        raise error_at(op, f"a TOSA pool cannot change the scale; {FROM_FLOATS}")
    image, window = _fitted(op, w)
    if op.function == "max":
        return w.clamped(
            op, w.add("MAX_POOL2D", [image], op.type, kernel=op.ksize, **window, **NO_NAN)
        )
    # The mean is that of the stored integers, so its ties go away from a stored zero.
    inputs = [image, w.constant([0], I8), w.constant([0], I8)]
    means = w.add("AVG_POOL2D", inputs, op.type, kernel=op.ksize, **window, acc_type="INT32")
    return w.clamped(op, means)


@convert.register
def _(op: npu.Matmul, w: TosaWriter) -> Tensor:
    batch, matrices = op.type.shape[:-2], []
    for value in op.operands:
        whole = (*batch, *shape_of(value)[-2:])
        matrices.append(w.reshape(broadcast(w, value, whole), (math.prod(batch), *whole[-2:])))
    type = Type((math.prod(batch), *op.type.shape[-2:]), I32)
    sums = w.add("MATMUL", [*matrices, *(w.zero_point(matrix.type) for matrix in matrices)], type)
    return w.clamped(op, w.rescale(sums, op.element, *factor_of(op.factor)))


@convert.register
def _(op: npu.Reduce, w: TosaWriter) -> Tensor:
    source = w.read(op.input, op.extents)
    if op.function in ("max", "min"):
        return w.clamped(op, w.reduce(f"REDUCE_{op.function.upper()}", source, 1))
    if op.function in ("sum", "mean"):
        sums = w.reduce("REDUCE_SUM", w.centred(source), 1)
        return w.clamped(op, w.rescale(sums, op.element, *factor_of(op.factor)))
    if op.function == "argmin":
        source = w.apply("BITWISE_NOT", source)
    return w.add("ARGMAX", [source], Type(op.extents[::2], I32), axis=1, **NO_NAN)


@convert.register
def _(op: npu.Resize, w: TosaWriter) -> Tensor:
    image, is_nearest = w.read(op.input), op.rows.shape[1] == op.columns.shape[1] == 1
    if is_nearest:
        for axis, (indices, _) in enumerate(op.tables, 1):
            image = _picked(w, image, indices[:, 0], axis)
        return w.clamped(op, image)
    sums = w.cast(image, I32)
    for axis, (indices, weights) in enumerate(op.tables, 1):
        spread = weights.T.reshape(len(weights.T), -1, *[1] * (3 - axis))
        first, *others = (
            w.apply("MUL", _picked(w, sums, picks, axis), w.constant(weight, I32))
            for picks, weight in zip(indices.T, spread, strict=True)
        )
        sums = reduce(partial(w.apply, "ADD"), others, first)
    sums = w.apply("ADD", sums, w.shift_right(sums, 31))  # so that ties go away from zero
    stored = w.rescale(w.shift_right(sums, 2 * RESIZE_BITS, round=True), I8, *ONE)
    stored.type = op.type
    return w.clamped(op, stored)


def _picked(w: TosaWriter, image: Tensor, indices: Array, axis: int) -> Tensor:
    shape = tuple(len(indices) if i == axis else n for i, n in enumerate(image.type.shape))
    return w.reshape(gather(w, image, w.constant(indices, I32), axis), shape)
