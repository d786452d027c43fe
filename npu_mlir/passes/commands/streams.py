"""The commands that pull a streamed input's rows."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from npu_mlir.dialects import cmd, npu
from npu_mlir.dialects.cmd.calls import Call, Rows
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.passes.commands.ir_writer import IrWriter
from npu_mlir.passes.commands.views import View
from npu_mlir.runtime import parameters


def write_pull(op: npu.Stream, w: IrWriter, layer: Value, rows: Rows | None) -> None:
    """One turn of the stream's chain."""
    if rows is None:
        raise error_at(op, "is in no chain; run roll-rows, or compile with stream_rows")
    _pull(op, w, layer, range(op.skipped[0], op.skipped[0] + op.type.shape[1]), rows)


@contextmanager
def skipping_rows(w: IrWriter, layers: Mapping[npu.Stream, Value]) -> Iterator[None]:
    """Around a chain: the rows that its streams skip still arrive, and pass through their rings."""
    for op, layer in layers.items():
        _skip(op, w, layer, range(op.skipped[0]))
    yield
    for op, layer in layers.items():
        height = shape_of(op.input)[1]
        _skip(op, w, layer, range(height - op.skipped[1], height))


def _skip(op: npu.Stream, w: IrWriter, layer: Value, part: range) -> None:
    if part:
        each = Rows(cmd.Affine().within(w.depth, 1), 1)
        with w.loop(len(part)):
            _pull(op, w, layer, part, each)


def _pull(op: npu.Stream, w: IrWriter, layer: Value, part: range, rows: Rows) -> None:
    """`rows` count within that `part` of the input's."""

    def by_rows(view: View) -> cmd.Access:
        length = view.shape[2] * view.shape[3]
        return view.with_axes((len(part), 1, length), (length, 0, 1)).access

    source, ring = by_rows(w.view(op.input).sliced(1, part)), by_rows(w.view(op.result))
    call = Call("copy", parameters.Map(), ring, (source,), layer=layer, rows=rows)
    w.builder.insert(cmd.Pull.of(call))
