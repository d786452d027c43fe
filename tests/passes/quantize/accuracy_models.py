"""Small float models with awkward statistics, and a way to score their quantized forms."""

import numpy as np
from support import sqnr
from xdsl.ir import Block

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.locations import named
from npu_mlir.ir.types import F32, Type, shape_of
from npu_mlir.ir.verifier import verify


class Net(tf.Builder):
    """Has one input, `x`. Layers are called l0, l1 and so on."""

    def __init__(self, *shape):
        super().__init__(Block())
        self.rng, self.layers = np.random.default_rng(0), 0
        self.x = self.argument(*shape)

    def argument(self, *shape):
        return self.place.insert_arg(Type(shape, F32).to_attribute(), len(self.place.args))

    def __call__(self, op):
        self.location = named(f"op{len(self.created)}")
        return super().__call__(op)

    def layer(self, kind, x, shape, before=1.0, after=1.0, **fields):
        """`before` scales the weights by input channel, and `after` by output channel."""
        weights = self.rng.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))
        filter = self.constant(weights * np.reshape(before, (-1, 1)) * after)
        bias = self.constant(self.rng.normal(size=shape[-1]) * 0.1 * after)
        self.location = named(f"l{self.layers}")
        self.layers += 1
        self.insert(op := kind(x, filter, bias, **fields))
        return op.result

    def conv(self, x, channels, kernel=1, groups=1, **scales):
        shape = (kernel, kernel, shape_of(x)[-1] // groups, channels)
        return self.layer(tf.Conv2D, x, shape, padding=(kernel // 2,) * 4, **scales)

    def dense(self, x, channels, **scales):
        return self.layer(tf.MatMul, x, (shape_of(x)[-1], channels), **scales)

    def finish(self, *outputs, states=None):
        names = ["x", "h"][: len(self.place.args)]
        results = [(f"y{i}", value) for i, value in enumerate(outputs)]
        return Function.main(Function.build(self.place, names, results, states or {}))


def noise(function, count=64, seed=0):
    shape = shape_of(function.inputs["x"])
    return np.random.default_rng(seed).normal(size=(count, *shape)).astype(np.float32)


def transformed(function, *passes):
    copy = Function.main(function.module.clone())
    for each in passes:
        each.run(copy)
        verify(copy.module)
    return copy


def outputs(function, samples):
    interpreter = Interpreter(function)
    results = (interpreter.run({"x": sample}).values() for sample in samples)
    return np.array([np.concatenate([y.ravel() for y in result]) for result in results])


def quality(function, samples, *passes):
    return sqnr(outputs(function, samples), outputs(transformed(function, *passes), samples))


def ops_of(function, kind):
    return [op for op in function.walk() if isinstance(op, kind)]
