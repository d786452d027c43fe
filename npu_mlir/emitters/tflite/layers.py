"""Products, pools, reductions and resizes as TFLite operators."""

import math
from itertools import product

import numpy as np
import tflite

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.dialects.npu.products import accumulator_scales
from npu_mlir.emitters.export.resizes import resize_matrices
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tflite.writer import TfliteWriter, convert
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, I8, I32, shape_of
from npu_mlir.numerics.fixed_point import Factor
from npu_mlir.numerics.integer_functions import RESIZE_BITS
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.resampling import as_matrix
from npu_mlir.numerics.window import same_padding
from npu_mlir.passes.export.refusals import FROM_FLOATS, WAY_OUT, too_fine

_REDUCTIONS = {"sum": "SUM", "mean": "MEAN", "max": "REDUCE_MAX", "min": "REDUCE_MIN"}


def require_derived(op: npu.Compute) -> None:
    """TFLite stores no multipliers: its kernels derive them from the scales."""
    fields = op.integer_fields(op.operands, op.element)
    if fields is None or not all(np.array_equal(getattr(op, k), v) for k, v in fields.items()):
        raise error_at(
            op, f"its multipliers do not follow from its scales, as TFLite's do; {WAY_OUT}"
        )


@convert.register
def _(op: npu.Conv, w: TfliteWriter) -> Tensor:
    require_derived(op)
    if op.weight_zero_point or constant_value(op.weights) is None:
        raise error_at(op, f"int8 TFLite takes constant weights with a zero point of 0; {WAY_OUT}")
    *kernel, depth, channels = op.filter_shape
    if _is_dense(op):
        rows = op.type.size // channels
        inputs = [w.read(op.input, (rows, depth)), *_parameters(op, w, (channels, depth), 0)]
        return w.activated(op, "FULLY_CONNECTED", inputs, op.type.reshaped((rows, channels)))
    image, padding = w.read(op.input), _padding_mode(op)
    if padding is None:
        image, padding = _padded(w, image, op.padding), tflite.Padding.VALID
    options = {"padding": padding, "stride_h": op.strides[0], "stride_w": op.strides[1]}
    options |= {"dilation_h_factor": op.dilations[0], "dilation_w_factor": op.dilations[1]}
    if depth == 1 < op.groups:
        inputs = [image, *_parameters(op, w, (1, *kernel, channels), 3)]
        options["depth_multiplier"] = channels // op.groups
        return w.activated(op, "DEPTHWISE_CONV_2D", inputs, op.type, **options)
    inputs = [image, *_parameters(op, w, op.weight_type.shape, 0)]
    return w.activated(op, "CONV_2D", inputs, op.type, **options)


def _is_dense(op: npu.Conv) -> bool:
    """With one scale, FULLY_CONNECTED multiplies scales in float32, and may round otherwise.

    In TFLite Micro it takes no 4-bit weights with a scale for each channel, but CONV_2D does.
    """
    if isinstance(op, npu.Int4Conv):
        return False
    is_pointwise = op.filter_shape[:2] == op.strides == (1, 1) and not any(op.padding)
    if not is_pointwise or op.groups > 1 or shape_of(op.input)[2] > 1:
        return False
    if op.filter_shape[3] > 1:
        return True
    (scale,), output = accumulator_scales(op.input, op.weights, 1), quant_of(op.result).scale
    return Factor.of(scale / output) == Factor.of(float(F32.type(scale)) / output)


def _parameters(op: npu.Conv, w: TfliteWriter, shape: tuple[int, ...], axis: int) -> list[Tensor]:
    """Weights with their channels along `axis`, and the bias, each with a scale a channel."""
    channels, weights, bias = op.filter_shape[3], w.held(op.weights).data, w.held(op.bias).data
    assert weights is not None and bias is not None
    scales = np.broadcast_to(quant_of(op.weights).scales, channels)
    sums = accumulator_scales(op.input, op.weights, channels)
    arranged = (op.as_filter(weights) if axis else op.unpacked(weights)).reshape(shape)
    bits = 4 if isinstance(op, npu.Int4Conv) else 8
    return [
        w.constant(arranged, Quant.of(I8, scales, 0, axis).narrowed(bits)),
        w.constant(bias, Quant.of(I32, np.maximum(sums, np.finfo(F32).tiny), 0, 0)),
    ]


def _padding_mode(op: npu.Conv | npu.Pool) -> int | None:
    same = same_padding(shape_of(op.input)[1:3], op.window.kernel, op.strides, op.dilations)
    modes = {same: tflite.Padding.SAME, (0, 0, 0, 0): tflite.Padding.VALID}
    return modes.get(op.padding)


def _padded(w: TfliteWriter, image: Tensor, padding: tuple[int, ...]) -> Tensor:
    widths = np.reshape((0, 0, *padding, 0, 0), (4, 2))
    shape = tuple((image.type.shape + widths.sum(1)).tolist())
    return w.add("PAD", [image, w.ints(widths)], image.type.reshaped(shape))


