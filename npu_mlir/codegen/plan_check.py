"""Proves that a memory plan overwrites no tensor before its last read.

It replays the function's reads and writes at the addresses that the commands use, and knows nothing
of the lifetimes, shares and leads from which the planner chose them.
"""

from collections.abc import Callable, Sequence
from itertools import groupby

from xdsl.ir import Block, BlockArgument, Operation

from npu_mlir.codegen.views import View
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement
from npu_mlir.dialects.npu.rolling import Rolling, is_global_pool, reaches, rolling_of, row_count
from npu_mlir.dialects.npu.strides import needing_dense
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.memory.replay import Footprint, Replay

_WAY_OUT = "run plan-memory again, or change the function before the memory passes"


def check_plan(function: Function, view_of: Callable[[Value], View]) -> None:
    """Raises a CompileError at the first op that would read other bytes than it means to."""
    for op in function.walk():
        if placement.STRIDES in op.attributes and _footprint(view_of(op.results[0])).axes:
            for other in needing_dense(op.results[0]):
                raise error_at(other, f"cannot follow the gaps of {placement.STRIDES}; {_WAY_OUT}")
    accesses = _Accesses(view_of)
    accesses.run(function)
    if (fault := accesses.replay.first_fault()) is None:
        return
    reader, (source, _), writer = fault
    names = function.value_names()
    what = "its scratch" if isinstance(source, Operation) else f"'{names[source]}'"
    if writer is None:
        raise error_at(reader, f"reads rows of {what} that are not there; run roll-rows again")
    by = "an input" if writer is function.op else f"'{layer_name(writer) or writer.name}'"
    raise error_at(reader, f"reads {what} after {by} has overwritten it; {_WAY_OUT}")


