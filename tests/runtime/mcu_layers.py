"""Models of many unrelated random layers, which reach every path of the microcontroller kernels."""

import numpy as np
from xdsl.ir import Block

import npu_mlir
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import alignment_field
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import F32, Type, type_of
from npu_mlir.numerics import int4, sparsity
from npu_mlir.numerics import integer_functions as integer
from npu_mlir.numerics.fixed_point import Factor
from npu_mlir.numerics.quantization import Quant

FORMS = ("dense", "depthwise", "sparse", "int4", "factors", "real", "real depthwise")
OTHERS = ("binary", "requantize", "lookup", "sigmoid", "softmax", "pool", "reduce")
ON_FLOATS = ("quantize", "dequantize", "unary", "binary", "reduce")


class Layers:
    def __init__(self, seed):
        self.rng, self.body, self.feed = np.random.default_rng(seed), Block(), {}
        self.b = npu.Builder(self.body)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def quant(self, dtype=None, scale=1.0):
        dtype = dtype or self.pick("int8", "int8", "int16")
        return Quant.of(dtype, scale, 0 if dtype == "int16" else self.pick(-128, 0, -7, 99))

    def values(self, shape, dtype):
        if dtype == F32:
            return self.rng.normal(size=shape).astype(dtype)
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        return self.rng.integers(1.1 * low, 1.1 * high, shape).clip(low, high).astype(dtype)

    def input(self, shape, element):
        type = Type(tuple(shape), element)
        self.feed[f"x{len(self.feed)}"] = self.values(shape, type.dtype)
        return self.body.insert_arg(type.to_attribute(), len(self.body.args))

    def fused(self, op):
        """With the multipliers that its scales call for."""
        return self.b(op.with_(**op.integer_fields(op.operands, op.element)))

    def clamp(self, element):
        if not isinstance(element, Quant):
            return self.pick((), (0.0, np.inf), (-0.5, 1.0))
        low, high = element.limits
        return self.pick((), (element.zero_point, high), (low + 9, high - 30))

    def window(self):
        size = self.pick((1, 1), (1, 1), (3, 3), (3, 3), (2, 3), (5, 1))
        dilations = self.pick((1, 1), (1, 1), (2, 2))
        strides = self.pick((1, 1), (2, 2), (1, 2))
        spans = [(k - 1) * d + 1 for k, d in zip(size, dilations, strict=True)]
        padding = tuple(self.pick(0, span // 2, span // 2) for span in np.repeat(spans, 2).tolist())
        extra = self.pick((0, 0), (2, 4), (6, 0), (1, 3))
        image = [span + more for span, more in zip(spans, extra, strict=True)]
        return size, image, {"strides": strides, "dilations": dilations, "padding": padding}

    def product(self, form):
        size, image, fields = self.window()
        groups, outputs = self.pick(1, 1, 1, 2), self.pick(1, 3, 8, 18, 37)
        depth = self.pick(1, 3, 16, 20, 32, 45) if size != (1, 1) else self.pick(5, 32, 64, 288)
        shape, channels, inputs = (groups * outputs, *size, depth), groups * outputs, groups * depth
        if "depthwise" in form:
            shape, inputs = (*size, channels), channels
        x = self.input(
            (self.pick(1, 1, 2), *image, inputs), F32 if "real" in form else self.quant()
        )
        kind, weights, element = self.weights(form, shape, fields)
        if "real" in form:
            bias, result = self.values(channels, F32), F32
        else:
            bias, result = self.epilogue(type_of(x), weights, channels, fields)
        tables = self.b.constant(fields.pop("stored", weights), element), self.b.constant(bias)
        op = kind(x, *tables, element=result, clamp=self.clamp(result), **fields)
        if self.pick(True, False, False):
            op = self.with_residual(op)
        return self.beside_another(self.b(op))

    def beside_another(self, result):
        """Now and then, so that it is written with gaps between its pixels or its rows."""
        if (axis := self.pick(None, None, 2, 3)) is None:
            return result
        shape = list(type_of(result).shape)
        shape[axis] = self.pick(1, 3)
        return self.b(npu.Concat([self.input(shape, type_of(result).element), result], axis))

    def weights(self, form, shape, fields):
        kind = npu.Depthwise if "depthwise" in form else npu.Conv
        if "real" in form:
            return kind, self.values(shape, F32), F32
        weights, plain = self.values(shape, np.dtype("int8")), Quant.of("int8", 1.0)
        if form == "sparse":
            ranks = self.rng.random(sparsity.in_groups(weights).shape).argsort(-1)
            weights *= (ranks < 2).reshape(*shape[:3], -1)[..., : shape[3]]
            stored, indices = sparsity.pack(weights)
            fields |= {"stored": stored, "indices": indices, "depth": shape[3]}
            return npu.SparseConv, weights, plain
        if form in ("int4", "factors"):
            weights >>= 4
            fields |= {"stored": int4.pack(weights), "depth": shape[3]}
            if form == "factors":
                blocks = (*shape[:3], int4.block_count(shape[3]))
                fields["factors"] = self.rng.integers(-15, 16, blocks, np.int8)
                weights = weights * int4.spread(fields["factors"], shape[3])
            return npu.Int4Conv, weights, plain
        return kind, weights, Quant.of("int8", 1.0, self.pick(0, 0, 0, -21))

    def epilogue(self, source, weights, channels, fields):
        """Factors that spread the sums over the result's range, and a few that are unusual."""
        is_wide, result = source.dtype.itemsize == 2, self.pick(*[self.quant()] * 5, F32)
        spread = np.sqrt(np.square(weights, dtype=float).sum() / channels + 1) * (
            128 << 8 * is_wide
        )
        factors = (1 if result == F32 else result.limits[1]) / spread
        factors *= self.rng.uniform(0.3, 2, channels)
        bias = (self.rng.normal(size=channels) * spread / 2).astype("int64" if is_wide else "int32")
        if is_wide and self.pick(True, False, False):
            bias[0] = 1 << 33
        if result == F32 or self.pick(True, False, False, False):
            fields["multiplier"] = factors.astype("float32")
            return bias, result
        fractions, shifts = np.frexp(factors)
        multipliers = (fractions * (1 << 31)).astype("int32")
        multipliers[-1] = self.pick(*[multipliers[-1]] * 4, 0, 12345678)
        shifts[0] = self.pick(*[shifts[0]] * 3, -31, -1, 0, 3)
        fields |= {"multiplier": multipliers, "shift": shifts.astype("int8")}
        return bias, result

    def with_residual(self, op):
        if op.element == F32:
            return op.with_(residual=self.input(op.type.shape, F32))
        own, other = (self.quant(op.element.dtype.name, scale) for scale in (0.9, 0.6))
        alignment = integer.binary_alignment("add", own, other, 1.0)
        return op.with_(
            residual=self.input(op.type.shape, other),
            product_bits=8 * own.dtype.itemsize,
            product_zero_point=own.zero_point,
            alignment=alignment_field(alignment),
        )

    def other(self, kind):
        dtype = "int16" if kind == "sigmoid" else self.pick("int8", "int16")
        step = 0.05 if dtype == "int8" else 0.0003
        size, image, window = self.window()
        shape = (1, *image, self.pick(1, 6, 16, 39))
        x = self.input(shape, source := self.quant(dtype, step))
        result = self.pick(self.quant("int8", 0.06), self.quant("int16", 0.0002))
        ends = {"element": result, "clamp": self.clamp(result)}
        if kind == "binary":
            y = self.input(
                self.pick(shape, shape[3:], (*shape[:3], 1)), self.quant(dtype, step / 3)
            )
            function = self.pick("add", "sub", "mul")
            scales = integer.binary_alignment(function, source, type_of(y).quant, result.scale)
            return self.b(npu.Binary(x, y, function, alignment_field(scales), **ends))
        if kind == "requantize":
            return self.b(npu.Convert(x, Factor.of(source.scale / result.scale), **ends))
        if kind == "lookup":
            return self.b(npu.Lookup(x, integer.tabulate(np.sin, source, result), result))
        if kind == "sigmoid":
            return self.b(npu.Sigmoid(x, (24001, self.pick(12, 14)), self.pick(True, False)))
        if kind == "softmax":
            return self.b(
                npu.Softmax(
                    x,
                    (3,),
                    table=integer.softmax_table(source, 1.0),
                    element=self.pick(*integer.SOFTMAX_TYPES),
                )
            )
        function = self.pick("max", "mean", *(["mean"] if kind == "pool" else ["sum", "min"]))
        if function in ("max", "min") or self.pick(True, False):
            ends = {"element": source}
        if kind == "pool":
            return self.fused(npu.Pool(x, function, size, **window, **ends))
        return self.fused(npu.Reduce(x, (1, 2), function, **ends))

    def on_floats(self, kind):
        shape, steps = (2, self.pick(1, 6, 16, 39)), self.quant(scale=0.02)
        x = self.input(shape, steps if kind == "dequantize" else F32)
        ends = {
            "element": (result := steps if kind == "quantize" else F32),
            "clamp": self.clamp(result),
        }
        if kind == "reduce":
            return self.b(npu.Reduce(x, (0,), self.pick("max", "min"), **ends))
        if kind == "unary":
            return self.b(npu.Unary(x, self.pick("sigmoid", "tanh", "round"), **ends))
        if kind == "binary":
            y = self.input(self.pick(shape, (2, 1)), F32)
            return self.b(npu.Binary(x, y, self.pick("add", "sub", "mul"), **ends))
        return self.b(npu.Convert(x, **ends))


def random_layers(seed, target, products=2, others=1):
    """A model with so many layers of each kind, and its inputs."""
    layers = Layers(seed)
    results = [layers.product(form) for form in FORMS * products]
    results += [layers.other(kind) for kind in OTHERS * others]
    results += [layers.on_floats(kind) for kind in ON_FLOATS * others]
    outputs = [(f"y{index}", result) for index, result in enumerate(results)]
    module = Function.build(layers.body, list(layers.feed), outputs, {})
    skip = "drop-dead-channels"
    return npu_mlir.compile(module, target, skip=skip), layers.feed
