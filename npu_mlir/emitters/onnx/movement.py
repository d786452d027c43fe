"""Data movement as ONNX operators."""

from npu_mlir.dialects import npu
from npu_mlir.emitters.export.onnx_format import TO_NCHW, TO_NHWC
from npu_mlir.emitters.export.writer import Tensor
from npu_mlir.emitters.onnx.writer import OnnxWriter, convert
from npu_mlir.ir.types import F32, I16, I32, I64


@convert.register
def _(op: npu.Bitcast, w: OnnxWriter) -> Tensor:
    (source,), type, _ = w.follow(op)
    return w.add("Identity", [source], type)


@convert.register
def _(op: npu.Transpose, w: OnnxWriter) -> Tensor:
    """The changes of layout at the ends of a model that came as NCHW cost nothing."""
    if op.perm == TO_NCHW:
        return w.image(op.input)
    source = w.read(op.input)
    if op.perm == TO_NHWC:
        w.writes_image(op)
        return source
    return w.transpose(source, op.perm)


@convert.register
def _(op: npu.Slice, w: OnnxWriter) -> Tensor:
    (source,), type, order = w.follow(op)
    ranges = [op.ranges[axis] for axis in order]
    # A negative end counts from the far side.
    ends = [indices.stop if indices.stop >= 0 else -op.source.size - 1 for indices in ranges]
    numbers = [r.start for r in ranges], ends, range(len(order)), [r.step for r in ranges]
    return w.move("Slice", [source, *map(w.ints, numbers)], type)


@convert.register
def _(op: npu.Broadcast, w: OnnxWriter) -> Tensor:
    (source,), type, _ = w.follow(op)
    return w.move("Expand", [source, w.ints(type.shape)], type)


@convert.register
def _(op: npu.Pad, w: OnnxWriter) -> Tensor:
    (source,), type, order = w.follow(op)
    widths = w.ints([side[axis] for side in (op.before, op.after) for axis in order])
    if type.is_plain_integer and type.dtype == I16:  # which ONNX Runtime cannot pad
        inputs = [w.cast(source, I32), widths, w.constant(op.value, I32)]
        return w.cast(w.add("Pad", inputs, type.holding(I32)), I16)
    value = w.constant(op.value, F32 if type.quant else type.dtype)
    return w.move("Pad", [source, widths, value], type)


@convert.register
def _(op: npu.Gather, w: OnnxWriter) -> Tensor:
    indices, length = w.read(op.indices), op.source.shape[op.axis]
    if indices.data is None:  # ONNX does not clamp indices
        indices = w.cast(indices, I64)
        indices = w.add("Clip", [indices, w.ints(-length), w.ints(length - 1)], indices.type)
    return w.move("Gather", [w.read(op.input), indices], op.type, axis=op.axis)


@convert.register
def _(op: npu.Concat, w: OnnxWriter) -> Tensor:
    operands, type, order = w.follow(op)
    return w.move("Concat", operands, type, axis=order.index(op.axis))
