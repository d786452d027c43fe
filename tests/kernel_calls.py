"""Single kernel calls on seeded data, to compare the variants of the runtime."""

from dataclasses import dataclass, field

import numpy as np
from raw_calls import Address, Call, program_of_calls

from npu_mlir.numerics.fixed_point import Alignment, Factor, split
from npu_mlir.program.encoding import plan_file
from npu_mlir.runtime.native import NativeEngine
from npu_mlir.runtime.parameters import (
    TYPES,
    Binary,
    Bounds,
    Line,
    Map,
    Product,
    Reduce,
    Residual,
    Resize,
    Tensor,
    Window,
    WindowAxis,
)


@dataclass
class Bench:
    """An arena and constants to place operands in. The whole arena is both input and output, so
    a stray write shows."""

    rng: np.random.Generator
    arena: bytes = b""
    constants: list = field(default_factory=list)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def values(self, dtype, size):
        if np.dtype(dtype).kind == "f":
            return self.rng.standard_normal(size).astype(dtype)
        limits = np.iinfo(dtype)
        return self.rng.integers(limits.min, limits.max, size, dtype, endpoint=True)

    def tensor(self, dtype, height, width, channels, *, gaps=False, ring=0):
        pixel = channels + (self.pick(0, 0, 3) if gaps else 0)
        row = width * pixel + (self.pick(0, 0, 5) if gaps else 0)
        zero = self.pick(-128, 0, 127, -7) if dtype == "int8" else 0
        kind = TYPES.index(np.dtype(dtype))
        tensor = Tensor(kind, height, width, channels, row, pixel, 1, ring, zero)
        return tensor, self.place(self.values(dtype, (ring or height) * row))

    def place(self, values):
        address = Address(len(self.arena), values.nbytes)
        self.arena += values.tobytes() + bytes(-values.nbytes % 8)
        return address

    def constant(self, values):
        self.constants.append(values)
        return Address(0, values.nbytes, len(self.constants) - 1)

    def bounds(self, tensor):
        dtype = TYPES[tensor.type]
        if dtype.kind == "f":
            return self.pick(Bounds(), Bounds(0, 0, 0.0, 6.0))
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return Bounds(
            self.pick(low, tensor.zero_point), self.pick(high, max(99, tensor.zero_point))
        )

    def alignment(self, wide):
        scales = self.pick(self.rng.uniform(0.3, 2, 3), (1, 1, 2), (1, 0.5, 1), (1, 0.01, 0.02))
        return Alignment.of(15 if wide else 20, *scales)

    def program(self, *commands):
        return program_of_calls(len(self.arena), self.constants, commands)

    def file(self, *commands):
        return plan_file(self.program(*commands))

    def engine(self, *commands):
        layout = {"arena": ((len(self.arena),), np.dtype("uint8"))}
        return NativeEngine(self.file(*commands), layout, layout)

    def run(self, engine, threads=1):
        return engine.run({"arena": np.frombuffer(self.arena, np.uint8)}, threads)["arena"]


