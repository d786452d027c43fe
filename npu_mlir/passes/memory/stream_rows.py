"""The `stream-rows` pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement
from npu_mlir.dialects.npu.rolling import ROLLING, frames_of, is_streamed, reaches
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, named
from npu_mlir.ir.op import TensorOp, constant_value, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.targets import target_of


@dataclass(frozen=True)
class StreamRows(Pass):
    """Lets inputs arrive a row at a time, through an `npu.stream`, which `roll-rows` gives a ring.

    `streamed` has their names, with commas between. The default is every input that is an image:
    one of shape [1, rows, columns, channels], or one that the model first reshapes to that.
    """

    name = "stream-rows"
    streamed: str | Sequence[str] = ""

    def run(self, function: Function) -> None:
        if (target := target_of(function)).npu or target.backend:
            raise CompileError(
                f"{target.name} cannot stream rows, since its NPU reads whole tensors from main "
                "memory; drop stream_rows, or choose a target without an NPU"
            )
        placement.forget(function.op, ROLLING, placement.SHARES)
        for name, argument in self._chosen(function).items():
            if not is_streamed(argument):
                _require_rows(name, _insert_stream(name, _as_image(name, argument)))

    def _chosen(self, function: Function) -> dict[str, Value]:
        inputs, given = function.inputs, self.streamed
        names = [*filter(None, given.split(","))] if isinstance(given, str) else map(str, given)
        known, chosen = {name.removesuffix(":0"): name for name in inputs}, {}
        for name in names:
            if (own := known.get(name.removesuffix(":0"))) is None:
                raise CompileError(f"stream_inputs: '{name}' is no input; {suggest(name, inputs)}")
            chosen[own] = inputs[own]
        images = {name: v for name, v in inputs.items() if _is_image(_way_to_image(v)[-1])}
        if not inputs:
            raise CompileError("the model has no input to stream; drop stream_rows")
        return chosen or images or inputs  # the first of these then says why it is no image


def _is_image(value: Value) -> bool:
    shape = shape_of(value)
    return len(shape) == 4 and shape[0] == 1 and shape[1] > 1 and 0 not in shape


def _way_to_image(argument: Value) -> list[Value]:
    """The argument, and what views and functions make of it, up to a last reshape to an image."""
    values, length = [argument], 1
    while isinstance(op := sole_user(values[-1]), TensorOp) and _keeps_order(op):
        values.append(op.result)
        if isinstance(op, npu.Reshape) and _is_image(op.result):
            length = len(values)
    return values[:length]


def _keeps_order(op: TensorOp) -> bool:
    others = (type_of(value) for value in op.operands if constant_value(value) is not None)
    are_scalars = [type.size == 1 and type.rank <= 4 for type in others]
    is_function = op.elementwise and all(are_scalars) and len(are_scalars) == len(op.operands) - 1
    return isinstance(op, npu.View) or is_function


def _as_image(name: str, argument: Value) -> Value:
    """The view of it that has the rows. A reshape moves ahead of the functions before it."""
    way = _way_to_image(argument)
    if not _is_image(way[-1]):
        raise CompileError(
            f"input '{name}' cannot be streamed: its shape is {list(shape_of(argument))}, and rows "
            "need [1, rows, columns, channels]; give it a batch of one, or drop stream_rows"
        )
    image = argument
    if isinstance(last := way[-1].owner, npu.Reshape):
        image = value = npu.Builder.before(last)(npu.Reshape(argument, last.shape))
        for op in (each.owner for each in way[1:]):
            if isinstance(op, TensorOp) and not isinstance(op, npu.Reshape):
                operands = [value if operand in way else operand for operand in op.operands]
                value = npu.Builder(last, op.location)(op.with_operands(operands))
        last.result.replace_all_uses_with(value)
        erase_dead([last])
    while isinstance(view := sole_user(image), npu.Bitcast):
        image = view.result
    return image


def _insert_stream(name: str, image: Value) -> npu.Stream:
    """It stands just before the first reader, and skips the rows that a crop would."""
    uses = list(image.uses)
    block = image.owner.parent if isinstance(image.owner, Operation) else image.owner
    assert block is not None
    first = next((op for op in block.ops if any(op.is_ancestor(u.operation) for u in uses)), None)
    if first is None:
        raise CompileError(f"input '{name}' cannot be streamed: nothing reads it; leave it out")
    rows, uncropped = _crop(first) if len(uses) == 1 else (None, {})
    skipped = (rows.start, shape_of(image)[1] - rows.stop) if rows else (0, 0)
    npu.Builder(first, named(name)).insert(stream := npu.Stream(image, skipped))
    if rows and isinstance(first, TensorOp):
        reader = first.with_(input=stream.result, **uncropped)
        first.result.replace_all_uses_with(npu.Builder.before(first)(reader))
        erase_dead([first])
    else:
        for use in uses:
            use.operation.operands[use.index] = stream.result
    return stream


def _crop(op: Operation) -> tuple[range | None, dict[str, Any]]:
    """The rows that an op keeps, and its fields if its input had no others."""
    if isinstance(op, npu.Slice) and op.strides[1] == 1:
        return op.ranges[1], {"begin": (0, 0, *op.begin[2:])}
    if isinstance(op, npu.ReadsCamera) and op.crop and op.format != "nv12":
        return range(op.crop[0], op.crop[0] + op.crop[2]), {"crop": (0, *op.crop[1:])}
    return None, {}


def _require_rows(name: str, stream: npu.Stream) -> None:
    for frame in frames_of(stream):
        for use in frame.result.uses:
            reads = reaches(reader := use.operation)
            if reads is None or any(v is frame.result and not reach for v, reach in reads):
                raise CompileError(
                    f"input '{name}' cannot be streamed: {_objection(reader)}, or drop stream_rows",
                    layer=layer_name(reader),
                )


def _objection(reader: Operation) -> str:
    if not reader.results:
        return "an output or a state is its whole frame; cut the model with outputs"
    if isinstance(reader, npu.ReadsCamera) and reader.format == "nv12":
        return "nv12 has its chroma after all rows of luma; take rgb888, xrgb8888 or gray"
    if isinstance(reader, npu.Aipp):
        return "a resizer reads a region that is known only at run time; crop it instead"
    if isinstance(reader, npu.Transpose):
        return "npu.transpose needs all its rows at once; give the model an NHWC or camera input"
    return f"{reader.name} needs all its rows at once; cut the model after it with inputs"
