"""The `fuse-tokens` pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.dialects.movement import unshaped
from npu_mlir.dialects.npu.compute import is_activation, quant_of
from npu_mlir.dialects.npu.tokens import LONGEST_TOKEN, TOKEN_CONVS
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import F32, Value, shape_of, type_of
from npu_mlir.passes.transformer.matching import (
    builder_for,
    either_way,
    feeds_only,
    per_channel,
    rounded_by_peaks,
    unary,
)
from npu_mlir.passes.transformer.token_steps import ACTIVATIONS, TokenSteps

SHORTEST_TOKEN = 64  # a shorter row fills too few vectors to gain


@dataclass(frozen=True)
class FuseTokens(Pass):
    """Makes one op of all that a transformer does to a token between two products.

    That is a norm or a gated activation, gains and offsets, the rotation, and the rounding by the
    token's own peak. A dense layer that reads such tokens takes over the product with the peaks,
    the bias, and a residual or a quantize after them. In floats, it fuses each norm of 64 channels
    or more, and each GELU or gated activation after a dense layer. With `saves_ram`, floats stay
    apart, as ops that can roll their rows and overlap their inputs.
    """

    name = "fuse-tokens"
    saves_ram: bool = False

    def run(self, function: Function) -> None:
        for op in [op for op in function.walk() if isinstance(op, npu.Convert)]:
            if op.parent is not None:
                _fuse_rounding(op)
        for last in reversed([op for op in function.walk() if isinstance(op, npu.Compute)]):
            if last.parent is not None and last.type.dtype == F32 and not self.saves_ram:
                _fuse_floats(last)


def _are_tokens(value: Value, shortest: int = 1) -> bool:
    return bool(type_of(value).size) and shortest <= (0, *shape_of(value))[-1] <= LONGEST_TOKEN


def _fuse_floats(last: npu.Compute) -> None:
    if not _are_tokens(last.result, SHORTEST_TOKEN):
        return
    steps = TokenSteps(last.result).extend()
    if steps.function == "none" or (steps.function == "swish" and steps.gate is None):
        return
    if steps.function not in ACTIVATIONS or _is_dense(unshaped(steps.value).owner):
        b = builder_for(steps.ops, last)
        _replace(last, steps.built(b, last.type.shape, element=F32))


def _fuse_rounding(rounding: npu.Convert) -> None:
    if not _are_tokens(rounding.result) or not (found := rounded_by_peaks(rounding.result)):
        return
    (floats, peaks), quotient = found, rounding.input.owner
    sizes = unary(peaks.input, "abs")
    layers = [_unscaled(reader, peaks.result) for reader in _readers(rounding.result)]
    if not sizes or sizes.input is not floats or not layers or not all(layers):
        return
    if not feeds_only(peaks.result, quotient, *(ops[-1] for ops in layers)):
        return
    assert isinstance(quotient, npu.Binary)
    steps = TokenSteps(floats, [sizes, peaks, quotient, rounding]).extend()
    fields = {"least_peak": peaks.bounds[0], "element": rounding.element}
    tokens = steps.built(builder_for(steps.ops, rounding), rounding.type.shape, **fields)
    for ops in layers:
        _fuse_layer(tokens, ops)


def _readers(value: Value) -> Iterator[object]:
    for use in value.uses:
        if isinstance(op := use.operation, npu.Reshape):
            yield from _readers(op.result)
        else:
            yield op if use.index == 0 else None


def _is_dense(op: object) -> bool:
    if not isinstance(op, npu.Conv) or isinstance(op, npu.Depthwise):
        return False
    window = (*op.window.kernel, *op.strides, op.groups, op.type.shape[2])
    return window == (1,) * 6 and not any(op.padding)


def _unscaled(conv: Any, peaks: Value) -> list[TensorOp]:
    """The ops from a dense layer to the product of its results with the peaks, or none."""
    if type(conv) not in TOKEN_CONVS or not _is_dense(conv) or conv.type.dtype != F32:
        return []
    if conv.residual is not None or conv.clamp or conv.weight_zero_point:
        return []
    ops, shape = [conv], (*shape_of(peaks)[:-1], conv.type.shape[-1])
    while isinstance(user := sole_user(ops[-1].result), npu.Reshape):
        ops.append(user)
    if not isinstance(user, npu.Binary) or user.function != "mul" or user.type.dtype != F32:
        return []
    fits = {*user.operands} == {ops[-1].result, peaks} and ops[-1].type.shape == shape
    return [*ops, user] if fits else []


def _fuse_layer(tokens: Value, ops: list[Any]) -> None:
    conv, (*_, channels) = ops[0], ops[-1].type.shape
    fields: dict[str, Any] = {"multiplier": conv.multiplier}
    if (added := _added(ops[-1])) and (offsets := per_channel(added[1], channels)) is not None:
        fields["offsets"] = np.array(offsets)
        ops.append(added[0])
    if (added := _added(ops[-1])) and added[1].type == ops[-1].result.type:
        fields["residual"] = added[1]
        ops.append(added[0])
    elif (rounding := _rounding_of(ops[-1])) is not None:
        step = np.float32(quant_of(rounding.result).scale)
        fields = {name: table / step for name, table in fields.items()}
        ops.append(rounding)
    kind, last = TOKEN_CONVS[type(conv)], ops[-1]
    fields |= {name: getattr(conv, name) for name in kind.fields.keys() - npu.TokenConv.fields}
    fused = kind(tokens, conv.weights, conv.bias, **fields, element=last.element, clamp=last.clamp)
    _replace(last, builder_for(ops, last)(fused))


def _added(op: npu.Compute) -> tuple[npu.Binary, Value] | None:
    """The sum that alone reads the op's result, and its other term."""
    user = sole_user(op.result)
    if op.clamp or not isinstance(user, npu.Binary) or user.function != "add":
        return None
    terms = (other for own, other in either_way(user) if own is op.result is not other)
    return next(((user, other) for other in terms if user.result.type == op.result.type), None)


def _rounding_of(op: npu.Compute) -> npu.Convert | None:
    """The quantize that alone reads the op's result."""
    user = sole_user(op.result)
    if op.clamp or not isinstance(user, npu.Convert) or user.ties_away:
        return None
    return user if is_activation(user.element) and not user.type.is_narrow else None


def _replace(op: TensorOp, value: Value) -> None:
    op.result.replace_all_uses_with(value)
    erase_dead([op])
