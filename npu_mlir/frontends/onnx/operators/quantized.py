"""QDQ and QLinear operators: each is its float operator between casts with the file's scales."""

from dataclasses import replace
from functools import partial

import numpy as np
from onnx import TensorProto

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import quant, tf
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.onnx.call import Call, Converter, Operator, Table, results_of
from npu_mlir.frontends.onnx.operators import blocks, convolution, elementwise, matrices, reductions
from npu_mlir.frontends.onnx.tensors import NIBBLES, dtype_of
from npu_mlir.ir.op import require
from npu_mlir.ir.types import I32, U8, Element, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Quant

TABLE = Table()
_LIMITS = "constant scales, for a tensor or along an axis"
_CAST_LIMITS = "4 to 32 bits; scales by blocks, or that are computed, take float arithmetic"
_MICROSOFT = "com.microsoft."


def reads_scales(kind: str) -> bool:
    """Whether an operator takes integers, each followed by its scale and zero point."""
    return kind in TABLE and not kind.endswith("QuantizeLinear")


def convert_on_integers(operator: Operator, call: Call) -> list[Value]:
    """Convert any operator, whose operands may be the results of quantized ones.

    To ONNX those are plain integers. An operator that only moves or compares them works on the
    floats that they stand for, so that their scale stays known.
    """
    b = call.b
    grids = [type_of(value).quant for value in call.operands if value is not None]
    if call.kind in TABLE or not any(grids):
        return results_of(operator.convert(call))
    grid = grids[0]
    if not operator.keeps_scale or grid is None or grid.axis is not None:
        plain = [value and _read_as(b, value, type_of(value).dtype) for value in call.operands]
        return results_of(operator.convert(replace(call, operands=plain)))
    operands = [
        b.dequantize(_read_as(b, v, grid)) if v and type_of(v).dtype == grid.dtype else v
        for v in call.operands
    ]
    results = results_of(operator.convert(replace(call, operands=operands, grid=grid)))
    return [b.quantize(value, grid) if type_of(value).is_float else value for value in results]


@TABLE.add("QuantizeLinear", f"{_MICROSOFT}QuantizeLinear", limits=_CAST_LIMITS)
def quantize(call: Call) -> Value:
    code, zero = call.get("output_dtype", 0) or TensorProto.UINT8, call.optional(2)
    if zero is not None:
        code = call.surroundings.element_code(call.inputs[2])
    dtype = type_of(zero).dtype if zero else NIBBLES[code] if code in NIBBLES else dtype_of(code)
    require(dtype.kind in "iu", f"quantizing to {dtype} is not supported; use int8 or uint8")
    bits = 4 if code in NIBBLES else None
    if _is_arithmetic(call):
        return blocks.quantize(call, Quant.of(dtype, 1).narrowed(bits))
    return call.b.quantize(
        call[0], _grid(call, call[0], 1, dtype, call.get("axis", 1)).narrowed(bits)
    )


@TABLE.add("DequantizeLinear", f"{_MICROSOFT}DequantizeLinear", limits=_CAST_LIMITS)
def dequantize(call: Call) -> Value:
    if _is_arithmetic(call):
        plain = _read_as(call.b, call[0], type_of(call[0]).dtype)
        return blocks.dequantize(call.on(plain, call[1], call.optional(2)))
    return _real(call, 0, call.get("axis", 1))


def _is_arithmetic(call: Call) -> bool:
    """Whether a cast has scales that no quantized type can: by blocks, or computed."""
    given = filter(None, (call[1], call.optional(2)))
    return bool(call.get("block_size", 0)) or any(quant.real_constant(v) is None for v in given)


@TABLE.add("QLinearConv", f"{_MICROSOFT}QLinearConv", limits=f"{_LIMITS}; {convolution.AXES}")
def quantized_convolution(call: Call) -> Value:
    operands = _real(call, 0), _real(call, 3, axis=0), _bias(call, 8)
    result = _on_image(convolution.convolution, call.on(*operands))
    return _quantized(call, result, 6, type_of(call[0]).dtype)


@TABLE.add("QLinearMatMul", limits=_LIMITS)
def quantized_matmul(call: Call) -> Value:
    product = call.b.matmul(_real(call, 0, axis=-2), _real(call, 3, axis=-1))
    return _quantized(call, product, 6, type_of(call[0]).dtype, axis=-2)


