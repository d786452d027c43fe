"""Common subexpression elimination."""

from collections import ChainMap
from collections.abc import Hashable

from xdsl.ir import Block

from npu_mlir.ir.function import Function
from npu_mlir.ir.loop import Loop
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value


def merge_duplicates(function: Function) -> int:
    """Replace each op that repeats an earlier one, and count them."""
    return _merge_in(function.body, ChainMap())


def _merge_in(block: Block, seen: ChainMap[Hashable, Value]) -> int:
    count = 0
    for op in list(block.ops):
        if isinstance(op, Loop):
            count += _merge_in(op.body, seen.new_child())
        elif isinstance(op, TensorOp):
            key = (op.name, tuple(op.operands), frozenset(op.properties.items()), op.result.type)
            if (first := seen.setdefault(key, op.result)) is not op.result:
                op.result.replace_all_uses_with(first)
                block.erase_op(op)
                count += 1
    return count
