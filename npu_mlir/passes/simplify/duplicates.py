"""Common subexpression elimination."""

from collections.abc import Hashable

from xdsl.ir import Block

from npu_mlir.ir.function import Function
from npu_mlir.ir.loop import Loop
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value


def merge_duplicates(function: Function) -> int:
    """Replace each op that repeats an earlier one, and count them."""
    return _merge_in(function.body, {})


def _merge_in(block: Block, seen: dict[Hashable, Value]) -> int:
    count, outside = 0, len(seen)
    for op in list(block.ops):
        if isinstance(op, Loop):
            count += _merge_in(op.body, seen)
        elif isinstance(op, TensorOp):
            key = (op.name, tuple(op.operands), frozenset(op.properties.items()), op.type)
            if (first := seen.setdefault(key, result := op.result)) is not result:
                result.replace_all_uses_with(first)
                block.erase_op(op)
                count += 1
    while len(seen) > outside:  # a block's values end with it
        seen.popitem()
    return count
