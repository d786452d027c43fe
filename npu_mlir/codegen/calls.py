"""The kernel calls of each npu op."""

import math
from functools import singledispatch

from xdsl.ir import Operation

from npu_mlir.codegen.camera import camera_parameters, over_margins, planes
from npu_mlir.codegen.views import View, coalesce
from npu_mlir.codegen.writer import CommandWriter
from npu_mlir.dialects import npu
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.dialects.npu.compute import alignment_of, factor_of, quant_of
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.types import F16, F32, I8, shape_of, type_of
from npu_mlir.numerics import integer_functions as integer
from npu_mlir.numerics.fixed_point import Alignment, Factor
from npu_mlir.numerics.functions import BINARY, REDUCTIONS, UNARY
from npu_mlir.numerics.micro_activations import sigmoid_knots
from npu_mlir.numerics.window import Window
from npu_mlir.runtime import parameters as p
from npu_mlir.runtime.commands import Call


@singledispatch
def write_calls(op: Operation, w: CommandWriter) -> None:
    raise error_at(op, "has no kernel; lower it to npu ops")


@write_calls.register
def _(op: npu.Constant | npu.View, w: CommandWriter) -> None:
    """These only name memory."""


@write_calls.register
def _(op: npu.Copy | npu.Broadcast, w: CommandWriter) -> None:
    w.copy(w.view(op.input), w.view(op.result))


@write_calls.register
def _(op: npu.Transpose, w: CommandWriter) -> None:
    w.copy(w.view(op.input).transposed(op.perm), w.view(op.result))


@write_calls.register
def _(op: npu.Slice, w: CommandWriter) -> None:
    source = w.view(op.input)
    for axis, indices in enumerate(op.ranges):
        source = source.sliced(axis, indices)
    w.copy(source, w.view(op.result))


@write_calls.register
def _(op: npu.Concat, w: CommandWriter) -> None:
    end = 0
    for value in op.inputs:
        start, end = end, end + shape_of(value)[op.axis]
        w.copy(w.view(value), w.view(op.result).sliced(op.axis, range(start, end)))


@write_calls.register
def _(op: npu.Pad, w: CommandWriter) -> None:
    inner = w.view(op.result)
    for axis, (start, length) in enumerate(zip(op.before, op.source.shape, strict=True)):
        for margin in (range(start), range(start + length, inner.shape[axis])):
            w.fill(op.stored_value, inner.sliced(axis, margin))
        inner = inner.sliced(axis, range(start, start + length))
    w.copy(w.view(op.input), inner)


@write_calls.register
def _(op: npu.Gather, w: CommandWriter) -> None:
    before, after = math.prod(op.source.shape[: op.axis]), math.prod(op.source.shape[op.axis + 1 :])
    source = w.view(op.input).reshaped((before, op.source.shape[op.axis], after))
    result = w.view(op.result).reshaped((before, type_of(op.indices).size, after))
    w.call("gather", p.Map, [source, result], [w.address(op.indices)])


@write_calls.register
def _(op: npu.Select, w: CommandWriter) -> None:
    w.elementwise("select", p.Choice, _views(op, w))


@write_calls.register
def _(op: npu.Convert, w: CommandWriter) -> None:
    kernel = {
        (True, False): "dequantize" if op.type.is_float else "requantize",
        (False, True): "quantize",
        (False, False): "convert_real",
    }.get((op.source.dtype.kind in "iu", op.type.quant is not None), "requantize")
    kernel = "convert_i64" if op.casts_in_64_bits else kernel
    quant = op.source.quant or op.type.quant
    bounds = p.Bounds(-1, 1) if op.on_integers and op.type.dtype == bool else _bounds(op)
    fields = (int(op.ties_away), quant.scale if quant else 1.0, _optional_factor(op.factor), bounds)
    w.elementwise(kernel, lambda x, y: p.Map(x, y, *fields), _views(op, w))


@write_calls.register
def _(op: npu.Unary, w: CommandWriter) -> None:
    fields = (list(UNARY).index(op.function), op.alpha, Factor(), _bounds(op))
    w.elementwise(_kernel("unary", op), lambda x, y: p.Map(x, y, *fields), _views(op, w))


