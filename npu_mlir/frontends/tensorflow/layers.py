"""Convolutions, pools, normalization and resizing. NCHW nodes get transposes around them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.frontends import patches, sampling, volumes
from npu_mlir.frontends.counts import batch_first
from npu_mlir.frontends.nearest import resize_as_tensorflow
from npu_mlir.frontends.tensorflow.call import Call, Converter, converts
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import F32, Shape, Value, shape_of, type_of
from npu_mlir.numerics.resampling import Coordinates
from npu_mlir.numerics.window import Window, same_padding

BATCH_NORMS = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
TRAINING_MODE = (
    "is_training=True uses each batch's own statistics; export the model with training=False"
)
ImageConverter = Callable[[tf.Builder, Call, Value], Value]


def _channels_first(call: Call) -> bool:
    layout: str = call.attribute("data_format", "NHWC")
    known = layout in ("NHWC", "NCHW", "NDHWC", "NCDHW")
    require(
        known, f"data_format is {layout}, which is not supported; export the model as NHWC or NCHW"
    )
    return layout.startswith("NC")


def _channels_last(operand: int = 0) -> Callable[[ImageConverter], Converter]:
    """Give a converter its image as NHWC, and put its result back in the node's layout."""

    def decorate(converter: ImageConverter) -> Converter:
        @wraps(converter)
        def convert(b: tf.Builder, call: Call) -> Value:
            if not _channels_first(call):
                return converter(b, call, call[operand])
            return b.move_axis(converter(b, call, b.move_axis(call[operand], 1, -1)), -1, 1)

        return convert

    return decorate


def _spatial(call: Call, name: str, numbers: Sequence[int] | None = None, axes: int = 2) -> Shape:
    """The numbers for an image's own axes, from an attribute that has one for every axis."""
    numbers = numbers or call.attribute(name, [1] * (axes + 2))
    require(len(numbers) == axes + 2 and min(numbers) > 0, f"{name} cannot be {numbers}")
    batch, *size = numbers
    channels = size.pop(0 if _channels_first(call) else -1)
    require(batch == channels == 1, f"{name} is {numbers}; use 1 for the batch and the channels")
    return tuple(map(int, size))


def _padding(call: Call, size: Shape, kernel: Shape, strides: Shape, dilations: Shape) -> Shape:
    require(len(size) == len(kernel) == len(strides), f"takes {len(strides) + 2} axes")
    match call.attribute("padding"):
        case "SAME":
            return same_padding(size, kernel, strides, dilations)
        case "EXPLICIT":
            start = 4 if _channels_first(call) else 2
            return tuple(call.attribute("explicit_paddings")[start : start + 2 * len(size)])
        case other:
            require(other == "VALID", f"padding is {other}; use SAME, VALID or EXPLICIT")
            return (0, 0) * len(size)


def _window(call: Call, size: Shape, kernel: Shape) -> Window:
    gaps = "rates" if "rates" in call.attributes else "dilations"
    strides, dilations = (_spatial(call, name, axes=len(kernel)) for name in ("strides", gaps))
    return Window(kernel, strides, dilations, _padding(call, size, kernel, strides, dilations))


@converts("Conv2D", "DepthwiseConv2dNative")
@_channels_last()
def convolution(b: tf.Builder, call: Call, image: Value) -> Value:
    kind, filter = tf.Conv2D, call[1]
    strides, dilations = _spatial(call, "strides"), _spatial(call, "dilations")
    padding = _padding(call, shape_of(image)[1:3], shape_of(filter)[:2], strides, dilations)
    if len(call.operands) == 4:  # the paddings and crops of a space-to-batch dilation
        margins = [0, 0, *(call.array(2) - call.array(3)).ravel().tolist()][-4:]
        top, bottom, left, right = (min(margin, 0) for margin in margins)
        image = b.pad(image, (0, top, left, 0), (0, bottom, right, 0))
        padding = tuple(max(margin, 0) for margin in margins)
    if call.node.kind == "DepthwiseConv2dNative":
        fits = shape_of(filter)[2:3] == shape_of(image)[3:]
        require(fits, f"a filter of {type_of(filter)} does not fit {type_of(image)}")
        kind, filter = tf.DepthwiseConv2dNative, b.reshape(filter, (*shape_of(filter)[:2], 1, -1))
    return b(kind(image, filter, None, strides, dilations, padding))


