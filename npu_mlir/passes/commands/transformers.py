"""The kernel calls of a transformer's fused ops."""

from dataclasses import replace

from npu_mlir.dialects import npu
from npu_mlir.ir.types import Value
from npu_mlir.passes.commands.views import View
from npu_mlir.passes.commands.writer import CallWriter

# Threads share a call's rows. With fewer queries than this, those are the heads.
MANY_QUERIES = 24


def write_attention(op: npu.Attention, w: CallWriter) -> None:
    views = []
    for value, (shape, offset, strides) in zip(op.data_operands, op.views, strict=True):
        whole = w.view(value)
        start = whole.offset.plus(offset * whole.type.dtype.itemsize)
        views.append(replace(whole, offset=start).with_axes(shape, strides))
    result, rows_are_heads = w.view(op.result), op.score_shape[2] < MANY_QUERIES
    if rows_are_heads != op.heads_first:
        result = result.transposed((0, 2, 1, 3))
    mask = None if op.mask is None else w.view(op.mask).broadcast(op.score_shape)
    kernel, parameters, _ = op.kernel_call()
    w.call(
        kernel, parameters._replace(rows_are_heads=int(rows_are_heads)), [*views, result], [mask]
    )


def write_tokenwise(op: npu.Tokenwise, w: CallWriter) -> None:
    kernel, parameters, tables = op.kernel_call()
    others = [_rows(op.gate, w) if op.gate else None, *map(w.constant, tables)]
    w.call(kernel, parameters, [_rows(op.input, w), _rows(op.result, w)], others)


def write_token_conv(op: npu.TokenConv, w: CallWriter) -> None:
    kernel, parameters, tables = op.kernel_call()
    multipliers, offsets, *own = map(w.constant, tables)
    residual = _rows(op.residual, w) if op.residual else None
    others = [w.table(op.weights), w.table(op.bias), multipliers, None, residual]
    others += [next(iter(own), None), offsets]
    w.call(kernel, parameters, [_rows(op.input, w), _rows(op.result, w)], others)


def _rows(tokens: Value, w: CallWriter) -> View:
    view = w.view(tokens)
    return view.reshaped((view.type.size // view.shape[-1], 1, view.shape[-1]))
