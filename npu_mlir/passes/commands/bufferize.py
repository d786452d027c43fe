"""The `bufferize` pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.ir import Block, Operation, Region

from npu_mlir.dialects import cmd, npu
from npu_mlir.dialects.cmd import tensors
from npu_mlir.dialects.cmd.calls import Rows
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.dialects.npu.interleaving import is_fused_away, units_of
from npu_mlir.dialects.npu.rolling import is_global_pool, is_streamed, rolling_of
from npu_mlir.dialects.npu.strides import needing_dense
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import zeros
from npu_mlir.ir.locations import error_at, named
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, type_of
from npu_mlir.passes.commands.calls import write_calls, write_running_totals
from npu_mlir.passes.commands.chains import write_chain
from npu_mlir.passes.commands.ir_writer import IrWriter
from npu_mlir.passes.commands.streams import skipping_rows, write_pull
from npu_mlir.passes.commands.views import View
from npu_mlir.targets import target_of

_UNPLACED = "has no place in memory; run plan-memory last, as npu-opt --compile does"
_HINT_LENGTH = 24


@dataclass(frozen=True)
class Bufferize(Pass):
    """Gives each tensor of placed npu IR a buffer at its offset, and each op its kernel calls.

    A chain becomes loops over rows. An op of an NPU, or a group of them, becomes a launch of whole
    calls, which carries its schedule for the passes that follow.
    """

    name = "bufferize"

    def run(self, function: Function) -> None:
        if cmd.is_lowered(function):
            return
        lowered = bufferized(function)
        function.op.detach_region(0).drop_all_references()
        function.op.add_region(lowered.detach_region(0))
        function.op.attributes = lowered.attributes


def is_placed(function: Function) -> bool:
    ops = (op for op in function.walk() if not isinstance(op, npu.Constant | npu.View))
    is_whole = all(placement.OFFSETS in op.attributes for op in ops if op.results)
    return is_whole and placement.ARENA in function.op.attributes


def bufferized(function: Function) -> func.FuncOp:
    """A new function. The given one stays as it is."""
    lowered = function.op.clone_without_regions()
    lowered.detach_region(0)
    lowered.add_region(Region(_Bufferizer(function).body))
    for key in (placement.OFFSETS, schedule.ON_CHIP):
        lowered.attributes.pop(key, None)
    return lowered


class _Bufferizer:
    def __init__(self, function: Function) -> None:
        if (sizes := placement.read(function.op, placement.ARENA)) is None:
            raise error_at(function.op, _UNPLACED)
        self._function, self._arena, self._names = function, sizes[0], function.value_names()
        self._alignment = target_of(function).alignment
        self.body = Block(arg_types=function.body.arg_types)
        self._w = IrWriter(self.body, function.op)
        self._layers: dict[Operation, Value] = {}
        self._scratch: dict[Operation, cmd.Access] = {}
        self._inputs()
        self._block(function.body)
        self._outputs()

    def _inputs(self) -> None:
        function, w = self._function, self._w
        offsets = self._offsets(function.op, function.arguments)
        for old, new, offset in zip(function.arguments, self.body.args, offsets, strict=True):
            size = type_of(old).nbytes
            if is_streamed(old):  # assign-addresses lines the streams up
                op = cmd.Input.make(new, result=cmd.buffer_type(cmd.Buffer("stream", size)))
            else:
                self._require_inside(function.op, old, offset, size)
                type = cmd.buffer_type(cmd.Buffer("main", size))
                op = cmd.Input.make(new, result=type, offset=offset)
            buffer = w.builder.insert(op).result
            w.views[old] = View.dense(self._named(buffer, old), type_of(old))
        if function.states:
            with w.builder.inside(cmd.Reset):
                w.begin(function.op)
                for state in (function.arguments[index] for index in function.states):
                    w.fill(zeros(type_of(state).reshaped(())), w.view(state))

    def _outputs(self) -> None:
        """A state's next value lies where the state does, so no other result may be its old one."""
        function, w, end = self._function, self._w, self._function.terminator
        w.op, homes = end, list(function.returned)
        w.begin(end)
        for argument, result in function.states.items():
            w.alias(w.view(homes[result]), w.view(function.arguments[argument]), end.location)
            homes[result] = function.arguments[argument]
        states = {function.arguments[index] for index in function.states}
        if any(placement.viewed(value) in states for value in function.outputs.values()):
            raise error_at(end, "returns a state that the run overwrites; run plan-memory again")
        outputs = (cmd.Output.make(w.view(value).buffer, result=value.type) for value in homes)
        returned = func.ReturnOp(*(w.builder.insert(op).result for op in outputs))
        w.builder.insert(returned).location = end.location

    def _block(self, block: Block) -> None:
        w = self._w
        for ops in units_of(block):
            for op in ops:
                self._declare(op)
            chain = {op: r for op in ops if isinstance(op, TensorOp) and (r := rolling_of(op))}
            if chain:
                w.op = ops[0]
                streams = {op: self._layers[op] for op in chain if isinstance(op, npu.Stream)}
                with skipping_rows(w, streams):
                    write_chain(w, chain, self._calls)
            elif isinstance(ops[0], npu.For):
                self._loop(ops[0])
            elif schedule.engine_of(ops[-1]) == "host":
                for op in ops:
                    self._calls(op)
            elif type_of(ops[-1].results[0]).size:
                tiling, prefetch = (
                    schedule.tiling_of(ops[-1]),
                    schedule.PREFETCH in ops[0].attributes,
                )
                with w.builder.inside(cmd.Launch, **tiling._asdict(), prefetch=prefetch) as launch:
                    launch.location = ops[-1].location
                    for op in ops:
                        self._calls(op, keeps_rows=len(ops) > 1)

    def _calls(self, op: Operation, rows: Rows | None = None, keeps_rows: bool = False) -> None:
        self._w.op, keeps_rows = op, keeps_rows or rows is not None
        self._w.begin(op, keeps_rows, self._layers[op], rows, self._scratch.get(op))
        if rows and isinstance(op, npu.Pool | npu.Reduce) and is_global_pool(op):
            write_running_totals(op, self._w)
        elif isinstance(op, npu.Stream):
            write_pull(op, self._w, self._layers[op], rows)
        else:
            write_calls(op, self._w)

    def _loop(self, loop: npu.For) -> None:
        """Carried values live where the loop's results do, and the body updates them there."""
        w, results = self._w, [self._w.view(result) for result in loop.results]
        w.op = loop
        w.begin(loop, layer=self._layers[loop])
        for index, (argument, outer) in enumerate(zip(loop.body.args, loop.inputs, strict=True)):
            if index < loop.carried:
                w.copy(w.view(outer), results[index])
            w.views[argument] = (
                results[index] if index < loop.carried else w.view(outer).row(w.depth)
            )
        rows = [result.row(w.depth) for result in results[loop.carried :]]
        stacked = list(zip(loop.yielded[loop.carried :], rows, strict=True))
        w.views |= {value: row for value, row in stacked if _is_stored_in_its_row(value, loop)}
        with w.loop(loop.count):
            self._block(loop.body)
            w.op = loop
            w.begin(loop, layer=self._layers[loop])
            for value, row in stacked:
                w.copy(w.view(value), row)
            for value, result in zip(loop.yielded[: loop.carried], results, strict=False):
                w.alias(w.view(value), result)

    def _declare(self, op: Operation) -> None:
        w, offsets = self._w, self._offsets(op, op.results)
        self._layers[op] = w.declare_layer(op)
        for value, offset in zip(op.results, offsets, strict=True):
            if value not in w.views:
                w.views[value] = self._allocate(op, value, offset)
        if scratch := placement.read(op, placement.SCRATCH):
            buffer = w.builder.alloc("main", scratch[1], scratch[0])
            buffer.name_hint, self._scratch[op] = (
                "scratch",
                cmd.Access(buffer, tensors.table(scratch[1])),
            )

    def _allocate(self, op: Operation, value: Value, offset: int) -> View:
        type, rolling, b = type_of(value), rolling_of(op), self._w.builder
        ring = rolling.ring if rolling else 0
        strides = placement.read(op, placement.STRIDES) or placement.dense_strides(type.shape)
        for other in () if placement.is_dense(type.shape, strides) else needing_dense(value):
            raise error_at(
                other, f"cannot follow the gaps of {placement.STRIDES}; run plan-memory again"
            )
        shape = (1, ring, *type.shape[2:]) if ring and type.rank == 4 else type.shape
        last = sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
        size = (last + 1) * type.dtype.itemsize if type.size else 0
        if is_fused_away(value):
            buffer = b.alloc("main", size)
        elif (kept := placement.read(op, schedule.KEPT)) and schedule.engine_of(op) != "host":
            if kept[0] % self._alignment:
                raise error_at(
                    op, f"cannot be kept at offset {kept[0]}; run the schedule pass again"
                )
            buffer = b.alloc("shared", size, kept[0])
        else:
            self._require_inside(op, value, offset, size)
            buffer = b.alloc("main", size, offset)
        return View(self._named(buffer, value), cmd.Affine(), type, strides, ring)

    def _named(self, buffer: Value, tensor: Value) -> Value:
        assert isinstance(buffer.owner, Operation)
        buffer.owner.location = named(name := self._names[tensor])
        words = re.sub(r"\W+", ".", name[-_HINT_LENGTH:], flags=re.ASCII).replace("_", ".")
        buffer.name_hint = words.lstrip(".0123456789") or "tensor"
        return buffer

    def _offsets(self, op: Operation, values: Sequence[Value]) -> Sequence[int]:
        if len(offsets := placement.read(op, placement.OFFSETS) or ()) != len(values):
            raise error_at(op, _UNPLACED)
        return offsets

    def _require_inside(self, op: Operation, value: Value, offset: int, size: int) -> None:
        if not 0 <= offset <= self._arena - size or offset % type_of(value).dtype.itemsize:
            raise error_at(
                op, f"{type_of(value)} cannot lie at offset {offset}; run plan-memory again"
            )


def _is_stored_in_its_row(value: Value, loop: npu.For) -> bool:
    """An NPU stores a step's part of a sequence there at once, which spares the host a copy."""
    op = value.owner
    if not isinstance(op, TensorOp) or op.parent is not loop.body or not value.has_one_use():
        return False
    return schedule.engine_of(op) != "host" and placement.SHARES not in op.attributes
