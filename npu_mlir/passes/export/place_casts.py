"""The `place-casts` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import movement, quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import I8, Value
from npu_mlir.numerics.quantization import Quant


@dataclass(frozen=True)
class PlaceCasts(Pass):
    """Makes casts signed, and moves them to where an Ascend deploy graph can hold them.

    That is after reshapes, transposes and pads, and right before each layer with weights.
    """

    name = "place-casts"

    def run(self, function: Function) -> None:
        rewrite(function, _make_signed, _move_before_rounding)
        rewrite(function, _round_at_layer)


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
