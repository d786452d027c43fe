"""Operators with weights or windows: convolutions, products, pools, resizing and norms."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends import volumes
from npu_mlir.frontends.counts import batch_first
from npu_mlir.frontends.nearest import resize_as_tensorflow
from npu_mlir.frontends.tflite.call import Call, Converter
from npu_mlir.ir.op import require
from npu_mlir.ir.types import Shape, Value, shape_of
from npu_mlir.numerics.resampling import Coordinates
from npu_mlir.numerics.window import Window, same_padding


def _geometry(call: Call, size: Sequence[int], kernel: Sequence[int]) -> tuple[Shape, Shape, Shape]:
    """Strides, dilations and padding, for an image or a volume."""
    options = call.options
    strides: Shape = options["stride_h"], options["stride_w"]
    dilations: Shape = options["dilation_h_factor"] or 1, options["dilation_w_factor"] or 1
    if len(kernel) == 3:
        strides = options["stride_d"], *strides
        dilations = options["dilation_d_factor"] or 1, *dilations
    if call.choice("padding", "Padding", "SAME", "VALID") == "VALID":
        return strides, dilations, (0, 0) * len(kernel)
    return strides, dilations, same_padding(size, kernel, strides, dilations)


def _convolution(kind: type[tf.Conv2D], perm: Shape) -> Converter:
    def convert(call: Call) -> Value:
        image, filter = call[0], call.b.transpose(call[1], perm)
        geometry = _geometry(call, shape_of(image)[1:3], shape_of(filter)[:2])
        return call.activate(call.b(kind(image, filter, call.bias(2, image, filter), *geometry)))

    return convert


def _transposed_convolution(call: Call) -> Value:
    image, filter = call[2], call.b.transpose(call[1], (1, 2, 3, 0))
    window, bias = _transposed_window(call, shape_of(filter)[:2]), call.bias(3, image, filter)
    geometry = window.strides, window.dilations, window.padding
    return call.activate(call.b(tf.Conv2DBackpropInput(image, filter, bias, *geometry)))


def _transposed_window(call: Call, kernel: Shape) -> Window:
    """Its padding is what the full result loses, to have the shape in operand 0."""
    size = (batch_first(call[0]) or call.ints(0))[1:-1]
    forward = Window(kernel, *_geometry(call, size, kernel))
    padding: list[int] = []
    for axis, length in enumerate(shape_of(call[2])[1:-1]):
        excess = (length - 1) * forward.strides[axis] + forward.extent[axis] - size[axis]
        padding += [forward.padding[2 * axis], excess - forward.padding[2 * axis]]
    return replace(forward, padding=tuple(padding))


def _volume_convolution(call: Call) -> Value:
    volume, filter, kernel = call[0], call[1], shape_of(call[1])[:3]
    window = Window(kernel, *_geometry(call, shape_of(volume)[1:-1], kernel))
    bias = call.bias(2, volume, filter)
    return call.activate(volumes.convolve(call.b, volume, filter, bias, window))


def _transposed_volume_convolution(call: Call) -> Value:
    volume, filter = call[2], call.b.swap_last(call[1])
    window, bias = _transposed_window(call, shape_of(filter)[:3]), call.bias(3, volume, filter)
    return call.activate(volumes.convolve_transposed(call.b, volume, filter, bias, window))


def dense(call: Call, input: Value, weights: int, bias: int | None = None) -> Value:
    """The product with the operand `weights`, which is stored as (outputs, inputs)."""
    filter = call.b.swap_last(call[weights])
    return call.b.matmul(input, filter, None if bias is None else call.bias(bias, input, filter))


def _fully_connected(call: Call) -> Value:
    if call.options["weights_format"]:
        raise CompileError(
            "has shuffled weights, which is not supported; convert the model without that option"
        )
    b, input, filter = call.b, call[0], call.b.swap_last(call[1])
    rows = input if call.options["keep_num_dims"] else b.reshape(input, (-1, shape_of(filter)[0]))
    return call.activate(b.matmul(rows, filter, call.bias(2, input, filter)))


def _batch_matmul(call: Call) -> Value:
    lhs, rhs = (
        call.b.swap_last(value) if call.options[flag] else value
        for value, flag in ((call[0], "adj_x"), (call[1], "adj_y"))
    )
    return call.b.matmul(lhs, rhs)


def _pool(call: Call, kind: type[tf.Pool], image: Value) -> Value:
    kernel = call.options["filter_height"], call.options["filter_width"]
    return call.b(kind(image, kernel, *_geometry(call, shape_of(image)[1:3], kernel)))


def _volume_pool(call: Call, kind: type[tf.Pool]) -> Value:
    """A custom operator, whose options are the attributes of TensorFlow's op."""
    layout, mode = call.options["data_format"], call.options["padding"]
    kernel, strides = (tuple(call.options[name] or ()) for name in ("ksize", "strides"))
    fits = kernel[::4] == strides[::4] == (1, 1) and layout == "NDHWC" and mode in ("SAME", "VALID")
    require(fits, f"{mode} pooling of {layout} by {list(kernel)} is not supported; use NDHWC")
    window = Window(kernel[1:4], strides[1:4], (1, 1, 1), (0,) * 6)
    if mode == "SAME":
        padding = same_padding(shape_of(call[0])[1:4], window.kernel, window.strides, (1, 1, 1))
        window = replace(window, padding=padding)
    return volumes.pool(call.b, kind, call[0], window)


