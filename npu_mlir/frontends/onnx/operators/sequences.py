"""Sequences of tensors, as PyTorch's lists are exported. They are resolved during import."""

from functools import partial

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.movement import positive
from npu_mlir.frontends.extents import joined
from npu_mlir.frontends.onnx.call import Call, Table
from npu_mlir.ir.types import I64, Value, shape_of

TABLE = Table()
_LIMITS = "the sequence is neither an input nor an output of the model"


@TABLE.add("SequenceConstruct", "SequenceEmpty", limits=_LIMITS)
def construct(call: Call) -> Value:
    return _sequence(call, call.values)


@TABLE.add("SplitToSequence", limits=_LIMITS)
def split(call: Call) -> Value:
    b, axis = call.b, positive(call.get("axis", 0), call[0])
    if call.optional(1) is None and not call.get("keepdims", 1):
        return _sequence(call, b.unstack(call[0], axis))
    given = np.array(1) if call.optional(1) is None else call.known(1, "split")
    total, lengths = shape_of(call[0])[axis], given.tolist()
    if given.ndim == 0:
        lengths = [min(lengths, total - start) for start in range(0, total, lengths)]
    return _sequence(call, b.split(call[0], lengths, axis))


@TABLE.add("SequenceInsert", limits=_LIMITS)
def insert(call: Call) -> Value:
    items = _items(call)
    items.insert(_position(call, 2, len(items)), call[1])
    return _sequence(call, items)


@TABLE.add("SequenceErase", limits=_LIMITS)
def erase(call: Call) -> Value:
    items = _items(call)
    del items[_position(call, 1, -1)]
    return _sequence(call, items)


@TABLE.add("SequenceAt", limits=_LIMITS)
def item(call: Call) -> Value:
    return _items(call)[_position(call, 1, 0)]


@TABLE.add("SequenceLength", limits=_LIMITS)
def length(call: Call) -> Value:
    return call.b.constant(len(_items(call)), I64)


@TABLE.add("ConcatFromSequence", limits=_LIMITS)
def join(call: Call) -> Value:
    combine = call.b.stack if call.get("new_axis", 0) else partial(joined, call.b)
    return combine(_items(call), call.need("axis"))


def _sequence(call: Call, items: list[Value]) -> Value:
    stand_in = call.b.constant(len(items), I64)
    call.surroundings.sequences[stand_in] = items
    return stand_in


def _items(call: Call) -> list[Value]:
    if call[0] not in call.surroundings.sequences:
        raise CompileError("its input is not a sequence; cut the graph at a tensor")
    return list(call.surroundings.sequences[call[0]])


def _position(call: Call, index: int, default: int) -> int:
    return default if call.optional(index) is None else int(call.known(index, "position").item())
