"""Elementwise ops as TFLite operators."""

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import alignment_of, factor_of, quant_of
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tflite.layers import require_derived
from npu_mlir.emitters.tflite.writer import TfliteWriter, convert
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import BOOL, I32, Value, same_element, type_of
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.functions import BINARY
from npu_mlir.numerics.integer_functions import COMPARISONS, binary
from npu_mlir.numerics.micro_activations import micro_table
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.passes.export.refusals import WAY_OUT, too_fine

_EVERY_INT8 = np.arange(-128, 128)
_LARGEST_SUM = 2**15 - 129  # LiteRT's vector ADD cuts its result to 16 bits


@convert.register
def _(op: npu.Convert, w: TfliteWriter) -> Tensor:
    source, output = w.read(op.input), op.type.quant
    if op.quantizes or op.dequantizes:
        return w.add("QUANTIZE" if op.quantizes else "DEQUANTIZE", [source], op.type)
    if output and source.type.dtype == BOOL:
        choices = [w.constant(op.run([np.array(bit)]), output) for bit in (True, False)]
        return w.add("SELECT_V2", [source, *choices], op.type)
    if output is None:
        is_same = same_element(source.type.element, w.stored_type(op.type).element)
        return w.clamped(op, source if is_same else w.add("CAST", [source], op.type))
    if (steps := source.type.quant) is None:
        steps = Quant.of(source.type.dtype, 1)
        source = w.add_reshape(source, source.type.holding(steps))
    if factor_of(op.factor or fixed.Factor.of(1)) != fixed.Factor.of(steps.scale / output.scale):
        raise error_at(op, f"its factor does not follow from its scales; {WAY_OUT}")
    return w.clamped(op, source if steps == output else w.add("QUANTIZE", [source], op.type))


@convert.register
def _(op: npu.Unary, w: TfliteWriter) -> Tensor:
    """Without floats, this can only be a negation of booleans."""
    return w.add(op.function.upper(), [w.read(op.input)], op.type)


@convert.register
def _(op: npu.Lookup, w: TfliteWriter) -> Tensor:
    source = w.read(op.input)
    if op.rounds_as_micro and _kernel_follows(op):
        kind = "LOGISTIC" if op.function == "sigmoid" else op.function.upper()
        options = {"alpha": op.alpha} if kind == "LEAKY_RELU" else {}
        return w.add(kind, [source], op.type, **options)
    return _gathered(op, w, source, op.table)


def _kernel_follows(op: npu.Lookup) -> bool:
    """Whether the function's fixed-point kernel is right at these scales."""
    source = quant_of(op.input)
    if op.function in ("sigmoid", "tanh"):
        return 2**-27 <= source.scale < 8
    if op.function == "rsqrt":
        return source.zero_point == -128  # a negative input would stop the interpreter
    output, stored_alpha = quant_of(op.result), float(np.float32(op.alpha))
    table = micro_table(op.function, stored_alpha, source, output)
    is_same = table is not None and np.array_equal(table, op.table)
    return is_same and op.alpha >= 0 and source.scale / output.scale < 2**20


def _gathered(op: TensorOp, w: TfliteWriter, source: Tensor, table: Array) -> Tensor:
    w.gathered_layers.append(layer_name(op))
    inputs = [w.constant(table, op.type.element), _widened(w, source, 128)]
    return w.add("GATHER", inputs, source.type.holding(op.type.element), axis=0)


def _widened(w: TfliteWriter, tensor: Tensor, offset: int) -> Tensor:
    """The stored integers plus `offset`, in int32."""
    if tensor.data is not None:
        return w.ints(tensor.data.astype(I32) + offset)
    wide = w.add("CAST", [tensor], tensor.type.holding(I32))
    return w.add("ADD", [wide, w.ints(offset)], wide.type)


@convert.register
def _(op: npu.Binary, w: TfliteWriter) -> Tensor:
    kind, operands = op.function.upper(), [w.read(op.lhs), w.read(op.rhs)]
    if not op.on_integers:
        kind = {"MAX": "MAXIMUM", "MIN": "MINIMUM"}.get(kind, kind)
        return w.add(kind, operands, op.type)
    if op.function == "div":
        raise error_at(
            op, "TFLite rounds quotients otherwise; multiply by a reciprocal, or emit onnx"
        )
    require_derived(op)
    if op.function in COMPARISONS:
        return w.add(kind, _comparable(op, w), op.type)
    if op.function in ("max", "min"):
        operands = [_at_result_scale(op, w, op.lhs, 0), _at_result_scale(op, w, op.rhs, 1)]
        return w.clamped(op, w.add(f"{kind}IMUM", operands, op.type))
    if op.function not in ("mul", "prelu") and alignment_of(op.alignment).output.shift > 0:
        raise too_fine(op, "TFLite")
    if op.function in ("add", "sub", "mul"):
        return w.activated(op, kind, operands, op.type)
    return w.clamped(op, w.add(kind, operands, op.type))


def _aligned(op: npu.Binary, steps: Array, side: int) -> Array:
    """An operand's stored integers at the scale where the two meet."""
    centred = steps.astype(np.int64) - quant_of(op.operands[side]).zero_point
    return fixed.align(centred, centred, alignment_of(op.alignment))[side]


def _at_result_scale(op: npu.Binary, w: TfliteWriter, value: Value, side: int) -> Tensor:
    """MAXIMUM and MINIMUM cannot rescale, but ADD of a zero does so with the op's very rounding."""
    tensor, output, other = w.read(value), quant_of(op.result), quant_of(op.operands[1 - side])
    steps = _EVERY_INT8 if tensor.data is None else tensor.data
    scaled = fixed.rescale(_aligned(op, steps, side), *alignment_of(op.alignment).output)
    results = np.clip(scaled + output.zero_point, -128, 127)
    if tensor.data is not None:
        return w.constant(results, output)
    if quant_of(value) == output and np.array_equal(results, steps):
        return tensor
    if np.abs(scaled).max() > _LARGEST_SUM or alignment_of(op.alignment).output.shift > 0:
        return _gathered(op, w, tensor, results)
    zero = w.constant(other.zero_point, other)
    return w.add("ADD", [tensor, zero], type_of(value).holding(output))


def _comparable(op: npu.Binary, w: TfliteWriter) -> list[Tensor]:
    """Operands in int32, since TFLite compares int8 with too few bits to tell fine steps apart."""
    sources, by = [quant_of(op.lhs), quant_of(op.rhs)], alignment_of(op.alignment)
    gains = [round(source.scale / max(s.scale for s in sources) * 2**22) for source in sources]
    lhs, rhs = np.meshgrid(*(_EVERY_INT8 - source.zero_point for source in sources))
    if (
        BINARY[op.function](lhs * gains[0], rhs * gains[1]) != binary(op.function, lhs, rhs, by)
    ).any():
        raise error_at(op, f"TFLite would break a tie between these scales otherwise; {WAY_OUT}")
    operands = []
    for value, source, gain in zip(op.operands, sources, gains, strict=True):
        centred = _widened(w, w.read(value), -source.zero_point)
        operands.append(w.add("MUL", [centred, w.ints(gain)], centred.type))
    return operands


@convert.register
def _(op: npu.Select, w: TfliteWriter) -> Tensor:
    return w.add("SELECT_V2", [w.read(value) for value in op.operands], op.type)
