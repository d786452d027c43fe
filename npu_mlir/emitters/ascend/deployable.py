"""Rewrites a model until each of its casts stands where a deploy graph can hold it."""

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import movement, quant, tf
from npu_mlir.emitters.ascend.layers import IntegerLayer
from npu_mlir.emitters.ascend.spelling import spell_out
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.rewrite import Pattern, rewrite
from npu_mlir.ir.types import I8, Value, type_of
from npu_mlir.numerics.quantization import Quant


def deployable(module: ModuleOp, *own_patterns: Pattern) -> Function:
    """A copy whose only casts are to and from int8 with one scale, or from stored weights."""
    function = Function.main(module.clone())
    for op in function.walk():
        if op.name.startswith("npu."):
            raise error_at(op, "a deploy graph holds no npu ops; stop before lower, without aipp")
        if isinstance(op, tf.For):
            raise error_at(op, "a deploy graph holds no loops; export one step, with states")
        if isinstance(op, quant.QCast | quant.StorageCast) and op.type.is_narrow:
            raise error_at(op, f"a deploy graph rounds to all of int8, and cannot hold {op.type}")
    ends = zip(
        (*function.argument_names, *function.result_names),
        (*function.arguments, *function.returned),
        strict=True,
    )
    for name, value in ends:
        if type_of(value).quant and name in (*function.inputs, *function.outputs):
            raise CompileError(f"a deploy graph takes and gives floats, but '{name}' is quantized")
        if type_of(value).quant:
            raise CompileError(f"state '{name}' is quantized; compile without states")
    if rewrite(function, _drop_wide_rounding):
        note("a deploy graph has only int8, so tensors of 16 bits are floats there")
    rewrite(function, _make_signed, *own_patterns, _move_before_rounding)
    rewrite(function, _round_at_layer)
    spell_out(function)
    products = [op for op in function.walk() if isinstance(op, TensorOp) and op.macs]
    if floats := [layer_name(op) or op.name for op in products if not IntegerLayer.of(op)]:
        note(f"these layers are floats in the deploy graph: {', '.join(dict.fromkeys(floats))}")
    return function


def _drop_wide_rounding(op: quant.DCast, b: tf.Builder) -> Value | None:
    cast = op.input.owner
    return cast.input if isinstance(cast, quant.QCast) and op.quant.dtype.itemsize > 1 else None


def _move_before_rounding(op: movement.Movement, b: tf.Builder) -> Value | None:
    """Reshapes and transposes sink past casts, and would part an AscendQuant from its layer."""
    cast = op.input.owner
    rounding = cast.input.owner if isinstance(cast, quant.DCast) else cast
    if not isinstance(rounding, quant.QCast) or rounding.quant.axis is not None:
        return None
    if isinstance(op, movement.Pad) and op.value:
        return None
    steps = b.quantize(b(op.with_(input=rounding.input)), rounding.quant)
    return steps if cast is rounding else b.dequantize(steps)


def _round_at_layer(op: tf.Linear, b: tf.Builder) -> Value | None:
    """AscendQuant must stand right before its layer, even where it changes no value."""
    if isinstance(op.input.owner, quant.DCast) or (element := _held(op.input)) is None:
        return None
    return b(op.with_(input=b.fake_quantize(op.input, element)))


def _held(value: Value) -> Quant | None:
    if isinstance(op := value.owner, quant.DCast):
        return op.quant if op.quant.axis is None else None
    if not isinstance(op, TensorOp) or not op.keeps_values:
        return None
    held = set(map(_held, op.data_operands))
    return held.pop() if len(held) == 1 else None


def _make_signed(op: quant.DCast, b: tf.Builder) -> Value | None:
    """uint8 becomes int8, with the same real values."""
    if not isinstance(cast := op.input.owner, quant.QCast) or op.quant.dtype == I8:
        return None
    element = Quant.of(I8, op.quant.scales, np.subtract(op.quant.zero_points, 128), op.quant.axis)
    return b.fake_quantize(cast.input, element)