@write_calls.register
def _(op: npu.Lookup, w: CommandWriter) -> None:
    is_direct = type_of(op.input).dtype == I8

    def describe(input: p.Tensor, output: p.Tensor) -> p.Map:
        if is_direct:
            return p.Map(input._replace(zero_point=-128), output)
        return p.Map(input._replace(zero_point=0), output, integer.table_gap(len(op.table)))

    kernel = "lookup" if is_direct else "interpolate"
    w.elementwise(kernel, describe, _views(op, w), [w.constant(op.table)])


@write_calls.register
def _(op: npu.Sigmoid, w: CommandWriter) -> None:
    fields, knots = (int(op.tanh), 0.0, factor_of(op.factor)), w.constant(sigmoid_knots())
    w.elementwise("sigmoid_int", lambda x, y: p.Map(x, y, *fields), _views(op, w), [knots])


@write_calls.register
def _(op: npu.Binary, w: CommandWriter) -> None:
    alignment = alignment_of(op.alignment) if op.on_integers else Alignment()
    fields = (list(BINARY).index(op.function), alignment, _bounds(op))
    w.elementwise(_kernel("binary", op), lambda a, b, y: p.Binary(a, b, y, *fields), _views(op, w))


@write_calls.register
def _(op: npu.Conv, w: CommandWriter) -> None:
    def describe(input: p.Tensor, output: p.Tensor, added: p.Tensor | None = None) -> p.Product:
        residual = p.Residual(added or p.Tensor())
        if added and op.type.quant:
            own = (op.product_zero_point, *op.product_type.limits)
            residual = p.Residual(added, *own, alignment_of(op.alignment))
        by_floats = op.multiplier is not None and op.shift is None
        fields = (op.groups, op.weight_zero_point, int(by_floats), _bounds(op), residual)
        bits = op.weight_bits if isinstance(op, npu.CompressedConv) else 0
        return p.Product(input, output, _window(op.window), *fields, bits)

    others = [
        w.address(op.weights),
        w.address(op.bias),
        *(None if table is None else w.constant(table) for table in (op.multiplier, op.shift)),
        None if op.residual is None else w.view(op.residual),
        *([] if op.weight_table is None else [w.constant(op.weight_table)]),
    ]
    w.call(_product_kernel(op), describe, [w.view(op.input), w.view(op.result)], others)


@write_calls.register
def _(op: npu.Matmul, w: CommandWriter) -> None:
    views = [view.broadcast(op.type.shape[:-2] + view.shape[-2:]) for view in _views(op, w)]
    fields = (factor_of(op.factor), op.real_scale, _bounds(op))
    w.call(_kernel("matmul", op), lambda a, b, y: p.Matmul(a, b, y, *fields), coalesce(views, 2))


@write_calls.register
def _(op: npu.Pool, w: CommandWriter) -> None:
    _reduce(op, w, op.function, op.window, _views(op, w))


@write_calls.register
def _(op: npu.Reduce, w: CommandWriter) -> None:
    before, along, after = op.extents
    views = [w.view(op.input).reshaped(op.extents), w.view(op.result).reshaped((before, 1, after))]
    function = "sum" if op.on_integers and op.function == "mean" else op.function
    _reduce(op, w, function, Window((1, along)), views)


@write_calls.register
def _(op: CustomOp, w: CommandWriter) -> None:
    if op.elementwise or any(type_of(v).dtype != F32 for v in (*op.operands, op.result)):
        raise error_at(op, "a custom operator takes whole float32 tensors; use fp32 or int8")
    output, inputs = w.address(op.result), tuple(map(w.address, op.operands))
    whole = range(1), range(op.type.size)
    w.commands.append(
        Call(
            "custom", p.Bounds(), output, inputs, *whole, layer=layer_name(op), source=op.c_kernel()
        )
    )


def write_running_totals(op: npu.Pool | npu.Reduce, w: CommandWriter) -> None:
    """A global pool as a link of a chain."""
    is_scaled_sum = isinstance(op, npu.Reduce) and op.on_integers and op.function == "mean"
    function = "sum" if is_scaled_sum else op.function
    _reduce(op, w, function, Window(shape_of(op.input)[1:3]), _views(op, w), "running")


def _reduce(
    op: npu.Pool | npu.Reduce,
    w: CommandWriter,
    function: str,
    window: Window,
    views: list[View],
    family: str = "reduce",
) -> None:
    fields = (
        _window(window),
        list(REDUCTIONS).index(function),
        _optional_factor(op.factor),
        _bounds(op),
    )
    w.call(_kernel(family, op), lambda x, y: p.Reduce(x, y, *fields), views)