def _l2_pool(call: Call) -> Value:
    return call.activate(call.b(tf.Sqrt(_pool(call, tf.AvgPool, call.b(tf.Square(call[0]))))))


def _spans(call: Call) -> list[tuple[int, int]]:
    """For the rows and the columns of a resize: the lengths, old and new, whose ratio it takes."""
    pairs = zip(shape_of(call[0])[1:3], call.ints(1), strict=True)
    is_aligned = call.options["align_corners"]
    return [(old - 1, new - 1) if is_aligned and new > 1 else (old, new) for old, new in pairs]


def _resize_bilinear(call: Call) -> Value:
    image, size, element = call[0], tuple(call.ints(1)), call.result.quant
    coordinates: Coordinates = "half_pixel" if call.options["half_pixel_centers"] else "asymmetric"
    if element and element.dtype.kind == "i":
        # Signed kernels step in 1024ths of a pixel, and the nudge rounds half a step down.
        steps = [(1024 * old + new // 2) // new for old, new in _spans(call)]
        nudge = 0.25 / max(size)
        scales = tuple(1024 / (max(step, 1) - nudge) for step in steps)
        return call.b(tf.Resize(image, size, "linear", coordinates, scales=scales))
    if call.options["align_corners"]:
        coordinates = "align_corners"
    return call.b(tf.Resize(image, size, "linear", coordinates))


def _resize_nearest(call: Call) -> Value:
    aligned, centred = call.options["align_corners"], call.options["half_pixel_centers"]
    return resize_as_tensorflow(call.b, call[0], call.ints(1), aligned, centred)


def _l2_normalization(call: Call) -> Value:
    b = call.b
    energy = b.reduce(tf.Sum, b(tf.Square(call[0])), [-1], keep_dims=True)
    return call.activate(b(tf.Mul(call[0], b(tf.Rsqrt(b.clamp(energy, 1e-12))))))


def _local_response_normalization(call: Call) -> Value:
    b, options, channels = call.b, call.options, np.arange(shape_of(call[0])[-1])
    band = options["alpha"] * (np.abs(channels - channels[:, None]) <= options["radius"])
    offset = b.constant(np.full(len(channels), float(options["bias"])))
    energy = b.matmul(b(tf.Square(call[0])), b.constant(band), offset)
    return b(tf.Mul(call[0], b.with_constant(tf.Pow, energy, -options["beta"])))


def _softmax(call: Call) -> Value:
    last = len(shape_of(call[0])) - 1
    return call.b(tf.Softmax(call[0], (last,), float(call.options["beta"])))


LAYERS: dict[str, Converter] = {
    "AVERAGE_POOL_2D": lambda call: call.activate(_pool(call, tf.AvgPool, call[0])),
    "BATCH_MATMUL": _batch_matmul,
    "CONV_2D": _convolution(tf.Conv2D, (1, 2, 3, 0)),
    "CONV_3D": _volume_convolution,
    "CONV_3D_TRANSPOSE": _transposed_volume_convolution,
    "DEPTHWISE_CONV_2D": _convolution(tf.DepthwiseConv2dNative, (1, 2, 0, 3)),
    "FULLY_CONNECTED": _fully_connected,
    "L2_NORMALIZATION": _l2_normalization,
    "L2_POOL_2D": _l2_pool,
    "LOCAL_RESPONSE_NORMALIZATION": _local_response_normalization,
    "LOG_SOFTMAX": lambda call: call.b(tf.LogSoftmax(call[0], (len(shape_of(call[0])) - 1,))),
    "MAX_POOL_2D": lambda call: call.activate(_pool(call, tf.MaxPool, call[0])),
    "RESIZE_BILINEAR": _resize_bilinear,
    "RESIZE_NEAREST_NEIGHBOR": _resize_nearest,
    "SOFTMAX": _softmax,
    "TRANSPOSE_CONV": _transposed_convolution,
    "custom op 'AvgPool3D'": lambda call: _volume_pool(call, tf.AvgPool),
    "custom op 'MaxPool3D'": lambda call: _volume_pool(call, tf.MaxPool),
}
