"""Holds `i4` and other narrow quantized types in whole bytes, with clamps for their bounds.

A value can leave its bounds only at an input or at a cast. All other ops just move it.
"""

from collections.abc import Callable

from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import npu, quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, named, names
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import UniformType, Value, type_of
from npu_mlir.numerics.quantization import Quant


def widen_storage(function: Function, lower: Callable[[quant.QCast, npu.Builder], Value]) -> None:
    """`lower` gives a value of the widened type, within the bounds."""
    ops = [op for op in function.walk() if any(map(_narrow, (*op.operands, *op.results)))]
    inputs = function.inputs
    for name, value in zip(function.argument_names, function.arguments, strict=True):
        if element := _narrow(value):
            wide = _widen(value, element)
            if name in inputs:
                _clamp_for_readers(wide, element, npu.Builder.after(wide, named(name)))
    for op in ops:
        _widen_results(op, lower)
    function.update_type()


def within(b: npu.Builder, value: Value, element: Quant) -> Value:
    """A value of the widened `element`, clamped to its bounds."""
    if not element.is_narrow:
        return value
    if (known := constant_value(value)) is not None:
        return b.constant(known.clip(*element.limits), element.widened())
    if element.axis is not None:
        problem = "only weights can have a scale for each channel; quantize per tensor"
        raise CompileError(problem, layer=", ".join(names(b.location)), location=b.location)
    return b(npu.Convert(value, element=element.widened(), clamp=element.limits))


def _widen_results(op: Operation, lower: Callable[[quant.QCast, npu.Builder], Value]) -> None:
    if op.dialect_name() not in ("tf", "quant", "func"):
        raise error_at(op, "only tf and quant ops take i4 or storage bounds; cast before and after")
    if isinstance(op, quant.QCast):
        _replace(op, lower(op, npu.Builder.before(op)))
    elif isinstance(op, tf.PadV2) and (element := _narrow(op.result)):
        saturated = element.dequantize(element.quantize(op.value)).item()
        _replace(op, npu.Builder.before(op)(op.with_(value=saturated)))
    else:
        for value in (*op.results, *(op.body.args if isinstance(op, tf.For) else ())):
            if element := _narrow(value):
                wide = _widen(value, element)
                if isinstance(op, quant.StorageCast):
                    _clamp_for_readers(wide, element, npu.Builder.after(wide))


def _narrow(value: Value) -> Quant | None:
    element = getattr(value.type, "element_type", None)  # other dialects have other types
    return element.data if isinstance(element, UniformType) and element.data.is_narrow else None


def _widen(value: Value, element: Quant) -> Value:
    wide = type_of(value).holding(element.widened())
    return Rewriter.replace_value_with_new_type(value, wide.to_attribute())


def _clamp_for_readers(value: Value, element: Quant, b: npu.Builder) -> None:
    clamped = within(b, value, element)
    value.replace_uses_with_if(clamped, lambda use: use.operation is not clamped.owner)


def _replace(op: Operation, value: Value) -> None:
    op.results[0].replace_all_uses_with(value)
    Rewriter.erase_op(op)
