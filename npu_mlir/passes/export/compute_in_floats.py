"""The `compute-in-floats` pass."""

from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation

from npu_mlir.diagnostics import listing, note
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.products import accumulator_scales
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import BOOL, F16, F32, I16, Value, type_of
from npu_mlir.numerics.fixed_point import INT32_MAX
from npu_mlir.numerics.integer_functions import RESIZE_BITS
from npu_mlir.passes.export.building import apply, cast
from npu_mlir.passes.export.rescales import TOSA_BITS, largest_pooled, largest_shifted

_INTEGER_FIELDS = ("multiplier", "shift", "factor", "alignment", "table")


@dataclass(frozen=True)
class ComputeInFloats(Pass):
    """Computes in float32 each npu op that has no form of its own in TOSA.

    Those are float16 ops, and a few quantized ones, which a note lists: divisions, layer norms,
    products, resizes, softmaxes and sigmoids of int16, and ops whose sums or rescales 32 bits
    might not hold. Their results may then round to a neighbouring step.
    """

    name = "compute-in-floats"
    changes_numbers = True

    def run(self, function: Function) -> None:
        layers = [layer_name(op) or op.name for op in function.walk() if _lacks_integer_form(op)]
        rewrite(function, _sigmoid, _convert, _compute)
        if layers:
            listed = listing(list(dict.fromkeys(layers)))
            note(f"TOSA lacks their integer forms, so these layers are floats there: {listed}")


def _lacks_integer_form(op: Operation) -> bool:
    if not isinstance(op, npu.Compute):
        return isinstance(op, npu.Sigmoid)
    quants = [quant for value in (*op.data_operands, op.result) if (quant := type_of(value).quant)]
    if not quants or (isinstance(op, npu.Convert) and (op.quantizes or op.dequantizes)):
        return False
    wide = [quant for quant in quants if quant.dtype == I16]
    if any(quant.zero_point for quant in wide) or largest_shifted(op) >= 2**TOSA_BITS:
        return True
    match op:
        case npu.Binary():
            return op.function == "div"
        case npu.Reduce() if op.factor:
            return bool(wide) and op.extents[1] >= 2**16
        case npu.Pool() if op.factor:
            return largest_pooled(op) > INT32_MAX
        case npu.Conv() | npu.Matmul():
            return any(type_of(value).dtype == I16 for value in op.operands[:2])
        case npu.Softmax() | npu.Resize() | npu.Reduce():
            return bool(wide)
    return isinstance(op, npu.Normalize)


def _has_other_floats(op: npu.Compute) -> bool:
    """float16, or booleans that stand for numbers."""
    dtypes = {type_of(value).dtype for value in op.operands}
    return F16 in {*dtypes, op.type.dtype} or (BOOL in dtypes and F32 in {*dtypes, op.type.dtype})


def _real(b: npu.Builder, value: Value) -> Value:
    known, quant = constant_value(value), type_of(value).quant
    return (
        cast(b, value, F32) if known is None or not quant else b.constant(quant.dequantize(known))
    )


def _stored(op: npu.Compute, b: npu.Builder, real: Value) -> Value:
    if op.type.quant:
        return b(npu.Convert(real, element=op.element, clamp=op.clamp))
    return cast(b, real, op.element)


def _sigmoid(op: npu.Sigmoid, b: npu.Builder) -> Value:
    real = npu.Unary(_real(b, op.input), "tanh" if op.tanh else "sigmoid", element=F32)
    return cast(b, b(real), op.type.element)


def _convert(op: npu.Convert, b: npu.Builder) -> Value | None:
    if _lacks_integer_form(op):
        return _stored(op, b, _real(b, op.input))
    dtypes = {op.source.dtype, op.type.dtype}
    if F16 not in dtypes or (dtypes == {F16, F32} and not op.clamp):
        return None
    if op.type.dtype != F16:
        return b(op.with_(input=_real(b, op.input)))
    return cast(b, b(npu.Convert(_real(b, op.input), element=F32, clamp=op.clamp)), F16)


def _compute(op: npu.Compute, b: npu.Builder) -> Value | None:
    if isinstance(op, npu.Convert):
        return None
    element = F32 if op.takes_clamp else op.element
    if not _lacks_integer_form(op):
        if not _has_other_floats(op):
            return None
        operands = op.operands if op.on_integers else [_real(b, value) for value in op.operands]
        return _stored(op, b, b(op.with_operands(operands, element=element)))
    operands = [_real(b, value) for value in op.operands]
    fields: dict[str, Any] = {n: op.fields[n].default for n in _INTEGER_FIELDS if n in op.fields}
    if isinstance(op, npu.Conv):
        scales = accumulator_scales(op.input, op.weights, op.filter_shape[3])
        operands[2] = apply(b, "mul", operands[2], b.constant(scales))
    if isinstance(op, npu.Resize):
        for name in ("row_weights", "column_weights"):
            fields[name] = (getattr(op, name) / 2**RESIZE_BITS).astype(F32)
    clamp = () if op.type.quant else op.clamp
    return _stored(op, b, b(op.with_operands(operands, element=element, clamp=clamp, **fields)))
