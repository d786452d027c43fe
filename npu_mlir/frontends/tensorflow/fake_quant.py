"""The ops of quantization-aware training, whose ranges become the model's scales."""

from typing import Any

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.fake_quant import fake_quantize
from npu_mlir.frontends.tensorflow.call import Call, converts
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I8, I16, Value
from npu_mlir.numerics.counting import Counting
from npu_mlir.numerics.quantization import SMALLEST_RANGE, Quant, nearest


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
    span = np.maximum(high - low, SMALLEST_RANGE)
    scale, gain = span / F32.type(last - first), F32.type(last - first) / span
    zero = nearest(np.clip(first - low / scale, first, last), ties_away=True).astype(F32)
    divides = call.node.kind == "FakeQuantWithMinMaxVars"
    counting = Counting((first - zero) * scale, zero - first, None if divides else gain)
    axis = positive(-1, call[0]) if low.ndim else None
    element = Quant.of(_storage(half), scale, zero - half, axis)
    return fake_quantize(b, call[0], element, range(first - half, half), counting, ties_up=True)


@converts("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4")
def quantize_and_dequantize(b: tf.Builder, call: Call) -> Value:
    """Symmetric steps, as large as the farther end of the range needs."""
    is_given = call.attribute("range_given", False)
    require(
        is_given,
        "range_given=False measures each input's range, which is not supported; store min and max",
    )
    half, narrow = _half_of_the_steps(call), int(call.attribute("narrow_range", False))
    low, high = call.array(1), call.array(2)
    is_signed = call.attribute("signed_input", True)
    steps, zero = range(narrow * is_signed - half, half), 0 if is_signed else -half
    least, most = F32.type(steps[0] - zero), F32.type(steps[-1] - zero)
    low, high = np.minimum(low, -SMALLEST_RANGE), np.maximum(high, SMALLEST_RANGE)
    scale, gain = high / most, most / high
    if is_signed:
        scale, gain = np.maximum(low / least, scale), np.minimum(least / low, gain)
    axis = positive(call.attribute("axis", -1), call[0]) if low.ndim else None
    mode = call.attribute("round_mode", "HALF_TO_EVEN")
    require(
        mode in ("HALF_TO_EVEN", "HALF_UP"), f"round_mode is {mode}; use HALF_TO_EVEN or HALF_UP"
    )
    element = Quant.of(_storage(half), scale, zero, axis)
    return fake_quantize(b, call[0], element, steps, Counting(0.0, 0.0, gain), mode == "HALF_UP")


def _half_of_the_steps(call: Call) -> int:
    bits: int = call.attribute("num_bits", 8)
    require(2 <= bits <= 16, f"num_bits is {bits}; use 2 to 16")
    return 1 << (bits - 1)


def _storage(half: int) -> np.dtype[Any]:
    return I8 if half <= 128 else I16
