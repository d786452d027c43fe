"""Resize and Upsample, along any axes."""

import math
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import NamedTuple, get_args

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.counts import batch_first
from npu_mlir.frontends.nearest import resize_nearest
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.frontends.onnx.operators.convolution import channels_last
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.resampling import Coordinates, Sampler

TABLE = Table()
_CROP = "tf_crop_and_resize"


class Target(NamedTuple):
    """What becomes of one axis."""

    size: int
    scale: float


@TABLE.add("Resize", "Upsample", limits="constant scales or sizes", keeps_scale=True)
def resize(call: Call) -> Value:
    value = call[0]
    if call.opset < 11 or call.kind == "Upsample":
        return _early_resize(call)
    coordinates = call.choice("coordinate_transformation_mode", *get_args(Coordinates), _CROP)
    sampler = Sampler(
        call.choice("mode", "nearest", "linear", "cubic"),
        "half_pixel" if coordinates == _CROP else coordinates,
        call.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        call.get("cubic_coeff_a", -0.75),
        bool(call.get("exclude_outside", 0)),
        bool(call.get("antialias", 0)),
    )
    axes = [positive(axis, value) for axis in call.get("axes", range(type_of(value).rank))]
    targets = _targets(call, axes)
    if coordinates == _CROP:
        return _crop_and_resize(call, sampler, targets)
    if coordinates == "align_corners":
        targets = {axis: _aligned(call, axis, target) for axis, target in targets.items()}
    return _resize_axes(call.b, value, sampler, targets)


def _early_resize(call: Call) -> Value:
    """Before opset 11, the nearest pixel is the one before when growing, else the one after."""
    is_nearest = call.choice("mode", "nearest", "linear", "bilinear") == "nearest"
    sampler = Sampler("nearest" if is_nearest else "linear", "asymmetric")
    pairs = zip(shape_of(call[0]), call.need_numbers("scales", 1), strict=True)
    targets = {axis: _scaled(*pair) for axis, pair in enumerate(pairs)}
    growing = {axis: target for axis, target in targets.items() if target.scale >= 1}
    shrinking = {axis: target for axis, target in targets.items() if target.scale < 1}
    value = _resize_axes(call.b, call[0], replace(sampler, rounding="ceil"), shrinking)
    return _resize_axes(call.b, value, sampler, growing)


def _scaled(length: int, scale: float) -> Target:
    return Target(int(np.float32(length) * np.float32(scale)), scale)


def _targets(call: Call, axes: list[int]) -> dict[int, Target]:
    lengths = {axis: shape_of(call[0])[axis] for axis in axes}
    if not (sizes := batch_first(call.counted(3)) or call.numbers("sizes", 3)):
        scales = zip(axes, call.need_numbers("scales", 2), strict=True)
        return {axis: _scaled(lengths[axis], scale) for axis, scale in scales}
    targets = {axis: Target(n, n / lengths[axis]) for axis, n in zip(axes, sizes, strict=True)}
    policy = call.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
    if policy == "stretch":
        return targets
    scale = (min if policy == "not_larger" else max)(target.scale for target in targets.values())
    return {axis: Target(int(length * scale + 0.5), scale) for axis, length in lengths.items()}


def _aligned(call: Call, axis: int, target: Target) -> Target:
    """Corners meet at the whole size in ONNX Runtime, but at the fractional one in ONNX 19."""
    length = shape_of(call[0])[axis]
    if call.opset >= 19 and not math.isclose(length * target.scale, target.size, rel_tol=1e-6):
        raise CompileError(
            f"align_corners with the scale {target.scale:g} on {length} pixels gives a fractional"
            " size, on which runtimes disagree; give sizes instead of scales"
        )
    return Target(target.size, target.size / length)


def _resize_axes(
    b: tf.Builder, value: Value, sampler: Sampler, targets: Mapping[int, Target]
) -> Value:
    kept = Target(1, 1.0)
    changed = {axis for axis, target in targets.items() if target.scale != 1}
    of = [targets.get(axis, Target(n, 1.0)) for axis, n in enumerate(shape_of(value))]
    if not changed:
        return value
    if len(of) in (3, 4) and min(changed) >= 2:
        rows, columns = [kept, *of[2:]][-2:]
        return channels_last(b, value, lambda x: _resize_image(b, x, sampler, rows, columns))
    if len(of) == 4 and changed <= {1, 2}:
        return _resize_image(b, value, sampler, of[1], of[2])
    for axis in sorted(changed):
        shape = shape_of(value)
        row = b.reshape(value, (math.prod(shape[:axis]), 1, shape[axis], -1))
        resized = _resize_image(b, row, sampler, kept, of[axis])
        value = b.reshape(resized, (*shape[:axis], of[axis].size, *shape[axis + 1 :]))
    return value


def _resize_image(
    b: tf.Builder, image: Value, sampler: Sampler, rows: Target, columns: Target
) -> Value:
    size, scales = (rows.size, columns.size), (rows.scale, columns.scale)
    if sampler.method == "nearest":
        require(min(size) > 0, "size must be two positive numbers")
        b.reserve(sum(size))
        axes = zip(shape_of(image)[1:3], size, scales, strict=True)
        return resize_nearest(b, image, sampler, [sampler.nearest_in_float32(*a) for a in axes])
    implied = np.allclose(np.multiply(shape_of(image)[1:3], scales), size, rtol=1e-7, atol=0)
    fields = asdict(replace(sampler, rounding="floor"))
    return b(tf.Resize(image, size, scales=() if implied else scales, **fields))


def _crop_and_resize(call: Call, sampler: Sampler, targets: Mapping[int, Target]) -> Value:
    """Each axis is a dense layer, whose bias is the value that lies outside the image."""
    b, value = call.b, call[0]
    require(not call.grid, f"{_CROP} takes floats; dequantize its input")
    corners = call.known(1, "roi").astype(np.float64).reshape(2, len(targets))
    for (axis, target), start, end in zip(targets.items(), *corners, strict=True):
        length = shape_of(value)[axis]
        if (start, end, target.size) == (0, 1, length):
            continue
        spread = np.linspace(start, end, target.size) if target.size > 1 else [(start + end) / 2]
        centres = np.multiply(spread, length - 1)
        inside = (centres >= 0) & (centres <= length - 1)
        indices, weights = sampler.taps_at(np.clip(centres, 0, length - 1), length, target.scale)
        matrix = np.zeros((length, target.size))
        np.add.at(matrix, (indices, np.arange(target.size)[:, None]), weights)
        bias = b.constant(np.where(inside, 0.0, call.get("extrapolation_value", 0.0)))
        product = b.matmul(b.move_axis(value, axis, -1), b.constant(matrix * inside), bias)
        value = b.move_axis(product, -1, axis)
    return value
