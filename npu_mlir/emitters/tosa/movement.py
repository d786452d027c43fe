"""Data movement as TOSA operators."""

from collections.abc import Sequence

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tosa.writer import TosaWriter, convert
from npu_mlir.ir.types import BOOL, I8, I16, I32, Shape, Value, shape_of
from npu_mlir.passes.export.building import around


@convert.register
def _(op: npu.Bitcast, w: TosaWriter) -> Tensor:
    return w.add_reshape(w.held(op.input), op.type)


@convert.register
def _(op: npu.Transpose, w: TosaWriter) -> Tensor:
    return w.add("TRANSPOSE", [w.read(op.input)], op.type, perms=op.perm)


@convert.register
def _(op: npu.Slice, w: TosaWriter) -> Tensor:
    """SLICE has no strides, so each stride becomes an axis, of which the first element is kept."""
    spans = [abs(indices[-1] - indices[0]) + 1 for indices in op.ranges]
    tensor = w.slice(w.read(op.input), [min(indices) for indices in op.ranges], spans)
    for axis, (stride, count) in enumerate(zip(op.strides, op.shape, strict=True)):
        if stride < 0:
            tensor = w.add("REVERSE", [tensor], tensor.type, axis=axis)
        if (step := abs(stride)) > 1:
            before, _, after = around(tensor.type.shape, axis)
            widths = [(step - 1) * (i == axis) for i in range(op.type.rank)]
            padded = pad(w, tensor, [0] * len(widths), widths, 0)
            split = w.reshape(padded, (before, count, step, after))
            kept = w.slice(split, (0, 0, 0, 0), (before, count, 1, after))
            tensor = w.reshape(kept, (*op.shape[: axis + 1], *spans[axis + 1 :]))
    return tensor


@convert.register
def _(op: npu.Broadcast, w: TosaWriter) -> Tensor:
    return broadcast(w, op.input, op.shape)


def broadcast(w: TosaWriter, value: Value, shape: Shape) -> Tensor:
    tensor = w.read(value, (1,) * (len(shape) - len(shape_of(value))) + shape_of(value))
    return _tiled(w, tensor, shape)


def _tiled(w: TosaWriter, tensor: Tensor, shape: Shape) -> Tensor:
    if tensor.type.shape == shape:
        return tensor
    multiples = [new // old for new, old in zip(shape, tensor.type.shape, strict=True)]
    return w.add("TILE", [tensor, w.shape(multiples)], tensor.type.reshaped(shape))


@convert.register
def _(op: npu.Pad, w: TosaWriter) -> Tensor:
    return pad(w, w.read(op.input), op.before, op.after, op.stored_value.item())


def pad(
    w: TosaWriter, tensor: Tensor, before: Sequence[int], after: Sequence[int], value: float
) -> Tensor:
    widths = np.transpose([before, after])
    type = tensor.type.reshaped(tuple((tensor.type.shape + widths.sum(1)).tolist()))
    inputs = [tensor, w.shape(widths.ravel().tolist()), w.constant([value], type.dtype)]
    return w.add("PAD", inputs, type)


@convert.register
def _(op: npu.Gather, w: TosaWriter) -> Tensor:
    indices, length = w.read(op.indices), op.source.shape[op.axis]
    if indices.data is not None:
        indices = w.constant(indices.data.astype(np.int64) % length, I32)
    elif not 0 <= (ends := w.intervals[op.indices])[0] <= ends[1] < length:
        # TOSA neither clamps indices nor counts them from the end
        indices = w.apply("MINIMUM", w.apply("MAXIMUM", indices, -length), length - 1)
        is_negative = w.apply("GREATER", 0, indices)
        indices = w.apply("SELECT", is_negative, w.apply("ADD", indices, length), indices)
    return gather(w, w.read(op.input), indices, op.axis)


def gather(w: TosaWriter, tensor: Tensor, indices: Tensor, axis: int) -> Tensor:
    """The result has three axes."""
    if tensor.type.dtype == BOOL:  # which GATHER lacks in TOSA 1.0
        return w.cast(gather(w, w.cast(tensor, I8), indices, axis), BOOL)
    (before, _, after), count = (shape := around(tensor.type.shape, axis)), indices.type.size
    rows = _tiled(w, w.reshape(indices, (1, count)), (before, count))
    type = tensor.type.reshaped((before, count, after))
    return w.add("GATHER", [w.reshape(tensor, shape), rows], type)


@convert.register
def _(op: npu.Concat, w: TosaWriter) -> Tensor:
    parts = [w.read(value) for value in op.inputs]
    if op.type.dtype != I16:
        return w.add("CONCAT", parts, op.type, axis=op.axis)
    wide = [w.cast(part, I32) for part in parts]  # MLIR finds no CONCAT of int16 in TOSA 1.0
    return w.cast(w.add("CONCAT", wide, op.type.holding(I32), axis=op.axis), op.type.element)
