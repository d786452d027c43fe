"""What each instruction computes, bit for bit. bf16 is float32 here."""

from collections.abc import Callable, Sequence

import numpy as np

from npu_mlir.cvi.isa import bf16
from npu_mlir.cvi.isa.instructions import (
    CHANNELS_WITH_COLUMNS,
    TRANSPOSE,
    WRITES_SUMS,
    Instruction,
    from_pixels,
)
from npu_mlir.cvi.isa.views import View
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.window import Window, convolve, max_pool

RECORD = np.dtype([("bias", "<i4"), ("multiplier", "<u4"), ("shift", "i1")])
_BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "mul": np.multiply,
    "mac": np.multiply,
    "add": np.add,
    "sub": np.subtract,
    "max": np.maximum,
    "min": np.minimum,
    "xor": np.bitwise_xor,
}
_WINDOWS = ("conv", "depthwise", "max_pool", "avg_pool")
# All others are at their defaults in what we emit.
_KNOWN_FIELDS = {
    *("wait", "label", "rshift", "relu", "multiplier", "per_channel", "partial", "double"),
    *("stride_x", "stride_y", "gap_x", "gap_y", "top", "bottom", "left", "right", "pad_value"),
    *("b_h", "b_w", "function", "transpose"),
}


def unknown_part(instruction: Instruction) -> str | None:
    """What of an instruction has no meaning here. Only the vendor's files have such."""
    known = (*_BINARY, *_WINDOWS, "copy", "lookup")
    if instruction.engine == "tiu" and instruction.name not in known:
        return "it"
    if instruction.name == "depthwise" and (instruction.get("gap_x") or instruction.get("gap_y")):
        return "its dilation"
    is_float_product = (
        instruction.name in ("conv", "depthwise") and instruction.result.dtype == "bf16"
    )
    if is_float_product and instruction.get("pad_value"):
        return "its pad value"
    fields = dict(instruction.fields)
    swaps = (fields.get("function"), fields.get("transpose")) == (TRANSPOSE, CHANNELS_WITH_COLUMNS)
    if "function" in fields and not (swaps or from_pixels(instruction.name, fields)):
        return "its function"
    return next(
        (f"its {name}" for name, _ in instruction.fields if name not in _KNOWN_FIELDS), None
    )


def compute(instruction: Instruction, inputs: Sequence[Array], before: Array | None) -> Array:
    """The result, which its type has yet to saturate. `before` is what it accumulates onto."""
    if instruction.name == "lookup":
        return _look_up(instruction.result, *inputs)
    if instruction.slides:
        result = _slide(instruction, inputs, before)
    elif instruction.name in _BINARY:
        result = _elementwise(instruction, inputs, before)
    else:
        return inputs[0]
    if instruction.get("relu"):
        result = np.where(result < 0, result.dtype.type(0), result)
    if instruction.result.dtype != "bf16":
        return result
    if instruction.get("partial") & WRITES_SUMS:
        return np.nan_to_num(result, nan=bf16.FLOAT32_MAX)
    return bf16.values(bf16.rounded(result))


def _elementwise(instruction: Instruction, inputs: Sequence[Array], before: Array | None) -> Array:
    if before is not None and instruction.result.dtype == "bf16":
        return bf16.add(bf16.multiply(*inputs), before)
    if instruction.result.dtype == "bf16":
        return _BINARY[instruction.name](*inputs)
    result = _BINARY[instruction.name](inputs[0].astype(np.int64), inputs[1])
    shift = instruction.get("rshift")
    if instruction.get("per_channel"):
        return fixed.rescale(result, instruction.get("multiplier"), -shift)
    total = result if before is None else result + before
    return np.asarray(total + (1 << shift >> 1) >> shift)


def _look_up(result: View, keys: Array, tables: Array) -> Array:
    keys = bf16.upper_half(keys) if result.dtype == "bf16" else keys
    lanes = np.arange(keys.shape[1]).reshape(-1, 1, 1) % tables.shape[1]
    return np.asarray(tables.reshape(-1, 256)[lanes, keys.astype(np.uint8)])


def _slide(instruction: Instruction, inputs: Sequence[Array], before: Array | None) -> Array:
    get, is_float = instruction.get, instruction.result.dtype == "bf16"
    pad = bf16.values(get("pad_value")) if is_float else _byte(get("pad_value"), instruction.source)
    widths = (0, 0), (get("top"), get("bottom")), (get("left"), get("right")), (0, 0)
    image = np.pad(inputs[0].transpose(0, 2, 3, 1), widths, constant_values=pad)
    sizes, strides, dilations, _ = zip(*instruction.reaches, strict=True)
    window = Window(sizes, strides, dilations)
    if instruction.name == "max_pool":
        return max_pool(image, window).transpose(0, 3, 1, 2)
    filter = _filter(instruction, inputs[1])
    if is_float:
        start = (
            np.zeros(1)
            if before is None
            else bf16.multiply(before, np.ones(1)).transpose(0, 2, 3, 1)
        )
        sums = _sum_in_order(start, image, filter, window).transpose(0, 3, 1, 2)
        return bf16.add(sums, inputs[2]) if len(inputs) > 2 else sums
    sums = _sum_of_bytes(image, filter, window).transpose(0, 3, 1, 2)
    if before is not None:
        sums = sums + before
    if get("partial") & WRITES_SUMS:
        return sums
    if len(inputs) < 3:
        return np.asarray(sums + (1 << get("rshift") >> 1) >> get("rshift"))
    records = np.ascontiguousarray(inputs[2][0], np.int8).view(RECORD)
    shift = (records["shift"].astype(np.int64) + 32) % 64 - 32
    return fixed.rescale(sums + records["bias"], records["multiplier"], -shift)


def _sum_of_bytes(image: Array, filter: Array, window: Window) -> Array:
    """float32 is quicker, and exact while the sums keep to 24 bits."""
    largest = 255 * np.abs(filter, dtype=np.int16).sum((0, 1, 2), np.int32).max()
    dtype = np.float32 if largest < 1 << 24 else np.float64
    return convolve(image.astype(dtype), filter.astype(dtype), window).astype(np.int64)


def _byte(bits: int, view: View) -> int:
    return (bits + 128) % 256 - 128 if view.dtype == "i8" else bits % 256


def _filter(instruction: Instruction, stored: Array) -> Array:
    """As (rows, columns, inputs of a group, outputs)."""
    channels, kernel = instruction.result.shape[1], instruction.kernel
    depth = instruction.depth if instruction.name == "conv" else 1
    if not stored.ndim:
        return np.full((*kernel, depth, channels), stored)
    filter = stored.reshape(channels, *kernel, depth).transpose(1, 2, 3, 0)
    return filter[:, :, : instruction.source.shape[1]]


def _sum_in_order(total: Array, image: Array, filter: Array, window: Window) -> Array:
    """Each product joins a float32 sum in turn, so the order decides the last bits."""
    taps, is_dense = list(window.taps(image)), filter.shape[2] == image.shape[3]
    for tap, weights in zip(taps, filter.reshape(len(taps), *filter.shape[2:]), strict=True):
        for channel, own in enumerate(weights):
            total = bf16.add(
                total, bf16.multiply(tap[..., channel, None] if is_dense else tap, own)
            )
    return total
