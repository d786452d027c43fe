"""Operator limits. One entry of a target file gives the decision, the message and the manual."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from npu_mlir.dialects import npu
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import shape_of, type_of
from npu_mlir.numerics.functions import BINARY, REDUCTIONS, UNARY


def _window(op: TensorOp, field: str) -> Sequence[int]:
    return getattr(op.window, field) if isinstance(op, npu.Conv | npu.AippConv | npu.Pool) else ()


def _filter(op: TensorOp) -> Sequence[int]:
    return op.filter_shape if isinstance(op, npu.Conv) else ()


def _batch(op: TensorOp) -> Sequence[int]:
    return op.type.shape[:1] if op.type.rank == 4 else ()


def _pooled_area(op: TensorOp) -> Sequence[int]:
    return op.extents[1:2] if isinstance(op, npu.AlongAxes) else ()


def _is_spatial(op: TensorOp) -> bool:
    return max(_window(op, "kernel"), default=1) > 1


def _adds_residual(op: TensorOp) -> bool:
    return isinstance(op, npu.Conv) and op.residual is not None


# What a limit can bound. A measure gives no values for an op that it does not apply to.
MEASURES: dict[str, Callable[[TensorOp], Sequence[int]]] = {
    "batch": _batch,
    "channels": lambda op: shape_of(op.operands[0])[-1:],
    "kernel side": lambda op: _window(op, "kernel"),
    "kernel area": lambda op: [math.prod(_window(op, "kernel"))],
    "kernel volume": lambda op: [math.prod(_filter(op)[:3])],
    "channels of a group": lambda op: _filter(op)[2:3] if _is_spatial(op) else (),
    "channels of a 1x1 kernel": lambda op: () if _is_spatial(op) else _filter(op)[2:3],
    "stride": lambda op: _window(op, "strides"),
    "stride with a residual": lambda op: _window(op, "strides") if _adds_residual(op) else (),
    "stride with dilation": lambda op: (
        _window(op, "strides") if max(_window(op, "dilations"), default=1) > 1 else ()
    ),
    "kernel side over stride": lambda op: [
        -(-k // s) for k, s in zip(_window(op, "kernel"), _window(op, "strides"), strict=True)
    ],
    "dilation": lambda op: _window(op, "dilations"),
    "padding": lambda op: _window(op, "padding"),
    "reduced length": _pooled_area,
}


def kinds_of(op: TensorOp) -> list[str]:
    """The names by which a limit can mean an op: `any`, `pool` or `pool.max`."""
    kind, function = op.name.removeprefix("npu."), getattr(op, "function", None)
    if isinstance(op, npu.Conv | npu.AippConv):  # however its operands are stored
        kind = "depthwise" if isinstance(op, npu.Depthwise) else "conv"
    return ["any", kind, *([f"{kind}.{function}"] if function else [])]


def known_kinds() -> list[str]:
    functions: dict[str, Iterable[str]] = {
        "unary": UNARY,
        "binary": BINARY,
        "reduce": REDUCTIONS,
        "pool": ("max", "mean"),
    }
    return [
        "any",
        *(op.name.removeprefix("npu.") for op in npu.DIALECT.operations),
        *(f"{kind}.{function}" for kind, names in functions.items() for function in names),
    ]


def engine_for(op: TensorOp) -> str:
    """The engine that runs an op, if the target has no objection."""
    if isinstance(op, npu.Routine):
        return "host"
    own = op.runs_on if isinstance(op, CustomOp) else None
    return own or ("matrix" if op.macs else "vector")


def computes_plain_integers(op: TensorOp) -> bool:
    if isinstance(op, CustomOp):
        return all(type_of(value).is_plain_integer for value in op.data_operands)
    return isinstance(op, npu.Unary | npu.Binary | npu.Reduce) and op.on_plain_integers


def precisions_of(op: TensorOp) -> list[str]:
    """The precisions that an op computes in. Moving data takes none."""
    if op.moves_data:
        return []
    signals = [op.input] if isinstance(op, npu.Conv) else op.data_operands  # not its residual
    types = [*map(type_of, signals), *([op.type] if isinstance(op, npu.Convert) else [])]
    return [
        f"{'fp' if type.is_float else 'int'}{8 * type.dtype.itemsize}"
        for type in types
        if type.is_float or type.quant
    ]


@dataclass(frozen=True)
class Limit:
    """The NPU runs `ops` only if their `measure` is within bounds; without one, never."""

    ops: tuple[str, ...]
    measure: str = ""
    most: int = 0
    one_of: tuple[int, ...] = ()

    @property
    def rule(self) -> str:
        if not self.measure:
            return "the NPU has no such operator"
        bound = f"one of {', '.join(map(str, self.one_of))}" if self.one_of else ""
        return f"{self.measure} must be {bound or f'at most {self.most}'}"

    def violation(self, op: TensorOp) -> str | None:
        if not set(self.ops) & set(kinds_of(op)):
            return None
        if not self.measure:
            return self.rule
        for value in MEASURES[self.measure](op):
            if value not in self.one_of if self.one_of else value > self.most:
                return f"{self.rule}, but is {value}"
        return None
