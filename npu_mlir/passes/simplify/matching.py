"""Questions that many patterns ask."""

from collections.abc import Iterator

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.locations import fused
from npu_mlir.ir.op import TensorOp, constant_value, sole_user
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array

# Ops in whose result the last bit of an operand can make a whole step.
_STEPS = (tf.Floor, tf.Ceil, tf.Round, tf.Sign, tf.Cast, tf.Comparison, tf.FloorDiv, tf.FloorMod)
_FINE_STEPS = (
    *(quant.QCast, tf.RoundToHalf, tf.RoundToBfloat16),
    *(tf.ArgMax, tf.TopKV2, tf.Sqrt, tf.Rsqrt, tf.Log, tf.Log1p, tf.Pow),
)


def private(value: Value) -> Operation | None:
    """The op behind a value, if one reader in its own block has it alone."""
    owner, reader = value.owner, sole_user(value)
    if isinstance(owner, Operation) and reader is not None and reader.parent is owner.parent:
        return owner
    return None


def feeds_step(value: Value, strictly: bool = False) -> bool:
    """Whether a step reads the value before a product blurs its last bits.

    Rewrites that gain little ask `strictly`: roundings, ties and the edges of a function's domain
    then count too, as does a step just after the product.
    """

    def following(source: Value) -> Iterator[Value]:
        for reader in (use.operation for use in source.uses):
            loop = reader.parent_op() if isinstance(reader, tf.Yield) else reader
            if isinstance(loop, tf.For):
                yield from (*loop.body.args, *loop.results)
            elif isinstance(reader, TensorOp) and not reader.macs and not reader.type.quant:
                yield reader.result

    readers = [use.operation for source in reachable([value], following) for use in source.uses]
    steps = (*_STEPS, *_FINE_STEPS) if strictly else _STEPS
    if any(isinstance(reader, steps) and not _widens(reader) for reader in readers):
        return True
    return strictly and any(feeds_step(op.result) for op in readers if isinstance(op, tf.Linear))


def _widens(op: Operation) -> bool:
    return isinstance(op, tf.Cast) and op.type.is_float


def is_constant(value: Value) -> bool:
    """Whether a value is known, as floats or quantized."""
    stored = value.owner.input if isinstance(value.owner, quant.DCast) else value
    return constant_value(stored) is not None


def float_constant(value: Value | None) -> Array | None:
    """Quantized constants do not count: arithmetic on them would change a model's rounding."""
    known = constant_value(value)
    return known if known is not None and known.dtype.kind == "f" else None


def float_scalar(value: Value) -> float | None:
    """The one number that a float constant holds everywhere."""
    known = float_constant(value)
    if known is None or not known.size or not np.all(known == known.flat[0]):
        return None
    return float(known.flat[0])


def scale_and_shift(op: tf.Binary, values: Array, on_right: bool) -> tuple[Array, Array] | None:
    """What an op with the constant `values` does to its other operand, if that is affine."""
    ones, zeros = np.ones_like(values), np.zeros_like(values)
    if not np.isfinite(values).all():
        return None
    if isinstance(op, tf.AddV2):
        return ones, values
    if isinstance(op, tf.Sub):
        return (ones, -values) if on_right else (-ones, values)
    if isinstance(op, tf.Mul):
        return values, zeros
    divides = isinstance(op, tf.RealDiv) and on_right and values.all()
    return (1 / values, zeros) if divides else None


def collapse_repeats(array: Array) -> Array:
    """The array with length one on each axis along which it does not vary."""
    for axis in range(array.ndim if array.size else 0):
        if array.shape[axis] > 1 and (array == (first := array.take([0], axis))).all():
            array = first
    return array


def compact(array: Array) -> Array:
    """The smallest array that broadcasts to this one, bit for bit."""
    bits = collapse_repeats(array.view(f"u{array.itemsize}"))
    while bits.shape[:1] == (1,):
        bits = bits[0, ...]
    return bits.view(array.dtype)


def absorb_preparation(b: tf.Builder, *producers: Operation) -> None:
    """Like `absorb`, for ops that only prepared a layer's input: the layer keeps its own name."""
    b.location = fused([b.location, *(op.location for op in producers), b.location])
