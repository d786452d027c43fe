"""The `lower-to-npu` pass."""

import math
from dataclasses import dataclass, replace
from functools import singledispatch

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import movement, npu, quant, routines, tf
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp, constant_value, require
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import F32, I8, U8, Value, shape_of
from npu_mlir.numerics.counting import Counting
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.lower.lower_gathers import lower_gather
from npu_mlir.passes.lower.lower_products import lower_product
from npu_mlir.passes.lower.narrow_storage import widen_storage, within


@dataclass(frozen=True)
class LowerToNpu(Pass):
    """Rewrites each tf and quant op as npu ops, still in floats between the casts.

    `fuse-quant` then gives the ops between casts their integer forms. Types such as `i4` and
    `i8<-127:127>` become whole bytes, with a clamp at each input and cast.
    """

    name = "lower-to-npu"

    def run(self, function: Function) -> None:
        widen_storage(function, lower)
        for op in list(function.walk()):
            if isinstance(op, tf.For | tf.Yield):
                _rename(op, npu.For if isinstance(op, tf.For) else npu.Yield)
        rewrite(function, _lower_foreign)


def _rename(op: Operation, kind: type[Operation]) -> None:
    assert op.parent is not None
    renamed = kind.create(
        operands=op.operands,
        result_types=op.result_types,
        properties=op.properties,
        location=op.location,
        regions=[op.detach_region(region) for region in op.regions],
    )
    op.parent.insert_op_before(renamed, op)
    for old, new in zip(op.results, renamed.results, strict=True):
        old.replace_all_uses_with(new)
    op.parent.erase_op(op)


def _lower_foreign(op: TensorOp, b: npu.Builder) -> Value | None:
    if op.dialect_name() == "npu" or isinstance(op, CustomOp):
        return None
    if not op.type.size:
        return b.constant(np.empty(op.type.shape), op.type.element)
    return lower(op, b)


@singledispatch
def lower(op: TensorOp, b: npu.Builder) -> Value:
    """The npu ops for one op of another dialect."""
    raise error_at(op, "has no lowering; register one with lower_to_npu.lower")


lower.register(tf.Linear, lower_product)
lower.register(tf.GatherV2, lower_gather)


@lower.register
def _(op: tf.Const, b: npu.Builder) -> Value:
    return b.constant(op.value, op.element)


@lower.register
def _(op: movement.Movement | movement.Concat | routines.Routine, b: npu.Builder) -> Value:
    (kind,) = (k for k in npu.DIALECT.operations if k.__bases__[0] is type(op).__bases__[0])
    assert issubclass(kind, TensorOp)
    return b(kind(**op.field_values()))


@lower.register
def _(op: quant.QCast, b: npu.Builder) -> Value:
    if (known := constant_value(op.input)) is not None:
        return b.constant(op.evaluate(known), op.quant.widened())
    _require_per_tensor(op, op.quant)
    real = _counted(op, b) if op.counting else op.input
    signed = _signed(op.quant)
    steps = b(npu.Convert(real, ties_away=op.ties_away, element=signed.widened()))
    return b(npu.Convert(within(b, steps, signed), element=op.quant.widened()))


def _counted(op: quant.QCast, b: npu.Builder) -> Value:
    """The floats moved onto their steps, in the very order of `Counting.rounded`."""

    def apply(value: Value, function: str, number: float) -> Value:
        if number == (function in ("mul", "div")):
            return value
        return b(npu.Binary(value, b.constant(number), function, element=F32))

    origin, offset, *gain = op.counting
    moved = apply(op.input, "sub", origin)
    steps = apply(moved, "mul", *gain) if gain else apply(moved, "div", op.quant.scale)
    steps = apply(steps, "sub", offset)
    steps, function = (apply(steps, "add", 0.5), "floor") if op.ties_away else (steps, "round")
    start = Counting(*op.counting).start(op.quant.scale)
    whole = apply(b(npu.Unary(steps, function, element=F32)), "add", float(start))
    return apply(whole, "mul", op.quant.scale)


@lower.register
def _(op: quant.DCast, b: npu.Builder) -> Value:
    signed = _signed(op.quant)
    if (known := constant_value(op.input)) is None:
        _require_per_tensor(op, op.quant)
        stored = b(npu.Convert(op.input, element=signed))
    else:
        stored = op.input if signed is op.quant else b.constant((known ^ 0x80).view(I8), signed)
    return b(npu.Convert(stored, element=F32))


