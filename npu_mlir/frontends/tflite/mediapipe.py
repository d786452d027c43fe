"""MediaPipe's custom operators. The older ones have a C struct for their options."""

import math
import struct

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends import patches, sampling
from npu_mlir.frontends.tflite.call import Call, Converter
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I32, Value, shape_of, type_of
from npu_mlir.numerics.window import Window, same_padding

_SAME, _VALID = 1, 2
_INDEX_NUDGE = 0.1  # so that an index survives being a float


def _fields(call: Call, count: int) -> tuple[int, ...]:
    """The first members of the struct, of which the very first is the padding."""
    stored: bytes = call.options.get("custom_options") or b""
    require(len(stored) >= 4 * count, "its options are cut short; export the model again")
    fields = struct.unpack_from(f"<{count}i", stored)
    fits = fields[0] in (_SAME, _VALID) and min(fields) > 0
    require(fits, f"its options {list(fields)} are not supported; export the model again")
    if any(stored[4 * count :][:4]):
        raise CompileError("a fused activation is not supported; give it a layer of its own")
    return fields


def _transposed_convolution(call: Call) -> Value:
    b, (padding, across, down) = call.b, _fields(call, 3)
    image, filter = call[0], b.transpose(call[1], (1, 2, 3, 0))
    is_as_saved = call.scope.tensors[call.node.inputs[0]].shape == shape_of(image)
    crops: list[int] = []
    for axis, stride in enumerate((down, across)):
        length = shape_of(image)[1 + axis]
        full = (length - 1) * stride + shape_of(filter)[axis]
        usual = length * stride if padding == _SAME else full
        excess = full - (call.result.shape[1 + axis] if is_as_saved else usual)
        crops += [before := max(excess, 0) // 2 * (padding == _SAME), excess - before]
    bias = call.bias(2, image, filter)
    return b(tf.Conv2DBackpropInput(image, filter, bias, (down, across), padding=tuple(crops)))


def _pool_with_indices(call: Call) -> list[Value]:
    """An index counts the taps of its window."""
    b, (padding, across, down, columns, rows) = call.b, _fields(call, 5)
    kernel, strides = (rows, columns), (down, across)
    widths = same_padding(shape_of(call[0])[1:3], kernel, strides) if padding == _SAME else (0,) * 4
    window = Window(kernel, strides, padding=widths)
    taps = patches.locate_maxima(b, call[0], window, (columns, 1), in_window=True)
    indices = b.with_constant(tf.AddV2, b(tf.Cast(taps, F32)), _INDEX_NUDGE)
    return [b(tf.MaxPool(call[0], kernel, strides, padding=widths)), indices]


def _unpool(call: Call) -> Value:
    b, (_, across, down, columns, rows) = call.b, _fields(call, 5)
    if (down, across) != (rows, columns):
        raise CompileError(
            f"strides of {[down, across]} are not supported; make them the window's size"
        )
    b.reserve(rows, columns)
    values, taps = (b.expand_dims(x, [3]) for x in (call[0], b(tf.Cast(call[1], I32))))
    is_chosen = b.with_constant(tf.Equal, taps, np.arange(rows * columns)[:, None])
    spread = b(tf.SelectV2(is_chosen, values, b.constant(0, F32)))
    return b.depth_to_space(b.reshape(spread, (*shape_of(spread)[:3], -1)), rows, columns)


def _resample(call: Call) -> Value:
    return sampling.sample(call.b, call[0], call.b.unstack(call[1], -1)[::-1], "linear", "zeros")


def _require_second_version(fits: bool) -> None:
    require(fits, "its first version is not supported; use a model with the second")


def _plane_transform(call: Call) -> Value:
    """The part of a 4x4 matrix that takes (x, y, 1) to (x, y)."""
    return call.b.gather(call.b.reshape(call[1], (16,)), [[[0, 1, 3], [4, 5, 7]]], 0)


def _warp(call: Call) -> Value:
    """The matrix takes the centres of the result's pixels into the image."""
    b, options = call.b, call.options
    _require_second_version("output_height" in options)
    b.reserve(*(size := (options["output_height"], options["output_width"])))
    centres = sampling.affine_grid(b, _plane_transform(call), [np.arange(n) + 0.5 for n in size])
    positions = b.unstack(b.with_constant(tf.Sub, centres, 0.5), -1)[::-1]
    warped = sampling.sample(b, call[0], positions, "linear", "edge")
    return sampling.filled_outside(b, warped, positions, shape_of(call[0])[1:3], 0)


def _move_landmarks(call: Call) -> Value:
    b = call.b
    _require_second_version(type_of(call[0]).rank == 3)
    x, y, *depth = b.split(call[0], [1] * shape_of(call[0])[2], 2)
    by_x, by_y, shift = b.unstack(_plane_transform(call), -1)
    turned = b(tf.AddV2(b(tf.Mul(x, by_x)), b(tf.Mul(y, by_y))))
    return b.concat([b(tf.AddV2(turned, shift)), *depth], 2)


def _crop_matrix(call: Call) -> Value:
    """From a crop's pixels to the box around some landmarks, turned as two of them are."""
    b, options = call.b, call.options
    _require_second_version("subset_idxs" in options)
    points = b.slice(b.reshape(call[0], (-1, 3)), {1: slice(2)})
    ends = (
        b.gather(points, options[key], 0) for key in ("right_rotation_idx", "left_rotation_idx")
    )
    axes = _axes(b, b(tf.Sub(*ends)), options["target_rotation_radians"])
    subset = b.gather(points, np.reshape(options["subset_idxs"], (-1, 1)), 0)
    along = b.reduce(tf.Sum, b(tf.Mul(subset, axes)), [2])
    low, high = (b.reshape(b.reduce(kind, along, [0]), (2, 1)) for kind in (tf.Min, tf.Max))
    gains = np.array([[options["scale_x"]], [options["scale_y"]]])
    size = [[options["output_width"]], [options["output_height"]]]
    span = b.with_constant(tf.Mul, b(tf.Sub(high, low)), gains)
    corner = b.with_constant(tf.Mul, b(tf.Sub(b(tf.AddV2(low, high)), span)), 0.5)
    origin = b.reduce(tf.Sum, b(tf.Mul(axes, corner)), [0], keep_dims=True)
    steps = b(tf.Mul(axes, b.with_constant(tf.RealDiv, span, size)))
    top = b.swap_last(b.concat([steps, b.constant(np.zeros((1, 2))), origin], 0))
    return b.reshape(b.concat([top, b.constant(np.eye(4)[2:])], 0), (1, 4, 4))


def _axes(b: tf.Builder, direction: Value, angle: float) -> Value:
    """Unit vectors along and across a direction that is turned back by `angle`, as rows."""
    length = b(tf.Sqrt(b.reduce(tf.Sum, b(tf.Square(direction)), [0])))
    is_none = b.with_constant(tf.Equal, length, 0)
    unit = b(tf.SelectV2(is_none, b.constant([1, 0], F32), b(tf.RealDiv(direction, length))))
    (x, y), cos, sin = b.unstack(unit, 0), math.cos(angle), math.sin(angle)
    by_x = b.with_constant(tf.Mul, x, [[cos, -sin], [sin, cos]])
    return b(tf.AddV2(by_x, b.with_constant(tf.Mul, y, [[sin, cos], [-cos, sin]])))


MEDIAPIPE: dict[str, Converter] = {
    "custom op 'Convolution2DTransposeBias'": _transposed_convolution,
    "custom op 'Landmarks2TransformMatrix'": _crop_matrix,
    "custom op 'MaxPoolingWithArgmax2D'": _pool_with_indices,
    "custom op 'MaxUnpooling2D'": _unpool,
    "custom op 'Resampler'": _resample,
    "custom op 'TransformLandmarks'": _move_landmarks,
    "custom op 'TransformTensorBilinear'": _warp,
}
