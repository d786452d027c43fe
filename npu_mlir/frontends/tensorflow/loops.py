"""While nodes become counted loops, which stay rolled.

The body is built once. Its counters are then evaluated and removed: what it read by a counter
becomes a sequence, and what it wrote to a list becomes a stacked result.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from xdsl.ir import Block, Operation

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.tensorflow.call import Call, Operand, converts, tensor_of
from npu_mlir.frontends.tensorflow.counters import Counters
from npu_mlir.frontends.tensorflow.lists import Row, TensorList, Writes, take_rows
from npu_mlir.frontends.tensorflow.nodes import Body, origin, producers_of
from npu_mlir.ir.op import require
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, type_of

_LOOPS = ("While", "StatelessWhile")


@converts(*_LOOPS)
def while_loop(b: tf.Builder, call: Call) -> list[Operand]:
    body, results = call.attribute("body"), list(call.operands)
    inner, arguments = tf.Builder(block := Block(), b.location), list(call.operands)
    changing = [i for i in range(len(arguments)) if not _is_invariant(body, i)]
    lists = {i: x for i in changing if isinstance(x := arguments[i], TensorList)}
    tensors = {
        i: block.insert_arg(call[i].type, len(block.args)) for i in changing if i not in lists
    }
    for i in changing:
        arguments[i] = Writes(variable=i) if i in lists else tensors[i]
    (condition,) = call.run(inner, call.attribute("cond"), arguments)
    updated = call.run(inner, body, arguments)

    initial: dict[Value, Value] = {argument: call[i] for i, argument in tensors.items()}
    following: dict[Value, Value] = {a: tensor_of(updated[i]) for i, a in tensors.items()}
    for argument, value in following.items():
        change = f"a variable changes from {type_of(argument)} to {type_of(value)}"
        require(argument.type == value.type, f"{change}; collect the steps in a TensorArray")
    _hoist_invariants(b, block)
    counters = Counters(block, initial, following, tensor_of(condition))
    if not counters.count:
        for op in block.ops:
            op.drop_all_references()
        return results

    loop = _Loop(b, block, counters)
    for argument in following:
        if argument not in counters.final:
            loop.carry(argument, initial[argument], following[argument])
    plans = {i: _plan(loop, counters, lists[i], updated[i], i) for i in lists}
    loop.finish()
    for i, argument in tensors.items():
        is_counter = argument in counters.final
        results[i] = b.constant(counters.final[argument]) if is_counter else loop.last[argument]
    for i, plan in plans.items():
        results[i] = lists[i].updated((index, loop.row(*place)) for index, place in plan.items())
    return results


def _is_invariant(body: Body, index: int) -> bool:
    """Whether a variable comes out as it went in, perhaps by way of inner loops."""
    producers = producers_of(body.nodes)
    tensor = body.results[index]
    for _ in range(len(producers) + 1):
        node = producers.get(tensor := origin(producers, tensor))
        if node is None or node.kind not in _LOOPS:
            break
        if not _is_invariant(node.raw["body"], position := node.outputs.index(tensor)):
            break
        tensor = node.inputs[position]
    return tensor == body.arguments[index]


def _hoist_invariants(b: tf.Builder, block: Block) -> None:
    assert isinstance(b.place, Block)
    for op in list(block.ops):
        if not any(_is_in(block, value) for inner in op.walk() for value in inner.operands):
            b.place.add_op(block.detach_op(op))


def _is_in(block: Block, value: Value) -> bool:
    return value.owner is block or value.owner.parent is block


def _plan(
    loop: "_Loop", counters: Counters, before: TensorList, writes: Operand, variable: int
) -> dict[int, tuple[Value, int]]:
    """For each index that the loop sets in a list, the item and the step that write it last."""
    if not isinstance(writes, Writes) or writes.variable != variable:
        raise CompileError(
            "the loop replaces a list, which is not supported; write to it one item at a time"
        )
    tables = [(counters.table(index) if index else None, item) for index, item in writes.steps]
    plan, length = {}, len(before.items)
    for step, (table, item) in product(range(counters.count), tables):
        index = length if table is None else int(table[step])
        plan[index], length = (item, step), max(length, index + 1)
    for item, step in plan.values():
        loop.keep(item, step)
    return plan


class _Loop:
    """Turns a traced body into a `tf.For`."""

    def __init__(self, b: tf.Builder, block: Block, counters: Counters) -> None:
        self._b, self._block, self._counters = b, block, counters
        self._carried: dict[Value, tuple[Value, Value]] = {}
        self._first_kept: dict[Value, int] = {}
        self._rows: dict[Value, tuple[Value, int]] = {}
        self.last: dict[Value, Value] = {}
        """Each carried argument's value after the loop."""

    def carry(self, argument: Value, initial: Value, following: Value) -> None:
        self._carried[argument] = initial, following

    def keep(self, item: Value, step: int) -> None:
        """Ask for a value of the body as it was at one step."""
        self._first_kept[item] = min(step, self._first_kept.get(item, step))

    def row(self, item: Value, step: int) -> Row:
        stacked, first_step = self._rows[item]
        return stacked, step - first_step

    def finish(self) -> None:
        b, block, count = self._b, self._block, self._counters.count
        stacked = [item for item, step in self._first_kept.items() if step < count - 1]
        holders = {item: self._holder(item) for item in self._first_kept if item not in stacked}
        following = [value for _, value in self._carried.values()]
        block.add_op(tf.Yield((*following, *stacked)))
        erase_dead(list(block.ops))
        sequences = self._replace_counters()
        erase_dead(list(block.ops))
        for counter in self._counters.final:
            block.erase_arg(next(argument for argument in block.args if argument is counter))
        initial = [value for value, _ in self._carried.values()]
        b.insert(loop := tf.For.around(block, initial, sequences, count))
        self.last = dict(zip(self._carried, loop.results, strict=False))
        for item, result in zip(stacked, loop.results[len(initial) :], strict=True):
            self._rows[item] = result, 0
        for item, holder in holders.items():
            self._rows[item] = b.expand_dims(self.last[holder], [0]), count - 1

    def _holder(self, item: Value) -> Value:
        """A carried argument that ends as `item`, so that earlier steps need no room."""
        for argument, (_, following) in self._carried.items():
            if following is item:
                return argument
        type = type_of(item)
        argument = self._block.insert_arg(item.type, len(self._block.args))
        self.carry(argument, self._b.constant(np.zeros(type.shape), type.element), item)
        return argument

    def _replace_counters(self) -> Sequence[Value]:
        """Give the body a sequence for each use of a counter."""
        b, block, counters = self._b, self._block, self._counters
        sequences = []

        def replace(value: Value, sequence: Value) -> None:
            sequences.append(sequence)
            value.replace_all_uses_with(block.insert_arg(value.type, len(block.args)))

        def computed() -> list[Operation]:
            return [op for op in block.ops if not any(map(counters.varies, op.results))]

        for op in computed():
            if isinstance(op, tf.GatherV2) and self._reads_a_row(op):
                rows = counters.table(op.indices).tolist()
                replace(op.result, take_rows(b, b.move_axis(op.input, op.axis, 0), rows))
                block.erase_op(op)
        read = (value for op in computed() for inner in op.walk() for value in inner.operands)
        for value in dict.fromkeys(filter(counters.varies, read)):
            replace(value, b.constant(counters.table(value)))
        return sequences

    def _reads_a_row(self, op: tf.GatherV2) -> bool:
        is_outside = not _is_in(self._block, op.input)
        return is_outside and self._counters.varies(op.indices) and not type_of(op.indices).rank
