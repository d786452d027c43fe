"""The kernel calls of each npu op."""

import math
from dataclasses import replace
from functools import singledispatch

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.dialects.cmd.kernels import CUSTOM
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.dialects.npu.compute import alignment_of, factor_of, optional_factor
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import F16, I8, shape_of, type_of
from npu_mlir.numerics import integer_functions as integer
from npu_mlir.numerics.functions import REDUCTIONS
from npu_mlir.numerics.micro_activations import sigmoid_knots
from npu_mlir.numerics.quantization import Quant
from npu_mlir.numerics.window import Window
from npu_mlir.passes.commands.camera import camera_parameters, over_margins, planes
from npu_mlir.passes.commands.transformers import write_attention, write_token_conv, write_tokenwise
from npu_mlir.passes.commands.views import View, coalesce
from npu_mlir.passes.commands.writer import CallWriter
from npu_mlir.runtime import parameters as p


@singledispatch
def write_calls(op: Operation, w: CallWriter) -> None:
    raise error_at(op, "has no kernel; lower it to npu ops")


write_calls.register(npu.Attention, write_attention)
write_calls.register(npu.TokenConv, write_token_conv)
write_calls.register(npu.Tokenwise, write_tokenwise)


@write_calls.register
def _(op: npu.Constant | npu.View, w: CallWriter) -> None:
    """These only name memory."""


@write_calls.register
def _(op: npu.Copy | npu.Broadcast, w: CallWriter) -> None:
    w.copy(w.view(op.input), w.view(op.result))


@write_calls.register
def _(op: npu.Transpose, w: CallWriter) -> None:
    w.copy(w.view(op.input).transposed(op.perm), w.view(op.result))


@write_calls.register
def _(op: npu.Slice, w: CallWriter) -> None:
    source = w.view(op.input)
    for axis, indices in enumerate(op.ranges):
        source = source.sliced(axis, indices)
    w.copy(source, w.view(op.result))


@write_calls.register
def _(op: npu.Concat, w: CallWriter) -> None:
    end = 0
    for value in op.inputs:
        start, end = end, end + shape_of(value)[op.axis]
        w.copy(w.view(value), w.view(op.result).sliced(op.axis, range(start, end)))


@write_calls.register
def _(op: npu.Pad, w: CallWriter) -> None:
    inner = w.view(op.result)
    for axis, (start, length) in enumerate(zip(op.before, op.source.shape, strict=True)):
        for margin in (range(start), range(start + length, inner.shape[axis])):
            w.fill(op.stored_value, inner.sliced(axis, margin))
        inner = inner.sliced(axis, range(start, start + length))
    w.copy(w.view(op.input), inner)


@write_calls.register
def _(op: npu.Gather, w: CallWriter) -> None:
    source = w.view(op.input).around(op.axis)
    result = w.view(op.result).reshaped(
        (source.shape[0], type_of(op.indices).size, source.shape[2])
    )
    w.call("gather", p.Map(), [source, result], [w.table(op.indices)])


@write_calls.register
def _(op: npu.Routine, w: CallWriter) -> None:
    def folded(view: View) -> View:
        *outer, columns, channels = (1, 1, *view.shape)
        return view.reshaped((math.prod(outer), columns, channels))

    kernel, parameters, tables = op.kernel_call()
    w.call(kernel, parameters, [*map(folded, _views(op, w))], [*map(w.constant, tables)])


@write_calls.register
def _(op: npu.Scatter | npu.ScatterReduce, w: CallWriter) -> None:
    """The copy is left out where the result lies on the input."""
    w.copy(w.view(op.input), w.view(op.result))
    result, updates = (w.view(value).around(op.axis) for value in (op.result, op.updates))
    w.call(*op.kernel_call()[:2], [result, updates, result], [w.table(op.indices)])


@write_calls.register
def _(op: npu.Select, w: CallWriter) -> None:
    w.elementwise("select", p.Choice(), _views(op, w))


@write_calls.register
def _(op: npu.Compute, w: CallWriter) -> None:
    if (call := op.kernel_call()) is None:
        raise error_at(op, "has no kernel; give its class a kernel_call")
    views, tables = _views(op, w), [w.constant(table) for table in call.tables]
    if op.elementwise:
        w.elementwise(call.kernel, call.parameters, views, tables)
    elif isinstance(op, npu.AlongAxes):  # its axes become the channels
        lines = [view.reshaped(op.extents).transposed((0, 2, 1)) for view in views]
        w.call(call.kernel, call.parameters, lines, tables)
    else:
        rank = max(3, *(view.type.rank for view in views))
        views = [
            v if v.type.rank == rank else v.broadcast((1,) * (rank - v.type.rank) + v.shape)
            for v in views
        ]
        w.call(call.kernel, call.parameters, views, tables)


@write_calls.register
def _(op: npu.Lookup, w: CallWriter) -> None:
    """The kernels index the table by the stored integers, whatever their zero point."""
    (source, result), table = _views(op, w), [w.constant(op.table)]
    if (dtype := source.type.dtype) == I8:
        kernel, parameters, zero = "lookup", p.Map(), -128
    else:
        kernel, parameters, zero = (
            "interpolate",
            p.Map(function=integer.table_gap(len(op.table))),
            0,
        )
    source = replace(source, type=source.type.holding(Quant.of(dtype, 1.0, zero)))
    w.elementwise(kernel, parameters, [source, result], table)


