"""The ops of Ascend deploy graphs, which TensorFlow and ONNX files share.

Between AscendQuant and AscendDequant a file's layers work on whole numbers. Each op is first
built as just that. AscendDequant then builds its layer again, on the real numbers.
"""

import math

import numpy as np

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import movement, quant, tf
from npu_mlir.ir.op import TensorOp, constant_value, require
from npu_mlir.ir.types import F32, Value
from npu_mlir.numerics import ascend
from npu_mlir.numerics.quantization import Array, Quant

_LAYERS = "a convolution, a dense layer or an average pool"
_ROUND_MODES = ("Round", "Floor", "Ceil", "Trunc")


def require_int8(dst_type: object, bits: int = 8) -> None:
    # The number is the device's code for int8.
    require(
        dst_type in ("INT8", 2),
        f"dst_type is {dst_type}, which is not supported; quantize the model to INT8",
    )
    require(bits == 8, f"it has {bits} bits, which is not supported; quantize the model to INT8")


def quantize(b: tf.Builder, value: Value, scale: float, offset: float, round_mode: str) -> Value:
    """`scale` is the steps in one unit. The result counts steps from the offset."""
    require(1e-38 < scale < 1e38, f"scale cannot be {scale}; quantize the model again")
    require(offset in range(-128, 128), f"offset cannot be {offset}; quantize the model again")
    if round_mode not in _ROUND_MODES:
        raise CompileError(f"round_mode is '{round_mode}'; {suggest(round_mode, _ROUND_MODES)}")
    element = Quant.of("int8", ascend.reciprocal(scale), int(offset))
    if round_mode != "Round":
        stored = b.with_constant(tf.AddV2, b.with_constant(tf.Mul, value, scale), offset)
        steps = b.with_constant(tf.Sub, _whole(b, stored, round_mode), offset)
        value = b.with_constant(tf.Mul, steps, element.scale)
    return b.with_constant(tf.Mul, b.fake_quantize(value, element), scale)


def _whole(b: tf.Builder, value: Value, round_mode: str) -> Value:
    if round_mode == "Trunc":
        return b(tf.Mul(b(tf.Sign(value)), b(tf.Floor(b(tf.Abs(value))))))
    return b((tf.Floor if round_mode == "Floor" else tf.Ceil)(value))


def antiquantize(b: tf.Builder, steps: Value, scale: float, offset: float | None) -> Value:
    if not (offsets := _offsets(steps)):  # the stored numbers come from outside
        steps = b.with_constant(tf.Sub, b(tf.Cast(steps, F32)), offset or 0)
    elif offset is not None and offsets != {offset}:
        raise CompileError(f"offset {offset:g} is not its AscendQuant's; quantize the model again")
    location, found = b.location, _real(b, steps)
    b.location = location
    if found and math.isclose(found[1], scale, rel_tol=1e-6):
        return found[0]
    return b.with_constant(tf.Mul, steps, scale)


def dequantize(b: tf.Builder, sums: Value, words: Array) -> Value:
    require(words.dtype.itemsize == 8, f"its scales are {words.dtype}; store them as uint64")
    is_plain = not np.any(words >> 32)
    require(is_plain, "it shifts its sums or offsets its weights; quantize without shift_bit")
    scales = ascend.from_words(words.ravel())
    is_positive = scales.size and np.all(np.isfinite(scales) & (scales > 0))
    require(is_positive, "a scale is not positive; quantize the model again")
    return _rescaled(b, sums, scales)


def _offsets(steps: Value) -> set[int]:
    """The offsets of the AscendQuants that these steps come from."""
    offsets, seen, pending = set[int](), {steps}, [steps]
    while pending:
        if isinstance(op := pending.pop().owner, quant.DCast):
            offsets.update(op.quant.zero_points)
        elif isinstance(op, TensorOp):
            pending += (operand for operand in op.operands if operand not in seen)
            seen.update(op.operands)
    return offsets


def _real(b: tf.Builder, steps: Value) -> tuple[Value, float] | None:
    """The real numbers that the steps of an AscendQuant stand for, and the size of a step."""
    op = steps.owner
    if isinstance(op, quant.DCast) and op.quant.scales == (1,):
        return steps, 1
    if isinstance(op, tf.Mul) and isinstance(cast := op.lhs.owner, quant.DCast):
        factor = constant_value(op.rhs)
        if factor is not None and factor.size == len(cast.quant.scales) == 1:
            undoes = math.isclose(factor.item() * cast.quant.scale, 1, rel_tol=1e-6)
            return (op.lhs, cast.quant.scale) if undoes else None
    if not isinstance(op, movement.Movement | tf.MaxPool):
        return None
    if isinstance(op, movement.Pad) and op.value:
        return None
    found = _real(b, op.input)
    return found and (_again(b, op, input=found[0]), found[1])


def _rescaled(b: tf.Builder, sums: Value, scales: Array) -> Value:
    op = sums.owner
    if isinstance(op, tf.Reshape | tf.Transpose):
        return _again(b, op, input=_rescaled(b, op.input, scales))
    if isinstance(op, tf.AddV2) and (bias := constant_value(op.rhs)) is not None:
        product = _rescaled(b, op.lhs, scales)
        require(scales.size in (1, bias.size), f"{scales.size} scales do not fit its bias")
        real = (bias.ravel() * scales).reshape(bias.shape)
        return _again(b, op, lhs=product, rhs=b.constant(real))
    if not isinstance(op, tf.Linear | tf.AvgPool) or not (found := _real(b, op.input)):
        raise CompileError(f"it must follow {_LAYERS} that reads an AscendQuant; cut it off")
    input, step = found
    if isinstance(op, tf.AvgPool):
        fits = np.allclose(scales, step, rtol=1e-6, atol=0)
        require(fits, "its scale is not that of the pool's input; quantize without the pool")
        return _again(b, op, input=input)
    require(scales.size in (1, op.channels), f"{scales.size} scales for {op.channels} channels")
    weights, bias = constant_value(op.filter), constant_value(op.bias)
    if weights is None or not np.array_equal(weights, np.clip(np.rint(weights), -128, 127)):
        raise CompileError("its layer's weights are no int8 constant; quantize the model again")
    require(op.bias is None or bias is not None, "its layer's bias must be constant")
    element = ascend.weight_type(step, scales, weights.ndim)
    filter = b.dequantize(b.constant(weights.astype(np.int8), element))
    real_bias = None if bias is None else b.constant(bias * scales)
    return _again(b, op, input=input, filter=filter, bias=real_bias)


def _again(b: tf.Builder, op: TensorOp, **operands: Value | None) -> Value:
    b.location = op.location
    return b(op.with_(**operands))
