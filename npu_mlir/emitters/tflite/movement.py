"""Data movement as TFLite operators."""

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.tflite.writer import TfliteWriter, convert


@convert.register
def _(op: npu.Bitcast, w: TfliteWriter) -> Tensor:
    return w.add_reshape(w.held(op.input), op.type)


@convert.register
def _(op: npu.Transpose, w: TfliteWriter) -> Tensor:
    return w.add("TRANSPOSE", [w.read(op.input), w.ints(op.perm)], op.type)


@convert.register
def _(op: npu.Slice, w: TfliteWriter) -> Tensor:
    source, begin = w.read(op.input), w.ints(op.begin)
    if set(op.strides) == {1}:
        return w.add("SLICE", [source, begin, w.ints(op.shape)], op.type)
    ends = [indices[-1] + np.sign(indices.step) for indices in op.ranges]
    to_the_start = sum(1 << axis for axis, end in enumerate(ends) if end < 0)
    inputs = [source, begin, w.ints(ends), w.ints(op.strides)]
    return w.add("STRIDED_SLICE", inputs, op.type, end_mask=to_the_start)


@convert.register
def _(op: npu.Broadcast, w: TfliteWriter) -> Tensor:
    return w.add("BROADCAST_TO", [w.read(op.input), w.ints(op.shape)], op.type)


@convert.register
def _(op: npu.Pad, w: TfliteWriter) -> Tensor:
    inputs = [w.read(op.input), w.ints(np.transpose([op.before, op.after]))]
    if not op.value:
        return w.add("PAD", inputs, op.type)
    return w.add("PADV2", [*inputs, w.constant(op.stored_value, op.type.element)], op.type)


@convert.register
def _(op: npu.Gather, w: TfliteWriter) -> Tensor:
    indices, length = w.read(op.indices), op.source.shape[op.axis]
    if indices.data is not None:
        indices = w.ints(indices.data.astype(np.int64) % length)
    else:  # TFLite neither clamps indices nor counts them from the end
        inside = _in_turn(w, indices, MAXIMUM=-length, MINIMUM=length - 1)
        wrap = _in_turn(w, inside, MINIMUM=0, MAXIMUM=-1, MUL=-length)
        indices = w.add("ADD", [inside, wrap], inside.type)
    return w.add("GATHER", [w.read(op.input), indices], op.type, axis=op.axis)


def _in_turn(w: TfliteWriter, tensor: Tensor, **steps: int) -> Tensor:
    """Applies binary operators, each with a number."""
    for kind, number in steps.items():
        tensor = w.add(kind, [tensor, w.ints(number)], tensor.type)
    return tensor


@convert.register
def _(op: npu.Concat, w: TfliteWriter) -> Tensor:
    return w.add("CONCATENATION", [w.read(value) for value in op.inputs], op.type, axis=op.axis)
