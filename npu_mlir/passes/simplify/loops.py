"""Inlines loops of one step, and strips the others of what nothing needs."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value


def simplify_loops(function: Function) -> int:
    """Count the loops that changed."""
    if not (loops := _loops(function)):
        return 0
    single_steps = [loop for loop in loops if loop.count == 1]
    for loop in single_steps:
        _inline(loop)
    for loop in _loops(function):
        _bypass_unchanged(loop)
    return len(single_steps) + _prune(function)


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


def _sources(value: Value) -> Sequence[Value]:
    owner = value.owner
    if isinstance(owner, tf.For):
        index = owner.results.index(value)
        return [owner.body.args[index] if index < owner.carried else owner.yielded[index]]
    if isinstance(owner, Operation):
        return owner.operands
    if not isinstance(loop := owner.parent_op(), tf.For):
        return []
    index = owner.args.index(value)
    return [loop.inputs[index], *loop.yielded[: loop.carried][index : index + 1]]


def _prune(function: Function) -> int:
    needed = reachable(function.returned, _sources)  # not a carried value that only feeds itself
    loops = [
        loop
        for loop in _loops(function)
        if not needed.issuperset([*loop.body.args, *_outlets(loop)])
    ]
    # Unneeded values read each other across loops, so all let go before any is erased.
    for loop in loops:
        assert loop.body.last_op is not None
        loop.operands = _keep(loop.inputs, loop.body.args, needed)
        loop.body.last_op.operands = _keep(loop.yielded, _outlets(loop), needed)
    erase_dead(function.walk())
    for loop in loops:
        if function.op.is_ancestor(loop):
            _rebuild(loop, needed)
    return len(loops)


def _rebuild(loop: tf.For, needed: set[Value]) -> None:
    body, results = loop.body, _keep(loop.results, _outlets(loop), needed)
    carried = len(needed.intersection(body.args[: loop.carried]))
    for argument in set(body.args) - needed:
        body.erase_arg(argument)
    loop.regions[0].detach_block(body)
    pruned = tf.For.around(body, loop.inputs[:carried], loop.inputs[carried:], loop.count)
    tf.Builder.before(loop).insert(pruned)
    _replace(results, pruned.results)
    erase_dead([loop])


def _outlets(loop: tf.For) -> list[Value]:
    """Where each yielded value goes."""
    return [*loop.body.args[: loop.carried], *loop.results[loop.carried :]]


def _keep(values: Iterable[Value], keys: Iterable[Value], needed: set[Value]) -> list[Value]:
    return [value for value, key in zip(values, keys, strict=True) if key in needed]


def _loops(function: Function) -> list[tf.For]:
    """Inner ones first."""
    return [op for op in function.walk() if isinstance(op, tf.For)][::-1]


def _replace(old: Iterable[Value], new: Sequence[Value]) -> None:
    for value, replacement in zip(old, new, strict=True):
        value.replace_all_uses_with(replacement)
