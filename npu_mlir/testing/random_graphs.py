"""Seeded random models, with branches, strides, padding, loops and states."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import zeros
from npu_mlir.ir.locations import named
from npu_mlir.ir.types import F32, Shape, Type, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.window import Window

T = TypeVar("T")

LARGEST_TENSOR = 20_000


def random_module(
    seed: int, layers: int = 8, kinds: Sequence[str] = (), size: int = 12
) -> ModuleOp:
    """A float model in the tf dialect, on an image of about `size` pixels a side.

    `kinds` limits the layers to some of `random_graphs.KINDS`.
    """
    return _Generator(seed, size).build(layers, kinds or KINDS)


def random_inputs(
    module: ModuleOp | Function, count: int = 1, seed: int = 0
) -> list[dict[str, Array]]:
    """Normal floats, quantized integers over their whole range, and zeros for other inputs."""
    rng = np.random.default_rng(seed)

    def draw(type: Type) -> Array:
        if type.quant:
            return rng.integers(*type.quant.limits, type.shape, endpoint=True).astype(type.dtype)
        return rng.standard_normal(type.shape).astype(type.dtype) if type.is_float else zeros(type)

    inputs = (module if isinstance(module, Function) else Function.main(module)).inputs
    return [{name: draw(type_of(value)) for name, value in inputs.items()} for _ in range(count)]


class _Generator:
    """Each `add_` method takes an NHWC image to another."""

    def __init__(self, seed: int, size: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.b = tf.Builder(body := Block())
        self.body = body
        batch = self.pick([1, 1, 1, 2])
        shape = (
            batch,
            self.number(size // 2, size),
            self.number(size // 2, size),
            self.number(1, 6),
        )
        self.images = [self.argument(shape)]
        self.updates: list[Value] = []

    def build(self, layers: int, kinds: Sequence[str]) -> ModuleOp:
        for index in range(layers):
            kind = self.pick(kinds) if index or "conv" not in kinds else "conv"
            self.b.location = named(f"{kind}{index}")
            source = self.images[-1] if self.rng.random() < 0.85 else self.pick(self.images)
            if type_of(source).size > LARGEST_TENSOR:
                source = self.b.slice(source, dict.fromkeys((1, 2, 3), slice(None, None, 2)))
            layer: Callable[[Value], Value] = getattr(self, f"add_{kind}")
            self.images.append(layer(source))
        results = [image for image in self.images[1:-1] if not image.first_use] + self.images[-1:]
        outputs = [(f"y{i}", value) for i, value in enumerate(results)]
        states = {1 + i: len(outputs) + i for i in range(len(self.updates))}
        outputs += [(f"next{i}", value) for i, value in enumerate(self.updates)]
        names = ["x", *(f"state{i}" for i in range(len(self.updates)))]
        return Function.build(self.body, names, outputs, states)

    def pick(self, choices: Sequence[T]) -> T:
        return choices[int(self.rng.integers(len(choices)))]

    def number(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def argument(self, shape: Shape) -> Value:
        return self.body.insert_arg(Type(shape, F32).to_attribute(), len(self.body.args))

    def weights(self, *shape: int) -> Value:
        return self.b.constant(self.rng.standard_normal(shape) / math.sqrt(math.prod(shape[:-1])))

    def window(self, x: Value) -> dict[str, Any]:
        """A geometry that fits the image, in which every window sees some of it."""
        kernel = tuple(self.pick([1, 2, 3, 3, 5]) for _ in range(2))
        kernel = tuple(min(k, length) for k, length in zip(kernel, shape_of(x)[1:3], strict=True))
        dilations = self.pick([(1, 1), (1, 1), (1, 1), (2, 2), (1, 2)])
        if any(np.greater(Window(kernel, dilations=dilations).extent, shape_of(x)[1:3])):
            dilations = (1, 1)
        padding = tuple(self.number(0, k // 2) for k in kernel for _ in range(2))
        strides = self.pick([(1, 1), (1, 1), (2, 2), (2, 1), (1, 3)])
        return {"ksize": kernel, "strides": strides, "dilations": dilations, "padding": padding}

    def convolve(self, kind: type[tf.Convolution], x: Value, groups: int, channels: int) -> Value:
        window = self.window(x)
        filter = self.weights(*window.pop("ksize"), shape_of(x)[3] // groups, channels)
        if kind is tf.Conv2DBackpropInput:
            window["padding"] = (0, self.pick([0, -1]), window["padding"][2], 0)
        y = self.b(kind(x, filter, self.pick([self.weights(channels), None]), **window))
        return self.b.clamp(y, *self.pick([(-math.inf, math.inf), (0, math.inf), (0, 6), (-1, 1)]))

    def add_conv(self, x: Value) -> Value:
        groups = self.pick([1, 1, math.gcd(shape_of(x)[3], 6)])
        return self.convolve(tf.Conv2D, x, groups, groups * self.number(2, 20 // groups))

    def add_depthwise(self, x: Value) -> Value:
        channels = shape_of(x)[3]
        return self.convolve(tf.DepthwiseConv2dNative, x, channels, channels * self.pick([1, 1, 2]))

    def add_transposed_conv(self, x: Value) -> Value:
        groups = self.pick([1, math.gcd(shape_of(x)[3], 2)])
        return self.convolve(tf.Conv2DBackpropInput, x, groups, groups * self.number(1, 4))

    def add_dense(self, x: Value) -> Value:
        return self.dense(x, self.number(2, 70))

    def dense(self, x: Value, channels: int) -> Value:
        return self.b(tf.MatMul(x, self.weights(shape_of(x)[-1], channels), self.weights(channels)))

    def add_residual(self, x: Value) -> Value:
        filter = self.weights(3, 3, shape_of(x)[3], width := self.number(2, 24))
        y = self.b(tf.Relu(self.b(tf.Conv2D(x, filter, padding=(1, 1, 1, 1)))))
        y = self.b(tf.Conv2D(y, self.weights(1, 1, width, shape_of(x)[3])))
        return self.b.clamp(self.b(tf.AddV2(x, y)), self.pick([0, -math.inf]))

    def add_pool(self, x: Value) -> Value:
        return self.b(self.pick([tf.MaxPool, tf.AvgPool])(x, **self.window(x)))

    def add_activation(self, x: Value) -> Value:
        kinds: list[Any] = [tf.Sigmoid, tf.Tanh, tf.HardSwish, tf.Swish, tf.Gelu, tf.LeakyRelu]
        return self.b(self.pick([*kinds, tf.Elu, tf.Abs, tf.Softplus, tf.Relu])(x))

    def add_binary(self, x: Value) -> Value:
        alike = [image for image in self.images if shape_of(image) == shape_of(x)] or [x]
        mean = self.b(tf.Sigmoid(self.b(tf.Mean(x, (1, 2)))))
        other = self.pick([self.pick(alike), self.weights(shape_of(x)[3]), self.weights(1), mean])
        kinds = [tf.AddV2, tf.Sub, tf.Mul, tf.Maximum, tf.Minimum, tf.PRelu, tf.SquaredDifference]
        return self.b(self.pick([*kinds, tf.RealDiv] if other is mean else kinds)(x, other))

    def add_concat(self, x: Value) -> Value:
        axis = self.pick([1, 2, 3, 3])
        other = self.dense(x, self.number(1, 9) if axis == 3 else shape_of(x)[3])
        return self.b.concat(self.pick([[x, other], [other, x, other]]), axis)

    def add_slice(self, x: Value) -> Value:
        axis = self.number(1, 3)
        start = self.number(0, shape_of(x)[axis] // 2)
        part = self.pick([slice(start, None), slice(start, None, 2), slice(None, None, -1)])
        return self.b.slice(x, {axis: part})

    def add_pad(self, x: Value) -> Value:
        before, after = ([0, *(self.number(0, 2) for _ in range(3))] for _ in range(2))
        if self.rng.random() < 0.3:
            return self.b.pad_from_inside(x, before, after, "edge")
        return self.b.pad(x, before, after, self.pick([0.0, 0.0, 0.5]))

    def add_shuffle(self, x: Value) -> Value:
        if self.rng.random() < 0.5:
            return self.b.transpose(x, (0, *(self.rng.permutation(3) + 1).tolist()))
        batch, height, width, channels = shape_of(x)
        return self.b.reshape(x, (batch, width, height, channels))

    def add_reduce(self, x: Value) -> Value:
        axes = self.pick([(1, 2), (1, 2), (3,), (1,), (1, 3)])
        return self.b(self.pick([tf.Mean, tf.Mean, tf.Sum, tf.Max, tf.Min])(x, axes))

    def add_normalize(self, x: Value) -> Value:
        axes = self.pick([(3,), (3,), (1, 2), (2,)])
        return self.b(
            tf.Softmax(x, axes) if self.rng.random() < 0.5 else tf.LayerNorm(x, axes, 0.1)
        )

    def add_resize(self, x: Value) -> Value:
        size = (self.number(2, 14), self.number(2, 14))
        return self.b(tf.Resize(x, size, self.pick(["nearest", "linear", "cubic"])))

    def add_attention(self, x: Value) -> Value:
        scores = self.b.matmul(self.dense(x, 4), self.b.swap_last(self.dense(x, 4)))
        return self.b.matmul(self.b(tf.Softmax(scores, (3,))), x)

    def add_state(self, x: Value) -> Value:
        state = self.argument(shape_of(x))
        mixed = self.b(tf.Tanh(self.b(tf.AddV2(self.dense(state, shape_of(x)[3]), x))))
        self.updates.append(self.pick([mixed, mixed, x]))
        return self.b(tf.AddV2(mixed, state)) if self.rng.random() < 0.5 else mixed

    def add_loop(self, x: Value) -> Value:
        batch, steps, width, channels = shape_of(x)

        def step(carried: Sequence[Value], rows: Sequence[Value]) -> Sequence[Value]:
            hidden = self.b(tf.Tanh(self.b(tf.AddV2(self.dense(carried[0], channels), rows[0]))))
            return [hidden, carried[0], self.b(tf.Sub(hidden, carried[1]))]

        start = self.b.constant(np.zeros((batch, width, channels)))
        *_, history = self.b.loop(steps, [start, start], [self.b.move_axis(x, 1, 0)], step)
        return self.b.move_axis(history, 0, 1)


KINDS = tuple(name.removeprefix("add_") for name in vars(_Generator) if name.startswith("add_"))