@TABLE.add(f"{_MICROSOFT}QGemm", limits=_LIMITS)
def quantized_gemm(call: Call) -> Value:
    weights = _real(call, 3, axis=0 if call.get("transB", 0) else 1)
    result = matrices.gemm(call.on(_real(call, 0), weights, _bias(call, 6)))
    return result if call.optional(7) is None else _quantized(call, result, 7, U8)


@TABLE.add(f"{_MICROSOFT}QLinearConcat", limits=_LIMITS)
def quantized_concat(call: Call) -> Value:
    parts = [_real(call, index) for index in range(2, len(call.operands), 3)]
    return _quantized(call, call.b.concat(parts, call.need("axis")), 0, type_of(call[2]).dtype)


@TABLE.add(f"{_MICROSOFT}QLinearSoftmax", limits=_LIMITS)
def quantized_softmax(call: Call) -> Value:
    inner = replace(call.on(_real(call, 0), axis=call.get("axis", -1)), opset=call.need("opset"))
    return _quantized(call, reductions.softmax(inner), 3, type_of(call[0]).dtype)


@TABLE.add(f"{_MICROSOFT}QLinearWhere", limits=_LIMITS)
def quantized_where(call: Call) -> Value:
    chosen = elementwise.where(call.on(call[0], _real(call, 1), _real(call, 4)))
    return _quantized(call, chosen, 7, type_of(call[1]).dtype)


def between_casts(convert: Converter, arity: int, call: Call) -> Value:
    result = _on_image(convert, call.on(*(_real(call, 3 * i) for i in range(arity))))
    return _quantized(call, result, 3 * arity, type_of(call[0]).dtype)


for _name, _arity in {
    **dict.fromkeys(("Add", "Mul"), 2),
    **dict.fromkeys(("AveragePool", "GlobalAveragePool", "LeakyRelu", "Sigmoid"), 1),
}.items():
    _convert = (elementwise.TABLE | convolution.TABLE)[_name].convert
    TABLE.add(f"{_MICROSOFT}QLinear{_name}", limits=_LIMITS)(
        partial(between_casts, _convert, _arity)
    )


def _on_image(convert: Converter, call: Call) -> Value:
    if not call.get("channels_last", 0):
        return results_of(convert(call))[0]
    (result,) = results_of(convert(call.on(call.b.move_axis(call[0], -1, 1), *call.operands[1:])))
    return call.b.move_axis(result, 1, -1)


def _read_as(b: tf.Builder, value: Value, element: Element) -> Value:
    return b(quant.StorageCast(value, element))


def _grid(call: Call, value: Value, index: int, default: Element, axis: int) -> Quant:
    """The scale at `index` and the zero point after it, as they apply to `value`."""
    assert isinstance(default, np.dtype)
    scale, has_zero = call.known(index, "scale"), call.optional(index + 1) is not None
    zero = call.known(index + 1, "zero_point") if has_zero else np.zeros((), default)
    require(
        zero.dtype.kind in "iu", f"quantizing to {zero.dtype} is not supported; use int8 or uint8"
    )
    if (wrong := scale[~(np.isfinite(scale) & (scale > 0))]).size:
        raise CompileError(f"a scale is {wrong[0]}; quantize the model again, with positive scales")
    if (count := max(scale.size, zero.size)) == 1:
        return Quant.of(zero.dtype, scale, zero)
    axis = positive(axis, value)
    fits = count == shape_of(value)[axis]
    require(fits, f"{count} scales do not fit axis {axis} of {type_of(value)}")
    return Quant.of(zero.dtype, scale, zero, axis)


def _real(call: Call, index: int, axis: int = 1) -> Value:
    value = call[index]
    grid = _grid(call, value, index + 1, type_of(value).dtype, axis)
    held = type_of(value).quant
    return call.b.dequantize(_read_as(call.b, value, grid.narrowed(held.bits if held else None)))


def _quantized(call: Call, value: Value, index: int, default: Element, axis: int = 1) -> Value:
    return call.b.quantize(value, _grid(call, value, index, default, axis))


def _bias(call: Call, index: int) -> Value | None:
    """An int32 bias counts in steps of the input's scale times the weights'."""
    if call.optional(index) is None:
        return None
    scale = call.known(1, "scale") * call.known(4, "scale") * np.float32(call.get("alpha", 1.0))
    grid = Quant.of(I32, scale, 0, type_of(call[index]).rank - 1)
    return call.b.dequantize(_read_as(call.b, call[index], grid))