@converts("Conv3D")
@_channels_last()
def volume_convolution(b: tf.Builder, call: Call, volume: Value) -> Value:
    window = _window(call, shape_of(volume)[1:-1], shape_of(call[1])[:3])
    return volumes.convolve(b, volume, call[1], None, window)


@converts("Conv2DBackpropInput", "Conv3DBackpropInputV2")
@_channels_last(operand=2)
def transposed_convolution(b: tf.Builder, call: Call, image: Value) -> Value:
    axes = 2 if call.node.kind == "Conv2DBackpropInput" else 3
    sizes, kernel = batch_first(call[0]) or call.integers(0), shape_of(call[1])[:axes]
    size = tuple(sizes[-axes:] if len(sizes) == axes or _channels_first(call) else sizes[1:-1])
    window = _window(call, size, kernel)
    crops = list(window.padding)
    for i, length in enumerate(shape_of(image)[1:-1]):
        full = (length - 1) * window.strides[i] + window.extent[i]
        spare = size[i] + crops[2 * i] + crops[2 * i + 1] - full
        require(0 <= spare < window.strides[i], f"cannot make {sizes} from {type_of(call[2])}")
        crops[2 * i + 1] -= spare
    filter = b.swap_last(call[1])
    channels = sizes[1 if _channels_first(call) else -1]
    is_plain = len(sizes) == axes or channels == shape_of(filter)[-1]
    require(
        is_plain,
        f"it makes {channels} channels in groups, which is not supported; "
        "use one layer for each group",
    )
    if axes == 3:
        window = replace(window, padding=tuple(crops))
        return volumes.convolve_transposed(b, image, filter, None, window)
    geometry = window.strides, window.dilations, tuple(crops)
    return b(tf.Conv2DBackpropInput(image, filter, None, *geometry))


@converts("MaxPool", "MaxPoolV2", "AvgPool")
@_channels_last()
def pool(b: tf.Builder, call: Call, image: Value) -> Value:
    has_operands = call.node.kind == "MaxPoolV2"
    kernel = _spatial(call, "ksize", call.integers(1) if has_operands else None)
    strides = _spatial(call, "strides", call.integers(2) if has_operands else None)
    padding = _padding(call, shape_of(image)[1:3], kernel, strides, (1, 1))
    kind = tf.AvgPool if call.node.kind == "AvgPool" else tf.MaxPool
    return b(kind(image, kernel, strides, padding=padding))


@converts("MaxPool3D", "AvgPool3D")
@_channels_last()
def volume_pool(b: tf.Builder, call: Call, volume: Value) -> Value:
    window = _window(call, shape_of(volume)[1:-1], _spatial(call, "ksize", axes=3))
    kind = tf.AvgPool if call.node.kind == "AvgPool3D" else tf.MaxPool
    return volumes.pool(b, kind, volume, window)


@converts("MaxPoolWithArgmax")
def pool_with_indices(b: tf.Builder, call: Call) -> list[Value]:
    """The indices count through an image, or through the whole batch."""
    batch, height, width, channels = shape_of(image := call[0])
    window = _window(call, (height, width), _spatial(call, "ksize"))
    pooled = b(tf.MaxPool(image, window.kernel, window.strides, window.dilations, window.padding))
    found = patches.locate_maxima(b, image, window, (width * channels, channels))
    step = height * width * channels if call.attribute("include_batch_in_index", False) else 0
    starts = step * np.arange(batch).reshape(-1, 1, 1, 1) + np.arange(channels)
    indices = b.with_constant(tf.AddV2, found, starts)
    return [pooled, b(tf.Cast(indices, call.dtype("Targmax", "int64")))]


@converts("ExtractImagePatches", "ExtractVolumePatches")
def extract_patches(b: tf.Builder, call: Call) -> Value:
    kernel = _spatial(call, "ksizes", axes=2 if call.node.kind == "ExtractImagePatches" else 3)
    return patches.extract(b, call[0], _window(call, shape_of(call[0])[1:-1], kernel))


@converts("BiasAdd")
@_channels_last()
def bias_add(b: tf.Builder, call: Call, image: Value) -> Value:
    return b(tf.AddV2(image, call[1]))


