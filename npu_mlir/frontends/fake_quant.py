"""Fake quantization as TensorFlow and TFLite do it, ties included."""

import numpy as np

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.reachability import precedes_products
from npu_mlir.ir.types import Value
from npu_mlir.numerics.counting import Counting
from npu_mlir.numerics.quantization import Quant


def fake_quantize(
    b: tf.Builder, value: Value, element: Quant, steps: range, counting: Counting, ties_up: bool
) -> Value:
    """`counting` is followed for weights, and for tensors that no product has touched.

    Pixels, for one, can all lie on ties. After a product the last bits depend on the order of its
    sum, and a plain cast lets the product run in integers.
    """
    value = _clamped(b, value, element, steps)
    if (known := quant.real_constant(value)) is not None:
        last = known if element.axis is None else np.moveaxis(known, element.axis, -1)
        with np.errstate(over="ignore"):
            rounded = counting.rounded(last, element.scales, ties_up).reshape(last.shape)
        value = b.constant(
            rounded if element.axis is None else np.moveaxis(rounded, -1, element.axis)
        )
    elif element.axis is None and precedes_products(value) and not _holds(value, element):
        numbers = tuple(np.asarray(number).item() for number in counting if number is not None)
        return b.dequantize(b(quant.QCast(value, element, ties_up, numbers)))
    return b.fake_quantize(value, element)


def _clamped(b: tf.Builder, value: Value, element: Quant, steps: range) -> Value:
    """For steps that are fewer than the storage type has."""
    if (steps[0], steps[-1]) == element.limits:
        return value
    zero, scale = np.array(element.zero_points, "f4"), np.array(element.scales, "f4")
    low, high = ((step - zero) * scale for step in (steps[0], steps[-1]))
    if element.axis is None:
        return b.clamp(value, low.item(), high.item())
    last = b.with_constant(tf.Maximum, b.move_axis(value, element.axis, -1), low)
    return b.move_axis(b.with_constant(tf.Minimum, last, high), -1, element.axis)


def _holds(value: Value, element: Quant) -> bool:
    return isinstance(value.owner, quant.DCast) and value.owner.quant == element