def _signed(element: Quant) -> Quant:
    """The kernels compute on int8, which holds the same numbers with a zero point 128 lower."""
    if element.dtype != U8:
        return element
    (low, high), zeros = element.limits, tuple(z - 128 for z in element.zero_points)
    return replace(element, dtype=I8, zero_points=zeros).narrowed(bounds=(low - 128, high - 128))


def _require_per_tensor(op: Operation, element: Quant) -> None:
    if element.axis is not None:
        raise error_at(op, "only weights can have a scale for each channel; quantize per tensor")


@lower.register
def _(op: quant.StorageCast, b: npu.Builder) -> Value:
    return b(npu.Bitcast(op.input, op.element))


@lower.register
def _(op: tf.Cast, b: npu.Builder) -> Value:
    return b(npu.Convert(op.input, element=op.element))


@lower.register
def _(op: tf.Clamp, b: npu.Builder) -> Value:
    if not op.type.is_plain_integer:
        return b(npu.Convert(op.input, element=op.type.element, clamp=op.bounds))
    value, dtype = op.input, op.type.dtype
    for function, bound, given in zip(("max", "min"), op.stored_bounds, op.bounds, strict=True):
        if math.isfinite(given):
            value = b(npu.Binary(value, b.constant(bound, dtype), function, element=dtype))
    return value


@lower.register
def _(op: tf.Unary, b: npu.Builder) -> Value:
    return b(npu.Unary(op.input, op.function, op.parameter, element=op.type.element))


@lower.register
def _(op: tf.Binary, b: npu.Builder) -> Value:
    return b(npu.Binary(op.lhs, op.rhs, op.function, element=op.type.element))


@lower.register
def _(op: tf.SelectV2, b: npu.Builder) -> Value:
    return b(npu.Select(*op.operands))


@lower.register
def _(op: tf.FusedBatchNormV3, b: npu.Builder) -> Value:
    def binary(function: str, lhs: Value, rhs: Value) -> Value:
        return b(npu.Binary(lhs, rhs, function, element=F32))

    spread = binary("add", op.variance, b.constant(op.epsilon))
    gain = binary("mul", op.scale, b(npu.Unary(spread, "rsqrt", element=F32)))
    shift = binary("sub", op.offset, binary("mul", op.mean, gain))
    return binary("add", binary("mul", op.input, gain), shift)


@lower.register
def _(op: tf.BatchMatMulV2, b: npu.Builder) -> Value:
    return b(npu.Matmul(op.lhs, op.rhs, element=op.type.element))


@lower.register
def _(op: tf.Pool, b: npu.Builder) -> Value:
    return b(npu.Pool(**op.field_values(), function="max" if op.selects else "mean", element=F32))


@lower.register
def _(op: tf.Resize, b: npu.Builder) -> Value:
    return b(npu.Resize(op.input, *op.taps(0), *op.taps(1), element=op.type.element))


@lower.register
def _(op: tf.AlongAxes, b: npu.Builder) -> Value:
    """Axes that are not adjacent are first brought together."""
    require(op.axes, "needs an axis")
    others = [axis for axis in range(op.type.rank) if axis not in op.axes]
    first = min(op.axes)
    perm = [*others[:first], *sorted(op.axes), *others[first:]]
    source, axes = _permute(b, op.input, perm), tuple(range(first, first + len(op.axes)))
    result: npu.AlongAxes
    match op:
        case tf.Reduction():
            result = npu.Reduce(source, axes, op.function, element=op.type.element)  # type: ignore[arg-type]
        case tf.Softmax():
            result = npu.Softmax(source, axes, op.beta, op.log, element=op.type.element)
        case tf.LayerNorm():
            result = npu.Normalize(source, axes, op.epsilon, element=op.type.element)
    return _permute(b, b(result), np.argsort(perm).tolist())


def _permute(b: npu.Builder, value: Value, perm: list[int]) -> Value:
    shape = shape_of(value)
    long_axes = [axis for axis in perm if shape[axis] != 1]
    if long_axes == sorted(long_axes):
        return b.reshape(value, [shape[axis] for axis in perm])
    return b.transpose(value, perm)
