"""Where tensors lie in the arena, as attributes that `plan-memory` writes and emitters read."""

import math
from collections.abc import Sequence

from xdsl.dialects.builtin import DenseArrayBase, i64
from xdsl.ir import Operation

from npu_mlir.dialects.npu.structure import View
from npu_mlir.ir.types import Value

ARENA = "npu.arena"  # on a function: its size in bytes, and the least that any plan could have
OFFSETS = "npu.offsets"  # on an op, for its results; on a function, for its arguments
SCRATCH = "npu.scratch"  # on an op: the offset and size of its kernel's working memory
SHARES = "npu.shares"  # on an op: the indices of the operands whose memory its result shares
STRIDES = "npu.strides"  # on an op whose result lies, with gaps, within another tensor


def read(op: Operation, key: str) -> tuple[int, ...] | None:
    numbers = op.attributes.get(key)
    return tuple(map(int, numbers.get_values())) if isinstance(numbers, DenseArrayBase) else None


def write(op: Operation, key: str, numbers: Sequence[int]) -> None:
    op.attributes[key] = DenseArrayBase.from_list(i64, list(numbers))


def forget(function: Operation, *marks: str) -> None:
    """For a pass that changes lifetimes: void the plan, and the `marks` that relied on them."""
    function.attributes.pop(ARENA, None)
    for op in function.walk() if marks else ():
        for key in marks:
            op.attributes.pop(key, None)


def viewed(value: Value) -> Value:
    """The tensor whose memory a value is."""
    while isinstance(value.owner, View):
        value = value.owner.input
    return value


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def is_dense(shape: Sequence[int], strides: Sequence[int]) -> bool:
    triples = zip(shape, strides, dense_strides(shape), strict=True)
    return all(length == 1 or stride == dense for length, stride, dense in triples)
