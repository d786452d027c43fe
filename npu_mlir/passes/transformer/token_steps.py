"""Collects the ops before a value that one `npu.tokenwise` can do."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.types import F32, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.transformer.matching import (
    binary,
    either_way,
    feeds_only,
    per_channel,
    scalar,
    unary,
)

ACTIVATIONS = ("gelu", "gelu_tanh", "swish")


@dataclass
class TokenSteps:
    """From `value` on. `ops` are in the order of their running, and may start with its readers."""

    value: Value
    ops: list[Operation] = field(default_factory=list)
    gate: Value | None = None
    function: str = "none"
    epsilon: float = 0.0
    gains: Array = field(default_factory=lambda: np.ones(1, F32))
    offsets: Array = field(default_factory=lambda: np.zeros(1, F32))
    block: int = 1

    def extend(self) -> "TokenSteps":
        """As far back as nothing else reads what lies between."""
        self._rotation()
        while self._is_own() and (self._reshape() or self._affine()):
            pass
        if self._is_own():
            _ = self._layer_norm() or self._rms_norm() or self._activation() or self._gated()
        return self

    def built(self, b: npu.Builder, shape: tuple[int, ...], **fields: Any) -> Value:
        """For tokens of that shape."""
        tables = {"gains": (self.gains, 1), "offsets": (self.offsets, 0)}
        fields |= {
            name: np.broadcast_to(table, shape[-1]).astype(F32)
            for name, (table, usual) in tables.items()
            if np.any(table != usual)
        }
        fields |= {"function": self.function, "epsilon": self.epsilon, "block": self.block}
        gate = None if self.gate is None else b.reshape(self.gate, shape)
        return b(npu.Tokenwise(b.reshape(self.value, shape), gate, **fields))

    def _is_own(self) -> bool:
        return not self.ops or feeds_only(self.value, *self.ops)

    def _take(self, value: Value, *ops: Operation) -> bool:
        self.value, self.ops = value, [*ops, *self.ops]
        return True

    def _rotation(self) -> None:
        if isinstance(op := self.value.owner, npu.Hadamard) and self._is_own():
            self.gains, self.block = op.factors, op.block
            self._take(op.input, op)

    def _reshape(self) -> bool:
        op = self.value.owner
        keeps_tokens = isinstance(op, npu.Reshape) and op.source.shape[-1:] == op.shape[-1:]
        return isinstance(op, npu.Reshape) and keeps_tokens and self._take(op.input, op)

    def _affine(self) -> bool:
        op = binary(self.value, "mul") or binary(self.value, "add")
        for x, other in either_way(op):
            table = per_channel(other, shape_of(self.value)[-1])
            if op and table is not None and x.type == self.value.type:
                with np.errstate(over="ignore"):
                    product = self.gains * table
                    folded = self.offsets + product if op.function == "add" else product
                if not np.isfinite(folded).all():
                    return False
                if op.function == "add":
                    self.offsets = folded
                else:
                    self.gains = folded
                return self._take(x, op)
        return False

    def _layer_norm(self) -> bool:
        op = self.value.owner
        if not isinstance(op, npu.Normalize) or op.clamp or type_of(op.input).dtype != F32:
            return False
        if op.axes != (op.type.rank - 1,):
            return False
        self.function, self.epsilon = "layer_norm", op.epsilon
        return self._take(op.input, op)

    def _rms_norm(self) -> bool:
        for x, spread, ops in _over_roots(self.value):
            for mean, other in either_way(total := binary(spread, "add")):
                epsilon, reduce = scalar(other), mean.owner
                if epsilon is None or not total or not _is_mean_of_token(reduce):
                    continue
                assert isinstance(reduce, npu.Reduce)
                if (square := unary(reduce.input, "square")) and square.input is x:
                    self.function, self.epsilon = "rms_norm", epsilon
                    return self._take(x, square, reduce, total, *ops)
        return False

    def _activation(self) -> bool:
        if not (op := unary(self.value, *ACTIVATIONS)):
            return False
        self.function = op.function
        return self._take(op.input, op)

    def _gated(self) -> bool:
        for x, gate in either_way(op := binary(self.value, "mul")):
            if op and unary(x, *ACTIVATIONS) and x.type == gate.type and x.has_one_use():
                self.gate = gate
                return self._take(x, op) and self._activation()
        return False


def _over_roots(value: Value) -> list[tuple[Value, Value, list[Operation]]]:
    """The ways in which it is one value over the root of another, with the ops of each."""
    found: list[tuple[Value, Value, list[Operation]]] = []
    if (op := binary(value, "div")) and (root := unary(op.rhs, "sqrt")):
        found.append((op.lhs, root.input, [root, op]))
    for x, gain in either_way(op := binary(value, "mul")):
        if op and (root := unary(gain, "rsqrt")):
            found.append((x, root.input, [root, op]))
        if op and (inverse := unary(gain, "reciprocal")) and (root := unary(inverse.input, "sqrt")):
            found.append((x, root.input, [root, inverse, op]))
    return [each for each in found if each[0].type == value.type]


def _is_mean_of_token(op: object) -> bool:
    if not isinstance(op, npu.Reduce) or op.clamp:
        return False
    return (op.function, op.axes, op.type.dtype) == ("mean", (op.type.rank - 1,), F32)
