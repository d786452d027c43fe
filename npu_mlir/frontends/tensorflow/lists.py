"""TensorLists and TensorArrays, which exist only while importing: the IR gets stacked tensors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends.tensorflow.call import Call, NonTensor, Operand, converts
from npu_mlir.ir.op import constant_value, require
from npu_mlir.ir.types import I32, Value, shape_of, type_of

Row = tuple[Value, int]
"""A stacked tensor, and an index along its first axis."""

LONGEST = 1 << 16


@dataclass(frozen=True)
class TensorList(NonTensor):
    """An item that was never set is None, and reads as zeros."""

    description: str = "a list of tensors"
    items: tuple[Row | None, ...] = ()

    def updated(self, rows: Iterable[tuple[int | None, Row]]) -> "TensorList":
        """The list with some items set. An index of None appends."""
        items = list(self.items)
        for index, row in rows:
            position = len(items) if index is None else index
            require(0 <= position < LONGEST, f"a list has no index {position}")
            items += [None] * (position + 1 - len(items))
            items[position] = row
        return TensorList(items=tuple(items))

    def stacked(self, b: tf.Builder, indices: Sequence[int] | None = None) -> Value:
        items = self.items if indices is None else [self.items[index] for index in indices]
        example = next((type_of(item[0]) for item in self.items if item), None)
        if example is None or not items:
            raise CompileError("reads a list that holds nothing; check the number of steps")
        parts = []
        for source, run in groupby(items, lambda item: item[0] if item else None):
            rows = [item[1] if item else 0 for item in run]
            if source:
                parts.append(take_rows(b, source, rows))
            else:
                parts.append(b.constant(np.zeros((len(rows), *example.shape[1:])), example.element))
        return b.concat(parts, 0)


@dataclass(frozen=True)
class Writes(NonTensor):
    """A list inside the loop that fills it: one step's indices (None appends) and items."""

    description: str = "a list that a loop is still filling"
    variable: int = 0
    steps: tuple[tuple[Value | None, Value], ...] = ()


def take_rows(b: tf.Builder, value: Value, rows: Sequence[int]) -> Value:
    """A slice if the rows are evenly spaced, or else a gather."""
    step = rows[1] - rows[0] if rows[1:] else 1
    is_inside = 0 <= min(rows) <= max(rows) < shape_of(value)[0]
    if step and is_inside and list(rows) == list(range(rows[0], stop := rows[-1] + step, step)):
        return b.slice(value, {0: slice(rows[0], stop if stop >= 0 else None, step)})
    return b.gather(value, rows, 0)


def _list(call: Call) -> TensorList:
    """A TensorArray's contents follow its flow, the last operand, and not its handle."""
    operand = call.operands[-1 if call.node.kind.startswith("TensorArray") else 0]
    if not isinstance(operand, TensorList):
        found = operand.description if isinstance(operand, NonTensor) else "a tensor"
        raise CompileError(f"cannot read {found}; pass the value along as a loop variable")
    return operand


def _unset(length: int) -> TensorList:
    require(length <= LONGEST, f"a list of {length} tensors is too long; the limit is {LONGEST}")
    return TensorList(items=(None,) * max(length, 0))


@converts("TensorArrayV3")
def new_array(b: tf.Builder, call: Call) -> list[Operand]:
    return [NonTensor("the handle of a TensorArray"), _unset(call.integer(0))]


@converts("TensorListReserve", "EmptyTensorList")
def new_list(b: tf.Builder, call: Call) -> Operand:
    return _unset(call.integer(1) if call.node.kind == "TensorListReserve" else 0)


@converts("TensorListFromTensor")
def from_tensor(b: tf.Builder, call: Call) -> Operand:
    return TensorList(items=tuple((call[0], row) for row in range(shape_of(call[0])[0])))


@converts("TensorArrayScatterV3")
def scatter_array(b: tf.Builder, call: Call) -> Operand:
    return _list(call).updated((i, (call[2], row)) for row, i in enumerate(call.integers(1)))


@converts("TensorListScatterIntoExistingList")
def scatter_list(b: tf.Builder, call: Call) -> Operand:
    return _list(call).updated((i, (call[1], row)) for row, i in enumerate(call.integers(2)))


@converts("TensorArrayWriteV3", "TensorListSetItem", "TensorListPushBack")
def write(b: tf.Builder, call: Call) -> Operand:
    appends = call.node.kind == "TensorListPushBack"
    index, item = (None, call[1]) if appends else (call[1], call[2])
    if writes := next((x for x in call.operands if isinstance(x, Writes)), None):
        return Writes(variable=writes.variable, steps=(*writes.steps, (index, item)))
    row = (b.expand_dims(item, [0]), 0)
    return _list(call).updated([(None if appends else call.integer(1), row)])


@converts("TensorArrayReadV3", "TensorListGetItem")
def read(b: tf.Builder, call: Call) -> Value:
    if constant_value(call[1]) is None:
        return b.gather(_list(call).stacked(b), call[1], 0)
    return b.squeeze(_list(call).stacked(b, call.integers(1)), [0])


@converts("TensorArrayGatherV3", "TensorListGather")
def gather(b: tf.Builder, call: Call) -> Value:
    return _list(call).stacked(b, call.integers(1))


@converts("TensorListStack")
def stack(b: tf.Builder, call: Call) -> Value:
    return _list(call).stacked(b)


@converts("TensorArrayConcatV3", "TensorListConcatV2")
def concat(b: tf.Builder, call: Call) -> Value:
    stacked = _list(call).stacked(b)
    return b.reshape(stacked, (-1, *shape_of(stacked)[2:]))


@converts("TensorArraySizeV3", "TensorListLength")
def length(b: tf.Builder, call: Call) -> Value:
    return b.constant(len(_list(call).items), I32)
