import pytest
from equivalence import Sketch, run_checked

from npu_mlir.dialects import tf
from npu_mlir.ir.types import F32
from npu_mlir.passes.simplify.canonicalize import Canonicalize
from npu_mlir.passes.simplify.recognize import Recognize


class Term:
    """A value under Python's operators, so that a spelling reads like its formula."""

    def __init__(self, b, value):
        self.b, self.value = b, value

    def op(self, kind, *others, **fields):
        values = [o.value if isinstance(o, Term) else self.b.constant(o, F32) for o in others]
        return Term(self.b, self.b(kind(self.value, *values, **fields)))

    def __add__(self, other):
        return self.op(tf.AddV2, other)

    def __sub__(self, other):
        return self.op(tf.Sub, other)

    def __mul__(self, other):
        return self.op(tf.Mul, other)

    def __truediv__(self, other):
        return self.op(tf.RealDiv, other)

    def __pow__(self, other):
        return self.op(tf.Pow, other)

    def __neg__(self):
        return self.op(tf.Neg)

    def mean(self, axes=(2,)):
        return self.op(tf.Mean, axes=axes)


SCALE, OFFSET = [0.5, -1.5, 2.0, 0.25], [1.0, 2.0, -3.0, 0.5]


def keras_layer_norm(x):
    mean = x.mean()
    factor = (x.op(tf.SquaredDifference, mean).mean() + 1e-3).op(tf.Rsqrt) * SCALE
    return x * factor + (-mean * factor + OFFSET)


def torch_layer_norm(x):
    centred = x - x.mean()
    return centred / ((centred**2).mean() + 1e-5).op(tf.Sqrt) * SCALE + OFFSET


def instance_norm_from_moments(x):
    mean = x.mean((0, 1))
    return (x - mean) * ((x * x).mean((0, 1)) - mean * mean + 1e-5) ** -0.5


def keras_3_layer_norm(x):
    centred = x - x.mean()
    variance = (centred.op(tf.Square).mean() - centred.mean().op(tf.Square)).op(tf.Relu)
    return centred * (variance + 1e-3).op(tf.Rsqrt)


def layer_norm_from_clamped_moments(x):
    mean = x.mean()
    variance = (x.op(tf.Square).mean() - mean.op(tf.Square)).op(tf.Maximum, 0)
    factor = (variance + 1e-3).op(tf.Rsqrt) * SCALE
    return x * factor + (-mean * factor + OFFSET)


SPELLINGS = [
    (tf.HardSwish, lambda x: x * ((x + 3).op(tf.Relu6) * 0.16667)),
    (tf.HardSwish, lambda x: (x / 6 + 0.5).op(tf.Minimum, 1).op(tf.Maximum, 0) * x),
    (tf.Swish, lambda x: x / ((-x).op(tf.Exp) + 1)),
    (tf.Gelu, lambda x: x * ((x * 0.70710678).op(tf.Erf) + 1) * 0.5),
    (tf.Gelu, lambda x: x * 0.5 * (x * -0.70710678).op(tf.Erfc)),
    (tf.GeluTanh, lambda x: x * 0.5 * (((x + x**3 * 0.044715) * 0.797885).op(tf.Tanh) + 1)),
    (tf.GeluTanh, lambda x: x * 0.5 * ((x * 0.79788456 * (x * x * 0.044715 + 1)).op(tf.Tanh) + 1)),
    (tf.LeakyRelu, lambda x: x.op(tf.Greater, 0).op(tf.SelectV2, x, x * 0.01)),
    (tf.LeakyRelu, lambda x: x * 0.6 + x.op(tf.Abs) * 0.4),
    (tf.LeakyRelu, lambda x: x.op(tf.PRelu, [0.25] * 4)),
    (tf.PRelu, lambda x: x.op(tf.Relu) + (x - x.op(tf.Abs)) * SCALE * 0.5),
    (tf.LayerNorm, keras_layer_norm),
    (tf.LayerNorm, torch_layer_norm),
    (tf.LayerNorm, instance_norm_from_moments),
    (tf.LayerNorm, keras_3_layer_norm),
    (tf.LayerNorm, layer_norm_from_clamped_moments),
]
LOOKALIKES = [
    lambda x: (x - 60).op(tf.Abs).op(tf.Less, 1).op(tf.SelectV2, 0, x),
    lambda x: x.op(tf.Greater, 1e20).op(tf.SelectV2, 0, x),
    lambda x: x.op(tf.Minimum, 1e15) * x.op(tf.Sigmoid),
    lambda x: x * (x.op(tf.Sigmoid) + x * 1e-30),
    lambda x: x * (x * 1.702).op(tf.Sigmoid),
    lambda x: x * (x + 3).op(tf.Relu) / 6,
    lambda x: x * x.op(tf.Softplus).op(tf.Tanh),
    lambda x: x.op(tf.Equal, 0.123).op(tf.SelectV2, 0, x),
    lambda x: x.op(tf.Greater, 0.001).op(tf.SelectV2, x, x * 0.01),
    lambda x: (x - x.mean()) * ((x * x).mean() + 1e-5).op(tf.Rsqrt),
    lambda x: (x - x.mean()) / (((x - x.mean()) ** 2).mean().op(tf.Sqrt) + 0.1),
    lambda x: (x - x.mean()) * (((x * x).mean() - x.mean()).op(tf.Relu) + 0.1).op(tf.Rsqrt),
    lambda x: (x + x.mean()) * (((x - x.mean()) ** 2).mean() + 0.1).op(tf.Rsqrt),
]


def spell(formula):
    """The input is itself arithmetic, which must stay out of the match."""
    b = Sketch()
    return b.finish(formula(Term(b, b.input(2, 3, 4)) - Term(b, b.input(2, 3, 4))).value)


@pytest.mark.parametrize("before", [(), (Canonicalize(),)])
@pytest.mark.parametrize(("kind", "formula"), SPELLINGS)
def test_spellings(kind, formula, before):
    ops = run_checked(spell(formula), *before, Recognize(), tolerance=4e-5)
    assert ops[kind] == 1
    assert ops.total() <= (4 if kind is tf.LayerNorm else 2)


@pytest.mark.parametrize("formula", LOOKALIKES)
def test_lookalikes_stay(formula):
    assert run_checked(spell(formula), Recognize()) == run_checked(spell(formula))