class _Accesses:
    """The data are tensors and ops' scratch: whole, or by rows while a chain computes them."""

    def __init__(self, view_of: Callable[[Value], View]) -> None:
        self.replay = Replay[Operation, tuple[Value | Operation, int | None]]()
        self._view_of = view_of
        self._footprints: dict[Value, Footprint] = {}

    def run(self, function: Function) -> None:
        for argument in function.arguments:
            self._write(function.op, argument)
        self._block(function.body)
        self._read(function.terminator, function.returned)
        for index, result in function.states.items():
            state = function.arguments[index]
            self._require_at(function.terminator, function.returned[result], state)

    def _block(self, block: Block) -> None:
        ops = [op for op in list(block.ops)[:-1] if not isinstance(op, npu.Constant | npu.View)]
        for number, run in groupby(ops, lambda op: r.chain if (r := rolling_of(op)) else None):
            if number is not None:
                self._chain({o: r for o in run if isinstance(o, TensorOp) and (r := rolling_of(o))})
                continue
            for op in run:
                if isinstance(op, npu.For):
                    self._loop(op)
                else:
                    self._op(op)

    def _op(self, op: Operation) -> None:
        """A kernel may write anywhere in its result before it reads, unless it reads in step."""
        self._use_scratch(op)
        in_step = {value for value in op.operands if self._is_read_in_step(op, value)}
        self._read(op, list(in_step))
        for written in self._written(op):
            self.replay.write(op, written)
        self._read(op, [value for value in op.operands if value not in in_step])
        for result in op.results:
            self.replay.define((result, None))
        self._read_scratch(op)

    def _is_read_in_step(self, op: Operation, value: Value) -> bool:
        is_residual = isinstance(op, npu.Conv) and value is op.residual and value is not op.input
        return (
            isinstance(op, TensorOp)
            and (op.elementwise or is_residual)
            and type_of(value).size == op.type.size
            and self._footprint(value) == self._footprint(op.result)
        )

    def _written(self, op: Operation) -> list[Footprint]:
        """Nothing is copied to where it lies already."""
        if isinstance(op, npu.Slice | npu.Copy):
            source, result = self._view_of(op.input), self._view_of(op.result)
            for axis, indices in enumerate(op.ranges if isinstance(op, npu.Slice) else ()):
                source = source.sliced(axis, indices)
            return [] if source.is_same_memory(result) else [self._footprint(op.result)]
        if not isinstance(op, npu.Concat):
            return [self._footprint(result) for result in op.results]
        whole, end, parts = self._view_of(op.result), 0, []
        for value in op.inputs:
            start, end = end, end + shape_of(value)[op.axis]
            part = whole.sliced(op.axis, range(start, end))
            parts += [] if self._view_of(value).is_same_memory(part) else [_footprint(part)]
        return parts

    def _loop(self, loop: npu.For) -> None:
        """The second step shows what the first one overwrote."""
        carried, stacked = loop.results[: loop.carried], loop.results[loop.carried :]
        for initial, result in zip(loop.inputs, carried, strict=False):
            if self._footprint(initial) != self._footprint(result):
                self.replay.write(loop, self._footprint(result))
            self._read(loop, [initial])
            self.replay.define((result, None))
        for result in stacked:
            self._write(loop, result)
        for _ in range(min(loop.count, 2)):
            self._block(loop.body)
            for result in stacked:
                self._read(loop, [result])
                self._write(loop, result)
            self._read(loop, loop.yielded)
            for value, result in zip(loop.yielded, carried, strict=False):
                self._require_at(loop, value, result)
                self.replay.define((result, None))

    def _chain(self, chain: dict[TensorOp, Rolling]) -> None:
        """A turn comes at the end of its period, after those of shorter periods."""
        turns = []
        for place, (op, rolling) in enumerate(chain.items()):
            _, period, lead, _, band = rolling
            for first in range(-(-lead % band), row_count(op), band):
                rows = range(max(first, 0), min(first + band, row_count(op)))
                turns.append((((first - lead) // band + 1) * period, period, place, op, rows))
        reads = {op: reaches(op) for op in chain}
        for *_, op, rows in sorted(turns, key=lambda turn: turn[:3]):
            if (operands := reads[op]) is None:
                raise error_at(op, "cannot work by rows; run roll-rows again")
            self._write_turn(op, rows)
            for value, reach in operands:
                if reach is None:
                    self._read(op, [value])
                    continue
                for row in reach.inputs(rows, shape_of(value)[1]):
                    data = (value, row) if value.owner in chain else (_source(value), None)
                    self._read_data(op, data, self._row(value, row))
            self._read_scratch(op)
        for op, rolling in chain.items():
            if not rolling.ring and not is_global_pool(op):
                for row in range(row_count(op)):
                    self._read_data(op, (op.result, row), self._row(op.result, row))
                self.replay.define((op.result, None))

    def _write_turn(self, op: TensorOp, rows: range) -> None:
        """A global pool keeps its totals in its scratch from turn to turn."""
        if (has_totals := is_global_pool(op)) and rows.start:
            self._read_scratch(op)
        self._use_scratch(op)
        if not has_totals:
            for row in rows:
                self.replay.write(op, self._row(op.result, row))
                self.replay.define((op.result, row))
        elif rows.stop == row_count(op):
            self._write(op, op.result)

    def _use_scratch(self, op: Operation) -> None:
        if scratch := placement.read(op, placement.SCRATCH):
            self.replay.write(op, Footprint(scratch[0], scratch[1]))
            self.replay.define((op, None))

    def _read_scratch(self, op: Operation) -> None:
        if scratch := placement.read(op, placement.SCRATCH):
            self.replay.read(op, (op, None), Footprint(scratch[0], scratch[1]))

    def _write(self, op: Operation, value: Value) -> None:
        self.replay.write(op, self._footprint(value))
        self.replay.define((value, None))

    def _read(self, op: Operation, values: Sequence[Value]) -> None:
        for value in values:
            source = _source(value)
            self._read_data(op, (source, None), self._footprint(source))

    def _read_data(self, op: Operation, data: tuple[Value, int | None], at: Footprint) -> None:
        if at.length:
            self.replay.read(op, data, at)

    def _require_at(self, op: Operation, value: Value, home: Value) -> None:
        """No command copies a state, or a carried value, back to where it is next read."""
        if self._footprint(value) != self._footprint(home):
            raise error_at(op, f"leaves a carried value away from its place; {_WAY_OUT}")

    def _footprint(self, value: Value) -> Footprint:
        if value not in self._footprints:
            is_constant = isinstance(placement.viewed(value).owner, npu.Constant)
            self._footprints[value] = _NOTHING if is_constant else _footprint(self._view_of(value))
        return self._footprints[value]

    def _row(self, value: Value, row: int) -> Footprint:
        if isinstance(_source(value).owner, npu.Constant):
            return _NOTHING
        view = self._view_of(value)
        size, slot = view.type.dtype.itemsize, row % view.ring if view.ring else row
        offset = view.address.offset + slot * view.strides[1] * size
        return Footprint.strided(offset, view.shape[2:], view.strides[2:], size)


_NOTHING = Footprint(0, 0)


def _footprint(view: View) -> Footprint:
    if not view.type.size:
        return _NOTHING
    size = view.type.dtype.itemsize
    return Footprint.strided(view.address.offset, view.shape, view.strides, size)


def _source(value: Value) -> Value:
    """The tensor that holds a value. In a loop's body that is a result, or a whole sequence."""
    value = placement.viewed(value)
    if isinstance(value, BlockArgument) and isinstance(loop := value.block.parent_op(), npu.For):
        is_carried = value.index < loop.carried
        return loop.results[value.index] if is_carried else _source(loop.inputs[value.index])
    return value
