"""What a ranking or a suppression chooses from.

The least rounding swaps its winners, so that rows of its results cannot be held against each other.
"""

from collections.abc import Iterator, Sequence
from itertools import count

from xdsl.ir import Operation

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, shape_of, type_of


def choosers(function: Function) -> list[Operation]:
    """The ops that order the rows of an output. A router's choice is summed away again."""
    found: list[Operation] = []
    for op in function.body.ops:
        if isinstance(op, tf.NonMaxSuppression):
            found.append(op)
        elif isinstance(op, tf.TopKV2):
            later = reachable(_readers(op), _readers) | {op}
            outputs = [value for value in function.outputs.values() if value.owner in later]
            if any(op.k in shape_of(v) for v in outputs) or not any(map(_is_product, later)):
                found.append(op)
    return found


def stop_at_choices(function: Function) -> None:
    """Makes the candidates outputs, in place of all that is chosen from them."""
    decisions = reachable(choosers(function), _sources)
    chosen = reachable(filter(_decides, decisions), _readers) - {function.terminator}
    if not chosen:
        return
    kept = {name: value for name, value in function.outputs.items() if value.owner not in chosen}
    for value in _candidates(function, chosen):
        if _unrounded(value) not in map(_unrounded, kept.values()):
            kept[next(name for name in _names(value, function) if name not in kept)] = value
    function.replace_outputs(kept)
    erase_dead(list(function.body.ops))


def _readers(op: Operation) -> Iterator[Operation]:
    block = op.parent
    assert block is not None
    readers = (use.operation for result in op.results for use in result.uses)
    return filter(None, map(block.find_ancestor_op_in_block, readers))


def _sources(op: Operation) -> Sequence[Operation]:
    owners = () if _is_product(op) else (value.owner for value in op.operands)
    return [owner for owner in owners if isinstance(owner, TensorOp)]


def _is_product(op: Operation) -> bool:
    return isinstance(op, TensorOp) and op.macs > 0


def _decides(op: Operation) -> bool:
    """A threshold or an argmax on the way to a choice is a part of it."""
    if isinstance(op, tf.TopKV2 | tf.NonMaxSuppression):
        return True
    reads_reals = any(type_of(value).is_float for value in op.operands)
    return reads_reals and not any(map(_is_real, op.results))


def _is_real(value: Value) -> bool:
    return type_of(value).is_float or type_of(value).quant is not None


def _candidates(function: Function, chosen: set[Operation]) -> list[Value]:
    operands = (value for op in function.body.ops if op in chosen for value in op.operands)
    entering = [v for v in operands if v.owner not in chosen and quant.real_constant(v) is None]
    return list(filter(_is_real, entering)) or entering


def _unrounded(value: Value) -> Value:
    while isinstance(cast := value.owner, quant.QCast | quant.DCast):
        value = cast.input
    return value


def _names(value: Value, function: Function) -> Iterator[str]:
    """The same before and after rounding, which adds casts to a layer."""
    source = _unrounded(value)
    if isinstance(source.owner, Operation):
        stem = layer_name(source.owner) or source.owner.name
    else:
        stem = function.argument_names[function.arguments.index(source)]
    yield stem
    yield from (f"{stem}#{number}" for number in count(1))
