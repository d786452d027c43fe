"""Products, pools, reductions and resizes as ONNX operators."""

from typing import Any

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.dialects.npu.products import accumulator_scales
from npu_mlir.emitters.export.onnx_format import TO_NCHW
from npu_mlir.emitters.export.resizes import resize_matrices, resize_sampler
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.onnx.writer import OnnxWriter, convert
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, I8, I32, I64, Shape, Type, shape_of
from npu_mlir.numerics import int4
from npu_mlir.numerics.quantization import Array, Quant


@convert.register
def _(op: npu.Conv, w: OnnxWriter) -> Tensor:
    *kernel, depth, channels = op.filter_shape
    is_pointwise = tuple(kernel) == op.strides == (1, 1) and not any(op.padding)
    if is_pointwise and op.groups == 1 == shape_of(op.input)[2]:
        rows = op.type.size // channels
        inputs = [w.read(op.input, (rows, depth)), _weights(op, w, (channels, depth))]
        return _product(op, w, "Gemm", inputs, (rows, channels), transB=1)
    inputs = [w.image(op.input), _weights(op, w, (channels, depth, *kernel))]
    options = _window(op) | {"dilations": op.dilations, "group": op.groups}
    return _product(op, w, "Conv", inputs, w.writes_image(op), **options)


def _product(
    op: npu.Conv, w: OnnxWriter, kind: str, inputs: list[Tensor], shape: Shape, **options: Any
) -> Tensor:
    """ONNX Runtime rounds a layer's bias to int32 steps, so one that needs more is added apart."""
    reals, bias, steps = list(map(w.real, inputs)), w.real(_bias(op, w)), constant_value(op.bias)
    if steps is None or steps.dtype != I64 or np.abs(steps).max() < 2**30:
        return w.finish(op, w.compute(kind, [*reals, bias], shape, **options))
    spread = w.reshape(bias, (shape[1], *[1] * (len(shape) - 2)))
    return w.finish(op, w.compute("Add", [w.compute(kind, reals, shape, **options), spread], shape))


def _weights(op: npu.Conv, w: OnnxWriter, shape: Shape) -> Tensor:
    """With the output channels first, and then the input channels."""
    weights = w.read(op.weights)
    if isinstance(op, npu.Int4Conv) and weights.data is not None:
        return _int4_weights(op, w, int4.unpack(weights.data, op.depth), shape)
    if weights.data is None:
        order = TO_NCHW if weights.type.rank == 4 else (2, 0, 1)
        return w.reshape(w.transpose(weights, order), shape)
    quant = weights.type.quant
    arranged = op.as_filter(weights.data).transpose(3, 2, 0, 1).reshape(shape)
    return w.constant(arranged, quant.along(0) if quant else weights.type.element)


def _int4_weights(op: npu.Int4Conv, w: OnnxWriter, codes: Array, shape: Shape) -> Tensor:
    """Blocks are quantized again, which is exact, and shows a reader that the layer is int8."""
    element, codes = quant_of(op.weights), codes.transpose(TO_NCHW).reshape(shape)
    if op.factors is None:
        return w.constant(codes, element.narrowed(4))
    scales = op.factors * np.array(element.scales, F32).reshape(-1, 1, 1, 1)
    inputs = [
        w.constant(codes, Quant.of(I8, 1).narrowed(4)),
        w.constant(scales.transpose(TO_NCHW).reshape(shape[0], -1, *shape[2:]), F32),
    ]
    real = w.compute("DequantizeLinear", inputs, shape, axis=1, block_size=int4.BLOCK)
    return w.cast(real, element)


def _bias(op: npu.Conv, w: OnnxWriter) -> Tensor:
    bias = w.read(op.bias)
    if not op.on_integers or bias.data is None:
        return bias
    scales = accumulator_scales(op.input, op.weights, len(bias.data))
    if bias.type.dtype == I64:  # DequantizeLinear stops at 32 bits
        return w.constant(bias.data * scales, F32)
    is_per_channel = quant_of(op.weights).axis is not None
    return w.constant(bias.data, Quant.of(I32, scales if is_per_channel else scales[0], 0, 0))


