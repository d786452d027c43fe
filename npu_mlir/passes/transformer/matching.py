"""Small patterns of float npu ops that both fusions look for."""

from collections.abc import Iterator, Sequence
from typing import TypeGuard

import numpy as np
from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.locations import fused
from npu_mlir.ir.op import TensorOp, constant_value, sole_user
from npu_mlir.ir.types import F32, I8, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array


def binary(value: Value, function: str) -> npu.Binary | None:
    """The float op of that function which gives the value, unless it clamps."""
    op = value.owner
    return op if isinstance(op, npu.Binary) and _is_plain(op) and op.function == function else None


def unary(value: Value, *functions: str) -> npu.Unary | None:
    op = value.owner
    return op if isinstance(op, npu.Unary) and _is_plain(op) and op.function in functions else None


def either_way(op: npu.Binary | None) -> Iterator[tuple[Value, Value]]:
    if op is not None:
        yield from ((op.lhs, op.rhs), (op.rhs, op.lhs))


def scalar(value: Value) -> float | None:
    known = constant_value(value)
    return known.item() if known is not None and known.size == 1 and known.dtype == F32 else None


def scaled(value: Value) -> tuple[Value, float] | None:
    """What it is a finite multiple of, and by how much."""
    found = [(x, by) for x, other in either_way(binary(value, "mul")) if (by := scalar(other))]
    if (op := binary(value, "div")) and (by := scalar(op.rhs)):
        found.append((op.lhs, 1 / by))
    return next(((x, by) for x, by in found if x.type == value.type and np.isfinite(by)), None)


def per_channel(value: Value, channels: int) -> Array | None:
    """A finite constant that varies only along the last axis."""
    known = constant_value(value)
    if known is None or known.dtype != F32 or known.shape[-1:] not in ((), (known.size,)):
        return None
    return np.broadcast_to(known.ravel(), channels) if np.isfinite(known).all() else None


def rounded_by_peaks(value: Value, axis: int = -1) -> tuple[Value, npu.Reduce] | None:
    """The floats behind int8 rows that were divided by their peaks, and the op that finds those."""
    op, quant = value.owner, type_of(value).quant
    if not isinstance(op, npu.Convert) or not quant or op.ties_away or quant.dtype != I8:
        return None
    if not (quotient := binary(op.input, "div")) or op.bounds != (-128, 127):
        return None
    peaks, axes = quotient.rhs.owner, (axis % len(shape_of(value)),)
    if not isinstance(peaks, npu.Reduce) or (peaks.function, peaks.axes) != ("max", axes):
        return None
    is_floored = 0 < peaks.bounds[0] < 1 and peaks.bounds[1] == np.inf
    return (quotient.lhs, peaks) if is_floored and sole_user(op.input) is op else None


def swaps_last_axes(op: object) -> TypeGuard[npu.Transpose]:
    last = len(op.perm) - 1 if isinstance(op, npu.Transpose) else 0
    return isinstance(op, npu.Transpose) and op.perm == (*range(last - 1), last, last - 1)


def feeds_only(value: Value, *readers: object) -> bool:
    return all(use.operation in readers for use in value.uses)


def builder_for(ops: Sequence[Operation], place: Operation) -> npu.Builder:
    """For what stands in for the ops, which are in the order of their running."""
    working = (op for op in ops if not (isinstance(op, TensorOp) and op.moves_data))
    return npu.Builder(place, fused([*(op.location for op in working), ops[-1].location]))


def _is_plain(op: npu.Compute) -> bool:
    return not op.clamp and all(type_of(v).dtype == F32 for v in (op.operands[0], op.result))
