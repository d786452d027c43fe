"""Inlines loops of one step, and strips the others of what nothing needs."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value


def simplify_loops(function: Function) -> int:
    """Count the loops that changed."""
    count = 0
    for loop in reversed([op for op in function.walk() if isinstance(op, tf.For)]):
        if loop.count == 1:
            _inline(loop)
            count += 1
        else:
            _bypass_unchanged(loop)
            count += _prune(loop)
    return count


def _inline(loop: tf.For) -> None:
    b, carried = tf.Builder.before(loop), loop.carried
    rows = [b.squeeze(sequence, [0]) for sequence in loop.inputs[carried:]]
    _replace(loop.body.args, [*loop.inputs[:carried], *rows])
    block = loop.parent
    assert block is not None
    for op in list(loop.body.ops)[:-1]:
        block.insert_op_before(loop.body.detach_op(op), loop)
    stacked = [b.expand_dims(row, [0]) for row in loop.yielded[carried:]]
    _replace(loop.results, [*loop.yielded[:carried], *stacked])
    block.erase_op(loop)


def _bypass_unchanged(loop: tf.For) -> None:
    """A carried value that each step hands on as it came is its initial value throughout."""
    for index, initial in enumerate(loop.inputs[: loop.carried]):
        if loop.yielded[index] is loop.body.args[index]:
            _replace([loop.body.args[index], loop.results[index]], [initial, initial])


def _prune(loop: tf.For) -> bool:
    body, carried = loop.body, loop.carried
    outputs, needed = _liveness(loop)
    kept = [i for i in outputs if i < carried]
    rows = [i for i in range(carried, len(body.args)) if body.args[i] in needed]
    if len(outputs) == len(loop.results) and len(kept + rows) == len(body.args):
        return False

    assert body.last_op is not None and loop.parent is not None
    body.last_op.operands = [loop.yielded[i] for i in outputs]
    erase_dead(body.walk())
    for argument in [value for i, value in enumerate(body.args) if i not in kept + rows]:
        body.erase_arg(argument)
    loop.regions[0].detach_block(body)
    initial, sequences = ([loop.inputs[i] for i in indices] for indices in (kept, rows))
    tf.Builder.before(loop).insert(pruned := tf.For.around(body, initial, sequences, loop.count))
    _replace([loop.results[i] for i in outputs], pruned.results)
    loop.parent.erase_op(loop)
    return True


def _liveness(loop: tf.For) -> tuple[list[int], set[Value]]:
    """The indices of the yielded values that matter, and all that the body reads to make them."""
    outputs = {i for i, result in enumerate(loop.results) if result.first_use}
    carried: dict[Value, int] = {value: i for i, value in enumerate(loop.body.args[: loop.carried])}
    needed: set[Value] = set()
    pending = [loop.yielded[i] for i in outputs]
    while pending:
        if (value := pending.pop()) in needed:
            continue
        needed.add(value)
        if value in carried:
            outputs.add(carried[value])
            pending.append(loop.yielded[carried[value]])
        elif isinstance(value.owner, Operation) and value.owner.parent is loop.body:
            pending += [operand for inner in value.owner.walk() for operand in inner.operands]
    return sorted(outputs), needed


def _replace(old: Iterable[Value], new: Sequence[Value]) -> None:
    for value, replacement in zip(old, new, strict=True):
        value.replace_all_uses_with(replacement)
