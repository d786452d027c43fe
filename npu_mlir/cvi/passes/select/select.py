"""The `cvi-select` pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa.views import ITEM_SIZES, View
from npu_mlir.cvi.passes.select.elementwise import LOWERINGS
from npu_mlir.cvi.passes.select.frames import Frames, Piece, Plan, Region
from npu_mlir.cvi.passes.select.layouts import Layouts
from npu_mlir.cvi.passes.select.pools import write_pool
from npu_mlir.cvi.passes.select.products import write_product
from npu_mlir.cvi.passes.select.tasks import Task, refusal, tasks_of
from npu_mlir.cvi.passes.select.writer import Source, StepWriter
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import tensors
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, type_of
from npu_mlir.runtime.parameters import TYPES, Bounds

_STORAGE = {"int8": "i8", "uint8": "ui8", "float32": "bf16"}
_WINDOWS = {
    **dict.fromkeys(("conv_int", "conv_real", "depthwise_int", "depthwise_real"), write_product),
    **dict.fromkeys(("reduce_int", "reduce_real"), write_pool),
}


@dataclass(frozen=True)
class Select(Pass):
    """Turns each layer's calls into a step of instructions, and lays its buffer out by channels.

    Floats become bf16. The CPU casts float inputs and outputs: straight from or to int8 where that
    has no zero point, and otherwise through bf16. A call that the chip cannot run is refused.

    With `exact`, convolutions, means and additions of int8 round as their kernels do, for more
    commands. Without it, a result's zero point joins the bias, and an addition's weights are bytes.
    """

    name = "cvi-select"
    changes_numbers = True
    exact: bool = True

    def run(self, function: Function) -> None:
        if not cmd.is_lowered(function):
            raise error_at(function.op, "has no commands to select from; run bufferize first")
        if not cvi.has_ops(function):
            _Selection(function).run(self.exact)


class _Selection:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._tasks = tasks_of(function)
        self._old = list(function.body.ops)
        if function.states:
            name = function.argument_names[next(iter(function.states))]
            raise error_at(
                function.op, f"the board's runtime keeps no states; make '{name}' an input"
            )
        for op in (op for task in self._tasks for op in task.commands):
            _require_known(op)
        self._first_output = next(op for op in self._old if isinstance(op, cmd.Output))
        self._b = cmd.Builder(self._first_output)
        self._homes: dict[Value, Value] = {}
        self._pinned: set[Value] = set()

    def run(self, exact: bool) -> None:
        for op in self._old:
            if isinstance(op, cmd.Alloc):
                op.set("offset", None)
        casts = [
            cast
            for op in self._old
            if isinstance(op, cmd.Input | cmd.Output)
            for cast in self._end(op)
        ]
        frames = Frames(self._tasks, cvi.lanes_of(self._function))
        self._sizes, self._layouts = frames.sizes, Layouts(frames, self._pinned)
        self._w = StepWriter(self._b, cvi.chip_of(self._function), exact)
        for cast in (cast for cast in casts if cast.source_type == "f32"):
            self._b.insert(cast)
        for plan in frames.plans:
            self._write(plan)
        for cast in (cast for cast in casts if cast.source_type != "f32"):
            self._b.insert(cast)
        for op in reversed(self._old):
            is_unused = isinstance(op, cmd.Alloc | cmd.Constant) and not op.result.first_use
            if isinstance(op, cmd.Command | cmd.For) or (
                is_unused and not isinstance(op, cmd.Input)
            ):
                Rewriter.erase_op(op)
            elif isinstance(op, cmd.Layer) and op.precision == "fp32":
                op.set("precision", "bf16")

    def _end(self, op: cmd.Input | cmd.Output) -> list[cvi.Cast]:
        """The CPU takes over each plain cast, and the other layers get a copy in bf16."""
        is_input = isinstance(op, cmd.Input)
        buffer, type = (
            (op.result, type_of(op.argument))
            if isinstance(op, cmd.Input)
            else (op.buffer, type_of(op.result))
        )
        if type.dtype.name not in _STORAGE or not type.size:
            raise error_at(op, f"the chip's ends hold some int8, uint8 or float32, not {type}")
        self._pinned.add(buffer)
        if not type.is_float:
            return []
        own = [
            t
            for t in self._tasks
            if any(at.buffer is buffer for c in t.commands for at in c.call.accesses())
        ]
        plain = [t for t in own if _is_plain_cast(t, "quantize" if is_input else "dequantize")]
        casts = [self._plain_cast(task) for task in plain if is_input or len(own) == 1]
        if len(casts) < len(own):
            self._homes[buffer] = self._copy_of(buffer, 2 * type.size)
            layer = self._b.insert(cmd.Layer.make(result=cmd.LayerType(), op="cvi.cast"))
            layer.location, layer.result.name_hint = _owner(buffer).location, "layer"
            ends = (buffer, self._homes[buffer])[:: 1 if is_input else -1]
            read, written = ("f32", "bf16") if is_input else ("bf16", "f32")
            casts.append(
                cvi.Cast.make(*ends, layer.result, source_type=read, destination_type=written)
            )
        return casts

    def _plain_cast(self, task: Task) -> cvi.Cast:
        self._tasks.remove(task)
        call, (source, result) = task.call, (at.buffer for at in task.call.accesses())
        self._pinned |= {source, result}
        operands = source, result, *filter(None, [call.layer])
        if call.kernel == "quantize":
            scale = float(np.float32(1 / call.parameters.scale))
            return cvi.Cast.make(*operands, destination_type="i8", scale=scale)
        return cvi.Cast.make(*operands, source_type="i8", scale=call.parameters.scale)

    def _copy_of(self, buffer: Value, size: int) -> Value:
        copy = cmd.Builder(_owner(buffer)).alloc("main", size)
        copy.name_hint, _owner(copy).location = buffer.name_hint, _owner(buffer).location
        return copy

    def _write(self, plan: Plan) -> None:
        call = plan.pieces[0].job.op.call
        steps = [plan.pieces] if plan.is_whole else [[piece] for piece in plan.pieces]
        for pieces in steps:
            region = (
                self._layouts.whole(call.output.buffer) if plan.is_whole else pieces[0].regions[-1]
            )
            with self._w.step(self._view(region, call.output), call.layer):
                for piece in pieces:
                    self._write_piece(piece)

    def _write_piece(self, piece: Piece) -> None:
        call = piece.job.op.call
        accesses = {at.buffer: at for at in reversed(list(call.accesses()))}
        inputs = [self._source(region, accesses[region.at.buffer]) for region in piece.regions[:-1]]
        result = self._view(piece.regions[-1], call.output)
        if call.kernel in _WINDOWS:
            _WINDOWS[call.kernel](self._w, piece, inputs, result)
        else:
            LOWERINGS[call.kernel](self._w, piece.job, inputs, result)

    def _source(self, region: Region, access: cmd.Access) -> Source:
        if not isinstance(constant := access.buffer.owner, cmd.Constant):
            return self._view(region, access)
        shape = [
            n if stride else 1 for n, stride in zip(region.shape, region.at.strides, strict=True)
        ]
        places = region.at.offset + np.tensordot(region.at.strides, np.indices(shape), 1)
        return np.asarray(constant.value.reshape(-1)[places])

    def _view(self, region: Region, access: cmd.Access) -> View:
        buffer, dtype = access.buffer, _STORAGE[TYPES[access.tensor.type].name]
        if buffer not in self._homes:
            size = self._sizes[buffer] * ITEM_SIZES[dtype]
            self._homes[buffer] = self._copy_of(buffer, size) if dtype == "bf16" else buffer
        return self._layouts.view(region, self._homes[buffer], dtype)


def _owner(value: Value) -> Operation:
    assert isinstance(value.owner, Operation)
    return value.owner


def _require_known(op: cmd.Command) -> None:
    names: Sequence[str] = [TYPES[at.tensor.type].name for at in op.call.accesses()]
    if other := next((name for name in names if name not in _STORAGE), None):
        raise refusal(op, f"the chip computes in int8 and bf16, and has no {other}")
    if op.call.kernel not in (*_WINDOWS, *LOWERINGS):
        raise refusal(op, "the chip has no instructions for it")


def _is_plain_cast(task: Task, kernel: str) -> bool:
    """Of a whole tensor in its own order, with nothing but a scale."""
    call = task.call
    if call.kernel != kernel or task.commands[0].loops:
        return False
    source, result = call.accesses()
    stored = result if kernel == "quantize" else source
    bounds = Bounds(-128, 127) if kernel == "quantize" else Bounds()
    is_whole = all(
        tensors.nbytes(at.tensor) == cmd.buffer_of(at.buffer).size for at in (source, result)
    )
    is_plain = TYPES[stored.tensor.type] == np.int8 and not stored.tensor.zero_point
    in_order = tensors.strides(source.tensor) == tensors.strides(result.tensor)
    return is_whole and is_plain and in_order and call.parameters.bounds == bounds
