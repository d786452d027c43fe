"""Turns a chain of float elementwise ops between two casts into one table."""

import numpy as np
from xdsl.ir import Block

from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import alignment_field, is_activation, quant_of
from npu_mlir.dialects.npu.placement import viewed
from npu_mlir.ir.locations import fused
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import I8, I16, Value, shape_of
from npu_mlir.numerics import micro_activations as micro
from npu_mlir.numerics.integer_functions import INTEGER_BINARY, tabulate
from npu_mlir.numerics.quantization import Array, Quant

LONGEST_CHAIN = 32
_STEPPING = ("floor", "ceil", "round")


def tabulate_chain(op: npu.Convert, b: npu.Builder) -> Value | None:
    output = op.type.quant
    if output is None or not op.quantizes or op.clamp or not is_activation(output):
        return None
    chain: list[npu.Compute] = []
    scalars: dict[Value, Array] = {}
    casts: list[npu.Convert] = []
    if not _trace(op.input, chain, scalars, casts) or len({cast.input for cast in casts}) != 1:
        return None
    source = casts[0].input
    if shape_of(source) != op.type.shape or not is_activation(casts[0].source.element):
        return None
    if not chain or (len(chain) == 1 and _has_kernel(chain[0])):
        return None

    def function(real: Array) -> Array:
        values = scalars | {cast.result: real.clip(*cast.bounds) for cast in casts}
        for link in chain:
            values[link.result] = link.run([values[operand] for operand in link.operands])
        return values[op.input]

    b.location = fused(link.location for link in chain)
    first, *others = chain
    if others or not isinstance(first, npu.Unary) or first.clamp or casts[0].clamp:
        return b(npu.Lookup(source, tabulate(function, quant_of(source), output), output))
    if exact := _as_micro_has_it(first, source, output, b):
        return exact
    table = tabulate(function, quant_of(source), output)
    return b(npu.Lookup(source, table, output, first.function, first.alpha))


def tabulate_unless_blurred(op: npu.Convert, b: npu.Builder) -> Value | None:
    chain: list[npu.Compute] = []
    casts: list[npu.Convert] = []
    _trace(op.input, chain, {}, casts)
    is_wide_input = any(
        cast.source.dtype == I16 and isinstance(viewed(cast.input).owner, Block) for cast in casts
    )
    steps = any(isinstance(link, npu.Unary) and link.function in _STEPPING for link in chain)
    return None if is_wide_input and steps else tabulate_chain(op, b)


def _as_micro_has_it(op: npu.Unary, source: Value, output: Quant, b: npu.Builder) -> Value | None:
    """An activation that TFLite Micro computes in fixed point gives its very bytes."""
    steps = quant_of(source)
    if (table := micro.micro_table(op.function, op.alpha, steps, output)) is not None:
        return b(npu.Lookup(source, table, output, op.function, op.alpha))
    if op.function in ("sigmoid", "tanh") and output == micro.Q15:
        factor = micro.knot_factor(steps)
        return b(npu.Sigmoid(source, factor, op.function == "tanh")) if factor else None
    if op.function in ("abs", "leaky_relu") and steps.dtype == output.dtype:
        alpha = -1 if op.function == "abs" else op.alpha
        sign = b.constant(np.sign(alpha), Quant.of(I8, abs(alpha) or 1))
        alignment = alignment_field(micro.slopes(alpha, steps, output))
        return b(npu.Binary(source, sign, "prelu", alignment, element=output))
    return None


def _has_kernel(op: npu.Compute) -> bool:
    return isinstance(op, npu.Binary) and op.function in INTEGER_BINARY


def _trace(
    value: Value,
    chain: list[npu.Compute],
    scalars: dict[Value, Array],
    casts: list[npu.Convert],
    depth: int = 0,
) -> bool:
    """Sort what a value is computed from, and say whether all of it is elementwise."""
    op, known = value.owner, constant_value(value)
    if isinstance(op, npu.Convert) and op.dequantizes:
        if (stored := constant_value(op.input)) is None:
            casts.append(op)
            return True
        known = op.run([stored])
    if known is not None:
        scalars[value] = known.reshape(-1)[:1]
        return bool((known == scalars[value]).all())
    if op in chain:
        return True
    if not isinstance(op, npu.Compute) or not op.elementwise or op.on_integers:
        return False
    is_chain = depth < LONGEST_CHAIN and all(
        _trace(operand, chain, scalars, casts, depth + 1) for operand in op.operands
    )
    chain.append(op)
    return is_chain and len(chain) <= LONGEST_CHAIN