@write_calls.register
def _(op: npu.Softmax, w: CommandWriter) -> None:
    fields = (int(op.log), op.beta, Factor(), Factor(), _bounds(op))
    table = None if op.table is None else w.constant(op.table)
    w.call(_kernel("softmax", op), lambda x, y: p.Line(x, y, *fields), _lines(op, w), [table])


@write_calls.register
def _(op: npu.Normalize, w: CommandWriter) -> None:
    epsilon = (
        integer.normalize_epsilon(quant_of(op.input), op.epsilon) if op.on_integers else Factor()
    )
    fields = (0, op.epsilon, epsilon, factor_of(op.factor), _bounds(op))
    w.call(_kernel("normalize", op), lambda x, y: p.Line(x, y, *fields), _lines(op, w))


@write_calls.register
def _(op: npu.Resize, w: CommandWriter) -> None:
    fields = (op.rows.shape[1], op.columns.shape[1], _bounds(op))
    tables = [w.constant(table) for pair in op.tables for table in pair]
    w.call(_kernel("resize", op), lambda x, y: p.Resize(x, y, *fields), _views(op, w), tables)


@write_calls.register
def _(op: npu.Aipp, w: CommandWriter) -> None:
    def describe(input: p.Tensor, output: p.Tensor, *others: p.Tensor) -> p.Image:
        window = _window(over_margins(op, Window((1, 1))))
        camera = camera_parameters(op, others[-1] if chroma else None)
        fields = (window, camera, op.step, int(op.ties_away), _bounds(op))
        return p.Image(input, output, *fields, *map(p.Normalization, op.mean, op.scale, op.fills))

    frames, chroma = planes(op, w.view(op.input))
    region = None if op.region is None else w.view(op.region).reshaped((op.type.shape[0], 1, 1, 4))
    w.call("aipp", describe, [frames, w.view(op.result)], [region, *[None] * 4, chroma])


@write_calls.register
def _(op: npu.AippConv, w: CommandWriter) -> None:
    def describe(
        input: p.Tensor, output: p.Tensor, pairs: p.Tensor | None = None
    ) -> p.ImageProduct:
        fields = (1, op.weight_zero_point, int(op.shift is None), _bounds(op), p.Residual())
        product = p.Product(input, output, _window(over_margins(op, op.window)), *fields)
        borders = p.Channels(*op.margin_pixel), p.Channels(*op.padding_pixel)
        return p.ImageProduct(camera_parameters(op, pairs), op.depth, *borders, product)

    frames, chroma = planes(op, w.view(op.input))
    tables = [None if table is None else w.constant(table) for table in (op.multiplier, op.shift)]
    others = [w.address(op.weights), w.address(op.bias), *tables, None, chroma]
    w.call("aipp_conv", describe, [frames, w.view(op.result)], others)


def _views(op: Operation, w: CommandWriter) -> list[View]:
    return [w.view(value) for value in (*op.operands, *op.results)]


def _lines(op: npu.AlongAxes, w: CommandWriter) -> list[View]:
    """The op's axes as the channels."""
    return [view.reshaped(op.extents).transposed((0, 2, 1)) for view in _views(op, w)]


def _kernel(family: str, op: npu.Compute) -> str:
    return f"{family}_{'i64' if op.on_plain_integers else 'int' if op.on_integers else 'real'}"


def _product_kernel(op: npu.Conv) -> str:
    family = op.name.removeprefix("npu.")
    if isinstance(op, npu.CompressedConv):
        return family
    return f"{family}_half" if op.weight_type.dtype == F16 else _kernel(family, op)


def _optional_factor(numbers: tuple[int, ...]) -> Factor:
    """These kernels take a multiplier of zero for none, so one that vanished becomes the least."""
    return Factor(1 << 30, -31) if numbers and not numbers[0] else factor_of(numbers)


def _bounds(op: npu.Compute) -> p.Bounds:
    low, high = op.bounds
    return p.Bounds(0, 0, low, high) if op.type.is_float else p.Bounds(int(low), int(high))


def _window(window: Window) -> p.Window:
    axes = zip(window.kernel, window.strides, window.dilations, window.padding[::2], strict=True)
    return p.Window(*(p.WindowAxis(*axis) for axis in axes))
