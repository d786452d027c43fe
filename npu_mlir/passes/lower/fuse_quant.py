"""The `fuse-quant` pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import movement, npu
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.dialects.npu.compute import is_activation, quant_of
from npu_mlir.dialects.npu.products import accumulator_scales, bias_dtype
from npu_mlir.ir.fields import Floats
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import remark
from npu_mlir.ir.op import TensorOp, constant_value, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import F32, I16, Element, Value, shape_of, type_of
from npu_mlir.numerics.fixed_point import Factor
from npu_mlir.numerics.integer_functions import softmax_type
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.passes.lower.keep_weights import keep_weights
from npu_mlir.passes.lower.overflow import could_wrap, is_centred
from npu_mlir.passes.lower.tabulate import tabulate_chain, tabulate_unless_blurred


@dataclass(frozen=True)
class FuseQuant(Pass):
    """Gives each float npu op between a dequantize and a quantize its integer form.

    Casts first cross the ops that only move data. A chain of elementwise ops on one tensor becomes
    a table. A product that no quantize follows writes floats straight from its sums. An op whose
    32-bit sums could wrap reads int16 instead, and so sums in 64 bits. Whatever has no integer form
    stays in floats, and is still right. With `keep_weights`, such a layer holds its quantized
    weights as they are, in a compressed convolution. With `keep_steps`, a chain that rounds an
    int16 input stays in floats, since the lines between a table's entries would blur its steps.
    """

    name = "fuse-quant"
    changes_numbers = True
    keep_weights: bool = True
    keep_steps: bool = False

    def run(self, function: Function) -> None:
        rewrite(function, _split_clamp, _merge_casts, _sink_dequantize)
        moves = _merge_casts, _sink_dequantize, _hoist_quantize
        tabulate = tabulate_unless_blurred if self.keep_steps else tabulate_chain
        rewrite(function, *moves, tabulate, _absorb_casts, _absorb_into_custom)
        rewrite(function, _absorb_inputs, _rank_steps, _explain_custom)
        if self.keep_weights:
            keep_weights(function)
        rewrite(function, _fold_weights)


def _stored(value: Value) -> Value | None:
    """The quantized tensor that a float one merely spells out."""
    cast = value.owner
    is_plain = isinstance(cast, npu.Convert) and cast.dequantizes and not cast.clamp
    return cast.input if isinstance(cast, npu.Convert) and is_plain else None


def _dequantize(b: npu.Builder, value: Value) -> Value:
    return b(npu.Convert(value, element=F32))


def _split_clamp(op: npu.Convert, b: npu.Builder) -> Value | None:
    """The other patterns look for a plain quantize. `fuse-activations` takes the clamp back."""
    if not (op.quantizes and op.clamp):
        return None
    return b(npu.Convert(b(op.with_(clamp=())), element=op.element, clamp=op.clamp))


def _merge_casts(op: npu.Convert, b: npu.Builder) -> Value | None:
    """Two casts in a row become one, unless the first one rounds."""
    first, output = op.input.owner, op.type.quant
    if not isinstance(first, npu.Convert) or output is None or op.clamp or op.factor:
        return None
    stored = _stored(first.input) if first.only_clamps and op.quantizes else None
    if stored is not None and is_activation(type_of(stored).element):
        return _requantize(b, stored, output, _stored_bounds(first.clamp, output))
    if first.source.is_float or first.source.dtype.itemsize > 2 or first.factor:
        return None
    if op.quantizes:
        return _requantize(b, first.input, output, _stored_bounds(first.clamp, output))
    holds_all = first.source.quant and first.type.dtype.itemsize == first.source.dtype.itemsize
    if holds_all and first.input.type == op.result.type and not first.clamp:
        shift = quant_of(first.result).zero_point - output.zero_point
        return first.input if shift == quant_of(first.result).limits[0] - output.limits[0] else None
    return None


def _requantize(b: npu.Builder, value: Value, output: Quant, clamp: Floats = ()) -> Value:
    source = type_of(value).quant
    ratio = (source.scale if source else 1.0) / output.scale
    return b(
        npu.Convert(value, () if ratio == 1 else Factor.of(ratio), element=output, clamp=clamp)
    )


def _stored_bounds(clamp: Floats, output: Element) -> Floats:
    """A clamp on real numbers as one on stored integers, rounded as TFLite rounds it."""
    if not clamp or not isinstance(output, Quant):
        return clamp
    with np.errstate(over="ignore"):
        steps = (np.array(clamp, F32) / np.float32(output.scale)).astype(np.float64)
    rounded = np.trunc(steps + np.copysign(0.5, steps)) + output.zero_point
    bounds = tuple(np.clip(rounded, *output.limits).tolist())
    return () if bounds == output.limits else bounds


def _sink_dequantize(op: TensorOp, b: npu.Builder) -> Value | None:
    if not op.moves_data or not op.type.is_float:
        return None
    stored = {value: _stored(value) for value in op.data_operands}
    elements = {value and type_of(value).quant for value in stored.values()}
    if len(elements) > 1 or not isinstance(element := elements.pop(), Quant):
        return None
    if element.axis is not None or (isinstance(op, movement.Pad) and not _pads_alike(op, element)):
        return None
    return _dequantize(b, b(op.with_operands([stored.get(v) or v for v in op.operands])))


def _pads_alike(op: movement.Pad, element: Quant) -> bool:
    """Whether rounding the padding early changes nothing."""
    user = sole_user(op.result)
    rounded_next = isinstance(user, npu.Convert) and user.type.quant == element
    return rounded_next or bool(element.dequantize(element.quantize(op.value)) == op.value)


def _hoist_quantize(op: npu.Convert, b: npu.Builder) -> Value | None:
    move = op.input.owner
    if not op.quantizes or op.clamp or not isinstance(move, TensorOp) or not move.moves_data:
        return None
    signals = move.data_operands
    is_shared = len(signals) == 1 and not sole_user(signals[0])
    if not sole_user(op.input) or (is_shared and move.type.size < type_of(signals[0]).size):
        return None
    moved = set(signals)
    operands = [b(op.with_(input=v)) if v in moved else v for v in move.operands]
    b.location = move.location
    return b(move.with_operands(operands))


def _absorb_casts(op: npu.Convert, b: npu.Builder) -> Value | None:
    producer, output = op.input.owner, op.type.quant
    if output is None or not op.quantizes or op.clamp or not is_activation(output):
        return None
    if not isinstance(producer, npu.Compute) or producer.on_integers or not sole_user(op.input):
        return None
    b.location = producer.location
    if (operands := _integer_operands(producer, b)) is None:
        return None
    # Some kernels can only keep their input's scale, or write one of their own.
    for element in (output, quant_of(operands[0]), softmax_type(16)):
        if (result := _integer_form(producer, operands, element, b)) is not None:
            return _requantize(b, result, output)
    return None


def _absorb_inputs(op: npu.Compute, b: npu.Builder) -> Value | None:
    if op.on_integers or isinstance(op, npu.Convert):
        return None
    if not any(_stored(value) and constant_value(_stored(value)) is None for value in op.operands):
        return None
    operands = _integer_operands(op, b)
    result = operands and _integer_form(op, operands, op.element, b)
    if not result:
        remark(op, "stays in floats: it lacks an integer form, or a quantized operand or result")
    return result or None


def _rank_steps(op: npu.TopK, b: npu.Builder) -> Value | None:
    stored = _stored(op.input)
    return b(op.with_(input=stored)) if stored and quant_of(stored).axis is None else None


def _absorb_into_custom(op: npu.Convert, b: npu.Builder) -> Value | None:
    output, real, clamp = op.type.quant, op.input, Floats()
    if output is None or not op.quantizes or op.clamp or not is_activation(output):
        return None
    if isinstance(cast := real.owner, npu.Convert) and cast.only_clamps and sole_user(real):
        real, clamp = cast.input, _stored_bounds(cast.clamp, output)
    custom = real.owner
    if not isinstance(custom, CustomOp) or not sole_user(real):
        return None
    signals = {value: _stored(value) for value in custom.data_operands if type_of(value).is_float}
    types = [quant_of(stored) for stored in signals.values() if stored is not None]
    if (
        not types
        or len(types) < len(signals)
        or 8 * output.dtype.itemsize not in custom.integer_bits
    ):
        return None
    if not all(is_activation(type) and type.dtype == output.dtype for type in types):
        return None
    b.location, operands = custom.location, []
    for value, name in zip(custom.operands, custom.weight_names(), strict=True):
        if name is None or not type_of(value).is_float:
            operands.append(signals.get(value) or value)
        elif (known := _real_constant(value)) is None:
            return None
        elif (element := custom.weight_type(name, known, types[0])) is None:
            operands.append(value)
        else:
            operands.append(b.constant(element.quantize(known), element))
    return _requantize(b, b(custom.with_operands(operands, result_element=output)), output, clamp)


def _explain_custom(op: CustomOp, b: npu.Builder) -> None:
    if op.integer_bits and any(map(_stored, op.data_operands)):
        remark(op, "stays in floats: its signals and result are not all in one of its precisions")


def _integer_form(
    op: npu.Compute, operands: Sequence[Value], element: Element, b: npu.Builder
) -> Value | None:
    if (fields := op.integer_fields(operands, element)) is None:
        return None
    clamp = _stored_bounds(op.clamp, element)
    return b(op.with_operands(operands, element=element, clamp=clamp, **fields))


def _integer_operands(op: npu.Compute, b: npu.Builder) -> list[Value] | None:
    if isinstance(op, npu.Conv):
        return _product_operands(op, b)
    operands = [_integer_signal(value, b) for value in op.operands]
    found = [value for value in operands if value is not None]
    if len(found) < len(operands):
        return None
    if isinstance(op, npu.Matmul | npu.Binary | npu.Reduce) and not all(map(is_centred, found)):
        return None
    return [_widened(b, found[0]), *found[1:]] if could_wrap(op, found) else found


def _product_operands(op: npu.Conv, b: npu.Builder) -> list[Value] | None:
    input, weights = _stored(op.input), _stored(op.weights)
    if input is None or weights is None:
        return None
    if not is_activation(type_of(input).element) or not is_centred(input):
        return None
    bias = _integer_bias(op.bias, input, weights, b)
    if bias is None or could_wrap(op, [input, weights, bias]):
        bias = _integer_bias(op.bias, input := _widened(b, input), weights, b)
    return None if bias is None else [input, weights, bias]


def _widened(b: npu.Builder, value: Value) -> Value:
    """The same steps as int16, whose sums have 64 bits."""
    return _requantize(b, value, Quant.of(I16, quant_of(value).scale))


def _integer_signal(value: Value, b: npu.Builder) -> Value | None:
    """A constant that has no scale that the kernels take gets sixteen bits."""
    if (stored := _stored(value)) is not None and is_activation(type_of(stored).element):
        return stored
    real = _real_constant(value)
    if real is None or not real.size or not np.isfinite(real).all():
        return None
    element = Quant.covering(float(real.min()), float(real.max()), I16)
    return b.constant(element.quantize(real), element)


def _real_constant(value: Value) -> Array | None:
    if (stored := _stored(value)) is None:
        return constant_value(value)
    known = constant_value(stored)
    return None if known is None else quant_of(stored).dequantize(known)


def _integer_bias(bias: Value, input: Value, weights: Value, b: npu.Builder) -> Value | None:
    """A bias that has the scale of the sums already keeps its integers."""
    (channels,), dtype = shape_of(bias), bias_dtype(type_of(input))
    if len(quant_of(weights).scales) not in (1, channels) or (real := _real_constant(bias)) is None:
        return None
    scales = accumulator_scales(input, weights, channels)
    steps = np.rint(real / scales)
    if (stored := _stored(bias)) is not None and (known := constant_value(stored)) is not None:
        given = quant_of(stored)
        if not any(given.zero_points) and np.allclose(given.scales, scales, rtol=1e-5, atol=0):
            steps = known
    limit = math.ldexp(1, 31 if dtype.itemsize == 4 else 46)
    return b.constant(steps, dtype) if np.all((-limit <= steps) & (steps < limit)) else None


def _fold_weights(op: npu.Convert, b: npu.Builder) -> Value | None:
    """Quantized constants that a float op still reads become floats."""
    known = constant_value(op.input)
    return None if known is None else b.constant(op.run([known]), op.element)
