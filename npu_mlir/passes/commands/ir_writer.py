"""Writes calls as cmd ops, with a layer for each npu op."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr
from xdsl.ir import Block, Operation, Region

from npu_mlir.dialects import cmd, npu
from npu_mlir.dialects.cmd.calls import MAX_LOOP_DEPTH, Call
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.dialects.npu import schedule
from npu_mlir.ir.arrays import FrozenArray
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.frozen import frozen
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands.views import View
from npu_mlir.passes.commands.writer import CallWriter


class IrWriter(CallWriter):
    """`op` is the op that errors speak of."""

    def __init__(self, block: Block, op: Operation) -> None:
        super().__init__()
        self.builder, self.op = cmd.Builder(block), op
        self._constants: dict[FrozenArray, Value] = {}
        self._alias_at: LocationAttr | None = None

    def buffer(self, array: Array) -> Value:
        """Equal elements are stored once, whatever their shape, as tied weights are."""
        array = frozen(array)
        if (elements := FrozenArray(array.reshape(-1))) not in self._constants:
            self._constants[elements] = self.builder.constant(array)
        return self._constants[elements]

    @contextmanager
    def loop(self, count: int) -> Iterator[None]:
        if self.depth == MAX_LOOP_DEPTH:
            raise error_at(
                self.op, f"needs more than {MAX_LOOP_DEPTH} nested loops; merge some axes"
            )
        self.depth += 1
        with self.builder.loop(count):
            yield
        self.depth -= 1

    def emit(self, call: Call) -> None:
        if self._alias_at is None:
            self.builder.call(call)
        else:
            self.builder.insert(cmd.Alias.of(call)).location = self._alias_at

    def copy(self, source: View, destination: View) -> None:
        """Nothing is copied to where it lies already."""
        on_the_host = schedule.engine_of(self.op) == "host"
        if on_the_host and _coincide(source.broadcast(destination.shape), destination):
            self.alias(source, destination)
        else:
            super().copy(source, destination)

    def alias(self, source: View, destination: View, location: LocationAttr = UNKNOWN_LOC) -> None:
        if (source.buffer, source.offset) != (destination.buffer, destination.offset):
            self._alias_at = location
            super().copy(source, destination)
            self._alias_at = None

    def declare_layer(self, op: Operation) -> Value:
        fields = _report_on(op) if isinstance(op, TensorOp) else {}
        layer = cmd.Layer.make(result=cmd.LayerType(), op=op.name, **fields)
        layer.location, layer.result.name_hint = op.location, "layer"
        if isinstance(op, CustomOp):
            layer.add_region(Region(_alone(op)))
        return self.builder.insert(layer).result


def _coincide(first: View, second: View) -> bool:
    """For views of one shape."""

    def start(view: View) -> object:
        op = view.buffer.owner
        is_placed = isinstance(op, cmd.Alloc) and op.offset is not None
        return (cmd.memory_of(view.buffer), view.offset.plus(op.offset)) if is_placed else op

    axes = zip(first.shape, first.strides, second.strides, strict=True)
    same_steps = first.ring == second.ring and all(n == 1 or a == b for n, a, b in axes)
    return same_steps and start(first) == start(second)


def _report_on(op: TensorOp) -> dict[str, object]:
    narrows = isinstance(op, npu.Convert) and (op.quantizes or op.type.dtype == np.float16)
    dtype = (op.type if narrows else type_of(op.data_operands[0])).dtype
    steps, outer = [], op.parent_op()
    while isinstance(outer, npu.For):
        steps.append(outer.count)
        outer = outer.parent_op()
    return {
        "precision": dtype.name.replace("float", "fp"),
        "macs": op.macs * math.prod(steps),
        "tile": schedule.tiling_of(op).tile,
        "fallback": schedule.text(op, schedule.FALLBACK),
        "sparse": isinstance(op, npu.Conv) and op.is_sparse,
    }


def _alone(op: CustomOp) -> Block:
    """A copy of the op, on arguments and on copies of its constants, which its kernel may read."""
    block, inside = Block(), dict[Value, Value]()
    for value in dict.fromkeys(op.operands):
        if isinstance(value.owner, npu.Constant):
            block.add_op(value.owner.clone(inside))
        else:
            inside[value] = block.insert_arg(value.type, len(block.args))
    block.add_op(copy := op.clone(inside))
    copy.attributes = {key: at for key, at in copy.attributes.items() if not key.startswith("npu.")}
    return block