def window_axis(bench, outputs, geometry=None):
    """An axis, and the length of input that gives so many outputs."""
    size, stride, dilation = (
        bench.pick(1, 1, 2, 3, 3, 5),
        bench.pick(1, 1, 2, 3),
        bench.pick(1, 1, 2),
    )
    size, stride, dilation = geometry or (size, stride, dilation)
    extent = (size - 1) * dilation
    before, after = bench.pick((0, 0), (extent // 2, extent - extent // 2), (extent, 0))
    length = (outputs - 1) * stride + extent + 1 - before - after + bench.pick(0, stride - 1)
    return WindowAxis(size, stride, dilation, before), length


def part(bench, length):
    begin = int(bench.rng.integers(length))
    return bench.pick(range(length), range(length), range(begin, length), range(begin + 1))


def random_product(bench, kernel, scale=1, geometry=None, size=None):
    """A convolution of any geometry, with any types and ending that the kernel has."""
    pick, rng = bench.pick, bench.rng
    real, depthwise = kernel.endswith("real"), kernel.startswith("depthwise")
    depth, outputs = pick(1, 3, 8, 13, 32, 70), pick(1, 4, 8, 16, 24, 35, 64, 90, 150)
    groups, depth, outputs = (outputs, 1, 1) if depthwise else (pick(1, 1, 1, 2, 3), depth, outputs)
    channels, height, width = groups * outputs, pick(1, 2, 7) * scale, pick(1, 4, 6, 9, 20) * scale
    height, width = size or (height, width)
    (vertical, in_height), (horizontal, in_width) = (
        window_axis(bench, n, geometry) for n in (height, width)
    )
    rows, ring = part(bench, height), 0
    if pick(False, False, True):
        ring = (len(rows) - 1) * vertical.stride + (vertical.size - 1) * vertical.dilation + 1
    in_type = "float32" if real else pick("int8", "int8", "int8", "int16")
    out_type = "float32" if real else pick("int8", "int8", "int8", "int16", "float32")
    x, x_at = bench.tensor(in_type, in_height, in_width, groups * depth, gaps=True, ring=ring)
    y, y_at = bench.tensor(out_type, height, width, channels, gaps=True, ring=pick(0, len(rows)))
    taps = vertical.size * horizontal.size * depth
    weights = bench.values("float32" if real else "int8", channels * taps)
    rounding = 1 if out_type == "float32" else pick(0, 0, 1)
    constants = [weights, bench.values("float32", channels), None, None]
    if not real:
        constants[1:] = integer_constants(bench, in_type, out_type, channels, taps, rounding)
    residual, residual_at = Residual(), None
    if pick(False, False, True):
        kind = out_type if out_type == "float32" else pick(out_type, out_type, "int16")
        tensor, residual_at = bench.tensor(kind, height, width, channels, gaps=True)
        residual = Residual(
            tensor, y.zero_point, *bench.bounds(y)[:2], bench.alignment(kind != "int8")
        )
    weight_zero = 0 if real else pick(0, 0, 0, int(rng.integers(-128, 128)))
    window = Window(vertical, horizontal)
    parameters = Product(x, y, window, groups, weight_zero, rounding, bench.bounds(y), residual)
    inputs = (x_at, *(c if c is None else bench.constant(c) for c in constants), residual_at)
    return Call(kernel, parameters, y_at, inputs, rows, part(bench, channels))


def plain_convolution(bench, x, weights, bias, factors, dtype, padding=0):
    """Of an image by (outputs, rows, columns, inputs) weights, with the output's whole range."""
    (height, width, depth), (channels, size, *_) = x.shape, weights.shape
    source = Tensor(0, height, width, depth, width * depth, depth, 1)
    y, at = bench.tensor(dtype, height, width, channels)
    axis, limits = WindowAxis(size, 1, 1, padding), np.iinfo(dtype)
    bounds = Bounds(limits.min, limits.max)
    product = Product(source, y, Window(axis, axis), 1, 0, 0, bounds, Residual())
    constants = (weights.astype("int8"), bias.astype("int32"), *split(factors))
    inputs = (bench.place(x.astype("int8")), *map(bench.constant, constants))
    return Call("conv_int", product, at, inputs, range(height), range(channels))


def integer_constants(bench, in_type, out_type, channels, taps, rounding):
    """Biases and factors that spread the results over their type, with ties and dead channels."""
    spread = np.iinfo(in_type).max * 64 * taps**0.5
    bias = bench.rng.normal(0, spread, channels).astype("int32" if in_type == "int8" else "int64")
    factors = (30000 if out_type == "int16" else 100) / spread * bench.rng.uniform(0.2, 1, channels)
    if bench.pick(False, False, True):
        factors = np.exp2(np.round(np.log2(factors)))
    if bench.pick(False, False, True):
        factors[0], bias[0] = bench.pick(1e-12, 2.0**-31, 1e-8, 300), bench.pick(1, -1) << 30
    bias = bench.pick(bias, bias, None)
    return (bias, factors.astype("float32"), None) if rounding else (bias, *split(factors))


def random_elementwise(bench, kernel, scale=1):
    pick = bench.pick
    shape = (pick(1, 3) * scale, pick(1, 5) * scale, pick(1, 7, 16, 70, 333))
    narrow = pick("int8", "int8", "int16", "uint8"), pick("int8", "int8", "int16", "uint8")
    in_type, out_type = {
        "quantize": ("float32", narrow[1]),
        "dequantize": (narrow[0], "float32"),
        "requantize": narrow,
        "lookup": ("int8", "int8"),
        "interpolate": ("int16", pick("int8", "int16")),
        "binary_int": (pick("int8", "int16"), pick("int8", "int16")),
        "binary_real": ("float32", "float32"),
    }[kernel]

    def operand():
        tensor, at = bench.tensor(in_type, *shape, gaps=True)
        broadcast = pick(None, None, None, None, "pixel_stride", "channel_stride")
        return tensor._replace(**{broadcast: 0}) if broadcast else tensor, at

    (x, x_at), (other, other_at) = operand(), operand()
    y, y_at = bench.tensor(out_type, *shape, gaps=True)
    factor = Factor.of(pick(1.0, 0.5, 0.0, *np.exp(bench.rng.uniform(-9, 5, 3))))
    parameters = Map(x, y, 0, pick(0.5, 0.013), factor, bench.bounds(y))
    if kernel == "lookup":
        parameters = Map(x._replace(zero_point=-128), y)
        other_at = bench.constant(bench.values("int8", 256))
    if kernel == "interpolate":
        parameters = Map(x, y, pick(4, 7))
        other_at = bench.constant(bench.values("int16", (65536 >> parameters.function) + 1) // 2)
    if kernel.startswith("binary"):
        function, alignment = pick(0, 0, 1, 2, 3, 7), bench.alignment(in_type == "int16")
        if function > 1:
            alignment = alignment._replace(left_shift=0, output=factor)
        parameters = Binary(x, other, y, function, alignment, bench.bounds(y))
    spans = part(bench, shape[0]), part(bench, shape[2])
    return Call(kernel, parameters, y_at, (x_at, other_at), *spans)


def random_pool(bench, kernel, scale=1):
    pick = bench.pick
    height, width, channels = pick(1, 4) * scale, pick(1, 5) * scale, pick(4, 16, 70, 150)
    (vertical, in_height), (horizontal, in_width) = (window_axis(bench, n) for n in (height, width))
    dtype = "float32" if kernel == "reduce_real" else pick("int8", "int8", "int16")
    x, x_at = bench.tensor(dtype, in_height, in_width, channels, gaps=True, ring=pick(0, 0, 5))
    y, y_at = bench.tensor(dtype, height, width, channels, gaps=True)
    function = pick(0, 1, 1, 2, 2)
    factor = Factor.of(pick(0.11, 0.25) if function == 0 else pick(0, 1.3 / 256))
    y = pick(y, y._replace(zero_point=x.zero_point))
    parameters = Reduce(x, y, Window(vertical, horizontal), function, factor, bench.bounds(y))
    return Call(kernel, parameters, y_at, (x_at,), part(bench, height), part(bench, channels))


def random_resize(bench, kernel, scale=1):
    pick, real = bench.pick, kernel == "resize_real"
    dtype, channels = "float32" if real else pick("int8", "int16"), pick(1, 2, 3, 7, 40)
    x, x_at = bench.tensor(dtype, 5, 6, channels, gaps=True)
    y, y_at = bench.tensor(dtype, pick(3, 20) * scale, pick(1, 13) * scale, channels, gaps=True)
    taps, tables = (pick(1, 2, 4), pick(1, 2, 4)), []
    for count, source, length in zip(taps, x[1:3], y[1:3], strict=True):
        weights = bench.rng.integers(-1, 5, length * count) / 4 / count
        tables.append(bench.rng.integers(source, size=length * count, dtype="int32"))
        tables.append(weights.astype("float32") if real else (weights * 1024).astype("int32"))
    spans = part(bench, y.height), part(bench, channels)
    inputs = (x_at, *map(bench.constant, tables))
    return Call(kernel, Resize(x, y, *taps, bench.bounds(y)), y_at, inputs, *spans)


def random_softmax(bench, kernel, scale=1):
    shape = bench.pick(1, 21) * scale, bench.pick(1, 5) * scale, bench.pick(1, 2, 21, 32)
    (x, x_at), (y, y_at) = (bench.tensor("float32", *shape, gaps=True) for _ in range(2))
    parameters = Line(x, y, 0, bench.pick(1.0, 50.0), Factor(), Factor(), Bounds())
    return Call(kernel, parameters, y_at, (x_at,), part(bench, shape[0]), range(shape[2]))


def random_interleave(bench, kernel, scale=1):
    dtype = bench.pick("int8", "int16", "float32")
    shape = bench.pick(1, 3) * scale, bench.pick(2, 3, 4), bench.pick(5, 100, 333) * scale
    (x, x_at), (y, y_at) = bench.tensor(dtype, *shape, gaps=True), bench.tensor(dtype, *shape)
    parameters = Map(x, y._replace(pixel_stride=1, channel_stride=y.width))
    return Call(kernel, parameters, y_at, (x_at,), part(bench, shape[0]), part(bench, shape[2]))


MAKERS = {
    kernel: maker
    for maker, kernels in {
        random_product: "conv_int conv_real depthwise_int depthwise_real",
        random_elementwise: "quantize dequantize requantize lookup interpolate",
        random_pool: "reduce_int reduce_real",
        random_resize: "resize_int resize_real",
        random_softmax: "softmax_real",
        random_interleave: "copy",
    }.items()
    for kernel in kernels.split()
} | {"binary_int": random_elementwise, "binary_real": random_elementwise}
