"""The ops of quantization-aware training, whose ranges become the model's scales."""

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.tensorflow.call import Call, converts
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I8, I16, Value
from npu_mlir.numerics.quantization import SMALLEST_RANGE, Array, Quant


@converts("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
def fake_quant(b: tf.Builder, call: Call) -> Value:
    """The range is shifted so that zero falls on a step."""
    if call.node.kind == "FakeQuantWithMinMaxArgs":
        low, high = (
            np.array(call.attribute("min", -6), F32),
            np.array(call.attribute("max", 6), F32),
        )
    else:
        low, high = call.array(1), call.array(2)
    require(np.all(low <= high), "its min exceeds its max; train the model to set its ranges")
    half, first = _half_of_the_steps(call), int(call.attribute("narrow_range", False))
    last = 2 * half - 1
    scale = np.maximum(high - low, SMALLEST_RANGE) / F32.type(last - first)
    zero = np.floor(np.clip(first - low / scale, first, last) + 0.5)
    axis = positive(-1, call[0]) if low.ndim else None
    return _rounded(b, call[0], scale, zero - half, range(first - half, half), axis)


@converts("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4")
def quantize_and_dequantize(b: tf.Builder, call: Call) -> Value:
    """Symmetric steps, as large as the farther end of the range needs."""
    is_given = call.attribute("range_given", False)
    require(is_given, "range_given=False measures each input's range; store min and max")
    half, narrow = _half_of_the_steps(call), int(call.attribute("narrow_range", False))
    low, high = call.array(1), call.array(2)
    if call.attribute("signed_input", True):
        scale, zero = np.maximum(low / (narrow - half), high / (half - 1)), 0
    else:
        scale, zero, narrow = high / (2 * half - 1), -half, 0
    axis = positive(call.attribute("axis", -1), call[0]) if low.ndim else None
    scale = np.maximum(scale, SMALLEST_RANGE)
    return _rounded(b, call[0], scale, np.array(zero), range(narrow - half, half), axis)


def _half_of_the_steps(call: Call) -> int:
    bits: int = call.attribute("num_bits", 8)
    require(2 <= bits <= 16, f"num_bits is {bits}; use 2 to 16")
    return 1 << (bits - 1)


def _rounded(
    b: tf.Builder, value: Value, scale: Array, zero: Array, steps: range, axis: int | None
) -> Value:
    """Where the steps are fewer than the storage type has, a clamp comes first."""
    element = Quant.of(I8 if len(steps) <= 256 else I16, scale, zero, axis)
    if (steps[0], steps[-1]) != element.limits:
        low, high = ((step - zero) * scale for step in (steps[0], steps[-1]))
        if element.axis is None:
            value = b.clamp(value, low.item(), high.item())
        else:
            last = b.with_constant(tf.Maximum, b.move_axis(value, element.axis, -1), low)
            value = b.move_axis(b.with_constant(tf.Minimum, last, high), -1, element.axis)
    return b.fake_quantize(value, element)