@convert.register
def _(op: npu.Pool, w: TfliteWriter) -> Tensor:
    if op.factor:
        raise error_at(op, f"a TFLite pool cannot change the scale; {FROM_FLOATS}")
    kind = "MAX_POOL_2D" if op.function == "max" else "AVERAGE_POOL_2D"
    options = {"padding": _padding_mode(op), "stride_h": op.strides[0], "stride_w": op.strides[1]}
    options |= {"filter_height": op.ksize[0], "filter_width": op.ksize[1]}
    return w.activated(op, kind, [w.read(op.input)], op.type, **options)


@convert.register
def _(op: npu.Matmul, w: TfliteWriter) -> Tensor:
    require_derived(op)
    return w.clamped(op, w.add("BATCH_MATMUL", [w.read(op.lhs), w.read(op.rhs)], op.type))


@convert.register
def _(op: npu.Reduce, w: TfliteWriter) -> Tensor:
    if op.function in ("argmax", "argmin"):
        kind, type = f"ARG_{op.function[3:].upper()}", op.type.reshaped(op.extents[::2])
        inputs = [w.read(op.input, op.extents), w.ints(1)]
        return w.add(kind, inputs, type, output_type=tflite.TensorType.INT32)
    require_derived(op)
    inputs = [w.read(op.input), w.ints(op.axes)]
    return w.clamped(op, w.add(_REDUCTIONS[op.function], inputs, op.type, keep_dims=True))


@convert.register
def _(op: npu.Softmax, w: TfliteWriter) -> Tensor:
    require_derived(op)
    (before, length, after), step = op.extents, op.beta * quant_of(op.input).scale
    if step <= 2**-26:  # the kernel can only scale up, to Q26
        raise too_fine(op, "TFLite")
    if 1 + (length - 1) * math.exp(-255 * step) >= 512:
        raise error_at(op, f"TFLite Micro stops at shares that are all below 1/512; {WAY_OUT}")
    if after == 1:
        shape = op.type.shape if op.axes == (op.type.rank - 1,) else (before, length)
        result = w.add("SOFTMAX", [w.read(op.input, shape)], op.type.reshaped(shape), beta=op.beta)
        return w.clamped(op, result)
    source, swap, shape = w.read(op.input, op.extents), w.ints((0, 2, 1)), (before, after, length)
    rows = w.add("TRANSPOSE", [source, swap], source.type.reshaped(shape))
    result = w.add("SOFTMAX", [rows], op.type.reshaped(shape), beta=op.beta)
    return w.clamped(op, w.add("TRANSPOSE", [result, swap], op.type.reshaped(op.extents)))


@convert.register
def _(op: npu.Resize, w: TfliteWriter) -> Tensor:
    image, ours = w.read(op.input), resize_matrices(op)
    rules = {"RESIZE_NEAREST_NEIGHBOR": _nearest_weights, "RESIZE_BILINEAR": _bilinear_weights}
    for kind, (centres, corners) in product(rules, [(False, False), (True, False), (False, True)]):
        if all(np.array_equal(m, rules[kind](len(m), len(m.T), centres, corners)) for m in ours):
            inputs = [image, w.ints(op.type.shape[1:3])]
            result = w.add(kind, inputs, op.type, half_pixel_centers=centres, align_corners=corners)
            return w.clamped(op, result)
    if any(np.count_nonzero(matrix) > len(matrix) for matrix in ours):
        raise error_at(
            op,
            "TFLite has no resize with these weights; make it bilinear or nearest, to a given "
            "size, in a float model, or emit tosa or onnx",
        )
    for axis, matrix in enumerate(ours, 1):
        type = op.type.reshaped(op.type.shape[: axis + 1] + image.type.shape[axis + 1 :])
        image = w.add("GATHER", [image, w.ints(matrix.argmax(1))], type, axis=axis)
    return w.clamped(op, image)


def _nearest_weights(new: int, old: int, centres: bool, corners: bool) -> Array:
    step = (old - 1) / (new - 1) if corners and new > 1 else old / new
    positions = (np.arange(new, dtype=F32) + centres / 2) * F32.type(step)
    picks = np.minimum(np.floor(positions.astype(float) + corners / 2), old - 1).astype(int)
    return np.asarray((picks[:, None] == np.arange(old)) << RESIZE_BITS)


def _bilinear_weights(new: int, old: int, centres: bool, corners: bool) -> Array:
    """The int8 kernel steps through the input in 1024ths of a pixel."""
    one, ends = 1 << RESIZE_BITS, int(corners and new > 1)
    step = (one * (old - ends) + (new - ends) // 2) // (new - ends)
    first, part = np.divmod(np.arange(new) * step + centres * (step // 2 - one // 2), one)
    indices = np.clip(np.stack([first, first + 1], 1), 0, old - 1)
    return as_matrix(indices, np.stack([one - part, part], 1), old)