def _window(op: npu.Conv | npu.Pool) -> dict[str, object]:
    top, bottom, left, right = op.padding
    pads = (top, left, bottom, right)
    return {"kernel_shape": op.window.kernel, "strides": op.strides, "pads": pads}


@convert.register
def _(op: npu.Pool, w: OnnxWriter) -> Tensor:
    kind, image = "MaxPool" if op.function == "max" else "AveragePool", w.real(w.image(op.input))
    return w.finish(op, w.compute(kind, [image], w.writes_image(op), **_window(op)))


@convert.register
def _(op: npu.Matmul, w: OnnxWriter) -> Tensor:
    operands = [w.real(w.read(value)) for value in op.operands]
    return w.finish(op, w.compute("MatMul", operands, op.type.shape))


@convert.register
def _(op: npu.Reduce, w: OnnxWriter) -> Tensor:
    if op.function in ("argmax", "argmin"):
        source, type = w.real(w.read(op.input, op.extents)), Type(op.extents[::2], I64)
        kind = f"Arg{op.function[3:].title()}"
        return w.finish(op, w.add(kind, [source], type, axis=1, keepdims=0))
    (source,), type, order = w.follow(op)
    inputs = [w.real(source), w.ints([order.index(axis) for axis in op.axes])]
    return w.finish(op, w.compute(f"Reduce{op.function.title()}", inputs, type.shape))


@convert.register
def _(op: npu.Softmax, w: OnnxWriter) -> Tensor:
    shape, axis = (op.type.shape, op.axes[0]) if len(op.axes) == 1 else (op.extents, 1)
    scores = w.real(w.read(op.input, shape))
    if op.beta != 1:
        scores = w.compute("Mul", [scores, w.constant(op.beta, F32)], shape)
    return w.finish(
        op, w.compute("LogSoftmax" if op.log else "Softmax", [scores], shape, axis=axis)
    )


@convert.register
def _(op: npu.Normalize, w: OnnxWriter) -> Tensor:
    shape, length = op.extents, op.extents[1]
    if shape[2] == 1:
        inputs = [w.real(w.read(op.input, shape[:2])), w.constant(np.ones(length), F32)]
        return w.finish(op, w.compute("LayerNormalization", inputs, shape[:2], epsilon=op.epsilon))
    rows = w.real(w.transpose(w.read(op.input, shape), (0, 2, 1)))
    inputs = [rows, w.constant(np.ones(length), F32)]
    result = w.compute("LayerNormalization", inputs, rows.type.shape, epsilon=op.epsilon)
    return w.transpose(w.finish(op, result), (0, 2, 1))


@convert.register
def _(op: npu.Resize, w: OnnxWriter) -> Tensor:
    image, shape = w.real(w.image(op.input)), w.writes_image(op)
    sampler = resize_sampler(op)
    # ONNX Runtime moves a quantized Resize to NHWC, where it has no cubic kernel.
    if sampler and not (sampler.method == "cubic" and op.on_integers):
        absent = w.constant([], F32)
        options: dict[str, str] = {"mode": sampler.method, "nearest_mode": sampler.rounding}
        options["coordinate_transformation_mode"] = sampler.coordinates
        inputs = [image, absent, absent, w.ints(shape)]
        return w.finish(op, w.compute("Resize", inputs, shape, **options))
    rows, columns = (matrix / matrix.sum(1, keepdims=True) for matrix in resize_matrices(op))
    tall = w.compute("MatMul", [w.constant(rows, F32), image], (*shape[:3], len(columns.T)))
    return w.finish(op, w.compute("MatMul", [tall, w.constant(columns.T, F32)], shape))
