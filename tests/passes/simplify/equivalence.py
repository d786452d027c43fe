"""Builds small models, and checks in the reference engine that passes keep their results."""

from collections import Counter

import numpy as np
from xdsl.ir import Block

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.locations import named
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import F32, Type, shape_of, type_of
from npu_mlir.ir.verifier import verify

TO_NCHW, TO_NHWC = (0, 3, 1, 2), (0, 2, 3, 1)


class Sketch(tf.Builder):
    """A builder with seeded weights, which names every op and folds none."""

    def __init__(self, seed=0):
        super().__init__(Block())
        self.rng = np.random.default_rng(seed)

    def __call__(self, op):
        self.location = named(f"op{len(self.created)}")
        self.insert(op)
        return op.result

    def input(self, *shape, element=F32):
        return self.place.insert_arg(Type(shape, element).to_attribute(), len(self.place.args))

    def weights(self, *shape):
        return self.constant(self.rng.normal(size=shape))

    def conv_nchw(self, x, channels):
        filter = self.constant(self.rng.normal(size=(1, 1, shape_of(x)[1], channels)) / 4)
        return self.transpose(self(tf.Conv2D(self.transpose(x, TO_NHWC), filter)), TO_NCHW)

    def finish(self, *outputs):
        names = [f"x{i}" for i in range(len(self.place.args))]
        results = [(f"y{i}", value) for i, value in enumerate(outputs)]
        return Function.main(Function.build(self.place, names, results, {}))


def run_checked(function, *passes, tolerance=1e-5):
    """Run the passes, compare the outputs with the original's, and count the ops by class."""
    rng = np.random.default_rng(1)
    feed = {name: _sample(type_of(value), rng) for name, value in function.inputs.items()}
    expected = Interpreter(function).run(feed)
    for each in passes:
        each.run(function)
        verify(function.module)
    for name, actual in Interpreter(function).run(feed).items():
        wanted = expected[name].astype(np.float64)
        margin = tolerance * np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=margin, strict=False)
        assert (actual.shape, actual.dtype) == (expected[name].shape, expected[name].dtype)
    ops = (op for op in function.walk() if isinstance(op, TensorOp))
    return Counter(type(op) for op in ops if not isinstance(op, tf.Const))


def transposed_bytes(function):
    transposes = (op for op in function.walk() if isinstance(op, tf.Transpose))
    return sum(op.type.nbytes for op in transposes if not op.keeps_order)


def _sample(type, rng):
    if type.is_float:
        return rng.normal(0, 3, type.shape).astype(type.dtype)
    return rng.integers(-100, 100, type.shape).astype(type.dtype)