@converts(*BATCH_NORMS)
@_channels_last()
def batch_norm(b: tf.Builder, call: Call, image: Value) -> Value:
    scale, offset, mean, variance = call.tensors[1:]
    epsilon = call.attribute("epsilon", 1e-4)
    if not call.attribute("is_training", True):
        return b(tf.FusedBatchNormV3(image, scale, offset, mean, variance, epsilon))
    # Keras 2 spells layer norm as an unscaled training step whose channels are the rows.
    batch, _, width, _ = shape_of(image)
    is_unscaled = np.all(constant_value(scale) == 1) and np.all(constant_value(offset) == 0)
    require(batch == width == 1 and is_unscaled, TRAINING_MODE)
    return b.move_axis(b(tf.LayerNorm(call[0], (2,), epsilon)), 1, -1)


@converts("BatchNormWithGlobalNormalization")
def global_batch_norm(b: tf.Builder, call: Call) -> Value:
    image, mean, variance, offset, scale = call.tensors
    if not call.attribute("scale_after_normalization"):
        scale = b.constant(np.ones(shape_of(scale)))
    epsilon = call.attribute("variance_epsilon")
    return b(tf.FusedBatchNormV3(image, scale, offset, mean, variance, epsilon))


@converts("LRN")
def local_response_norm(b: tf.Builder, call: Call) -> Value:
    """The sum over neighbouring channels is a product with a band matrix."""
    channels = np.arange(shape_of(call[0])[-1])
    band = abs(channels[:, None] - channels) <= call.attribute("depth_radius", 5)
    weights = b.constant(band * float(call.attribute("alpha", 1.0)))
    bias = b.constant(np.full(len(channels), call.attribute("bias", 1.0)))
    energy = b.matmul(b(tf.Square(call[0])), weights, bias)
    return b(tf.Mul(call[0], b.with_constant(tf.Pow, energy, -call.attribute("beta", 0.5))))


@converts("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic")
def resize(b: tf.Builder, call: Call) -> Value:
    size = tuple(call.integers(1))
    aligned, centred = (call.attribute(n, False) for n in ("align_corners", "half_pixel_centers"))
    if call.node.kind == "ResizeNearestNeighbor":
        return resize_as_tensorflow(b, call[0], size, aligned, centred)
    image = b(tf.Cast(call[0], F32))
    place: Coordinates = "align_corners" if aligned else "half_pixel" if centred else "asymmetric"
    if call.node.kind == "ResizeBilinear":
        return b(tf.Resize(image, size, "linear", place))
    curve: dict[str, Any] = {"cubic_coefficient": -0.5 if centred else -0.75, "subpixels": 1024}
    return b(tf.Resize(image, size, "cubic", place, exclude_outside=centred, **curve))


@converts("CropAndResize")
def crop_and_resize(b: tf.Builder, call: Call) -> Value:
    """Positions are computed in TensorFlow's order, since the last bit decides what is outside."""
    images, size = b(tf.Cast(call[0], F32)), shape_of(call[0])[1:-1]
    corners, positions = b.unstack(b.reshape(call[1], (-1, 1, 1, 4)), -1), []
    for axis, (length, count) in enumerate(zip(size, call.integers(3), strict=True)):
        require(count > 0, f"its crop_size cannot be {count}")
        b.reserve(count)
        first, last = corners[axis::2]
        if count == 1:
            positions.append(b.with_constant(tf.Mul, b(tf.AddV2(first, last)), (length - 1) / 2))
            continue
        start, span = (
            b.with_constant(tf.Mul, x, length - 1) for x in (first, b(tf.Sub(last, first)))
        )
        step = b.with_constant(tf.RealDiv, span, count - 1)
        counted = np.arange(count).reshape(-1, *[1] * (1 - axis))
        positions.append(b(tf.AddV2(start, b.with_constant(tf.Mul, step, counted))))
    chosen = b.reshape(call[2], (-1, 1, 1))
    if call.choice("method", "bilinear", "nearest") == "nearest":
        ties_up = [b(tf.Floor(b.with_constant(tf.AddV2, at, 0.5))) for at in positions]
        crops = sampling.sample(b, images, ties_up, "nearest", "edge", chosen)
    else:
        crops = sampling.sample(b, images, positions, "linear", "edge", chosen)
    fill = call.attribute("extrapolation_value", 0.0)
    return sampling.filled_outside(b, crops, positions, size, fill)


@converts("DepthToSpace", "SpaceToDepth")
@_channels_last()
def shuffle(b: tf.Builder, call: Call, image: Value) -> Value:
    block = call.attribute("block_size")
    move = b.depth_to_space if call.node.kind == "DepthToSpace" else b.space_to_depth
    return move(image, block, block)