@write_calls.register
def _(op: npu.Sigmoid, w: CallWriter) -> None:
    parameters = p.Map(function=int(op.tanh), factor=factor_of(op.factor))
    w.elementwise("sigmoid_int", parameters, _views(op, w), [w.constant(sigmoid_knots())])


@write_calls.register
def _(op: npu.Conv, w: CallWriter) -> None:
    residual = p.Residual()
    if op.residual is not None and op.type.quant:
        own = (op.product_zero_point, *op.product_type.limits)
        residual = p.Residual(p.Tensor(), *own, alignment_of(op.alignment))
    parameters = p.Product(
        window=_window(op.window),
        groups=op.groups,
        weight_zero_point=op.weight_zero_point,
        rounding=int(op.multiplier is not None and op.shift is None),
        bounds=op.kernel_bounds,
        residual=residual,
        weight_bits=op.weight_bits if isinstance(op, npu.CompressedConv) else 0,
    )
    others = [
        w.table(op.weights),
        w.table(op.bias),
        *(None if table is None else w.constant(table) for table in (op.multiplier, op.shift)),
        None if op.residual is None else w.view(op.residual),
        *([] if op.weight_table is None else [w.constant(op.weight_table)]),
    ]
    w.call(_product_kernel(op), parameters, [w.view(op.input), w.view(op.result)], others)


@write_calls.register
def _(op: npu.Matmul, w: CallWriter) -> None:
    views = [view.broadcast(op.type.shape[:-2] + view.shape[-2:]) for view in _views(op, w)]
    parameters = p.Matmul(factor=factor_of(op.factor), scale=op.real_scale, bounds=op.kernel_bounds)
    w.call(op.kernel_of("matmul"), parameters, coalesce(views, 2))


@write_calls.register
def _(op: npu.Pool, w: CallWriter) -> None:
    _reduce(op, w, op.function, op.window, _views(op, w))


@write_calls.register
def _(op: npu.Reduce, w: CallWriter) -> None:
    before, along, after = op.extents
    views = [w.view(op.input).reshaped(op.extents), w.view(op.result).reshaped((before, 1, after))]
    function = "sum" if op.on_integers and op.function == "mean" else op.function
    _reduce(op, w, function, Window((1, along)), views)


@write_calls.register
def _(op: CustomOp, w: CallWriter) -> None:
    if objection := op.objection():
        raise error_at(op, objection)
    parameters, views = p.Custom(int(op.elementwise), op.macs / max(op.type.size, 1)), _views(op, w)
    if op.elementwise:
        w.elementwise(CUSTOM, parameters, views)
    else:
        w.call(CUSTOM, parameters, [view.reshaped((1, 1, view.type.size)) for view in views])


def write_running_totals(op: npu.Pool | npu.Reduce, w: CallWriter) -> None:
    """A global pool as a link of a chain."""
    is_scaled_sum = isinstance(op, npu.Reduce) and op.on_integers and op.function == "mean"
    function = "sum" if is_scaled_sum else op.function
    _reduce(op, w, function, Window(shape_of(op.input)[1:3]), _views(op, w), "running")


def _reduce(
    op: npu.Pool | npu.Reduce,
    w: CallWriter,
    function: str,
    window: Window,
    views: list[View],
    family: str = "reduce",
) -> None:
    parameters = p.Reduce(
        window=_window(window),
        function=list(REDUCTIONS).index(function),
        factor=optional_factor(op.factor),
        bounds=op.kernel_bounds,
    )
    w.call(op.kernel_of(family), parameters, views)


@write_calls.register
def _(op: npu.Aipp, w: CallWriter) -> None:
    window, channels = _window(over_margins(op, Window((1, 1)))), (op.mean, op.scale, op.fills)
    fields = (window, camera_parameters(op), op.step, int(op.ties_away), op.kernel_bounds)
    parameters = p.Image(p.Tensor(), p.Tensor(), *fields, *map(p.Normalization, *channels))
    frames, chroma = planes(op, w.view(op.input))
    region = None if op.region is None else w.view(op.region).reshaped((op.type.shape[0], 1, 1, 4))
    w.call("aipp", parameters, [frames, w.view(op.result)], [region, *[None] * 4, chroma])


@write_calls.register
def _(op: npu.AippConv, w: CallWriter) -> None:
    product = p.Product(
        window=_window(over_margins(op, op.window)),
        weight_zero_point=op.weight_zero_point,
        rounding=int(op.shift is None),
        bounds=op.kernel_bounds,
    )
    borders = p.Channels(*op.margin_pixel), p.Channels(*op.padding_pixel)
    parameters = p.ImageProduct(camera_parameters(op), op.depth, *borders, product)
    frames, chroma = planes(op, w.view(op.input))
    tables = [None if table is None else w.constant(table) for table in (op.multiplier, op.shift)]
    others = [w.table(op.weights), w.table(op.bias), *tables, None, chroma]
    w.call("aipp_conv", parameters, [frames, w.view(op.result)], others)


def _views(op: Operation, w: CallWriter) -> list[View]:
    return [w.view(value) for value in (*op.operands, *op.results)]


def _product_kernel(op: npu.Conv) -> str:
    family = op.name.removeprefix("npu.")
    if isinstance(op, npu.CompressedConv | npu.Int4Conv):
        return family
    return f"{family}_half" if op.weight_type.dtype == F16 else op.kernel_of(family)


def _window(window: Window) -> p.Window:
    return p.Window(*(p.WindowAxis(*reach) for reach in window.reaches))
