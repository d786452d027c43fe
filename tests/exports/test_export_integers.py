"""Plain integers and booleans, in every type, through every export."""

import numpy as np
import pytest
from export_judges import JUDGES, assert_same_bytes, compiled, module_of

import npu_mlir
from npu_mlir.dialects import tf
from npu_mlir.ir.types import BOOL, F32, I8, I16, I32, I64, U8, Type

SHAPE = (3, 7)
BINARY = (
    *(tf.AddV2, tf.Sub, tf.Mul, tf.RealDiv, tf.FloorDiv, tf.FloorMod, tf.Maximum, tf.Minimum),
    *(tf.SquaredDifference, tf.PRelu, tf.Equal, tf.NotEqual, tf.Less, tf.GreaterEqual),
)
KINDS = ("tflite", "tosa", "onnx", "litert")


def joined(b, results):
    return b.concat([b.reshape(b(tf.Cast(result, I32)), (-1,)) for result in results], 0)


def arithmetic(b, x, y):
    x, y = b.clamp(x, -999, 999), b.clamp(b.slice(y, {0: slice(1)}), -999, 999)
    results = [b(kind(x, y)) for kind in BINARY] + [b.with_constant(tf.Pow, x, 3)]
    results += [b(kind(x)) for kind in (tf.Abs, tf.Neg, tf.Sign, tf.Square)]
    results += [b(kind(x, (1,))) for kind in (tf.Sum, tf.Mean, tf.Max, tf.Min)]
    results += [b(kind(x, (1,), I32)) for kind in (tf.ArgMax, tf.ArgMin)]
    results += [b(tf.Cast(x, dtype)) for dtype in (BOOL, I8, U8, I16)]
    return joined(b, [*results, b(tf.Prod(x, (0,)))])


def moves(b, x, y):
    chosen = b(tf.SelectV2(b.constant(np.arange(7) % 3 == 0), x, y))
    rows = b.gather(b.transpose(chosen, (1, 0)), [6, 0, 5, 1, 4, 2, 2, 6, 0, 5, 1, 3], 0)
    rows = b.concat([b.slice(rows, {0: slice(None, None, -2)}), b.slice(rows, {0: slice(2)})], 0)
    padded = b.pad(b.pad(rows, (1, 0), (0, 0)), (0, 0), (0, 2), 1)
    return b.broadcast(padded, (2, 9, 5))


def logic(b, x, y):
    kinds = (tf.LogicalAnd, tf.LogicalOr, tf.Equal, tf.NotEqual, tf.Less, tf.Maximum)
    results = [b(kind(x, y)) for kind in kinds] + [b(tf.LogicalNot(x))]
    return joined(b, results + [b(kind(x, (0,))) for kind in (tf.Max, tf.Min)])


def feeds(dtype, largest):
    rng = np.random.default_rng(0)
    draws = [rng.integers(-bound, bound, (2, *SHAPE)) for bound in (4, largest, largest)]
    pairs = [draw > 0 if dtype == BOOL else draw.astype(dtype) for draw in draws]
    return [{"x0": x, "x1": y} for x, y in pairs]


def integer_model(build, dtype):
    return npu_mlir.compile(module_of(build, Type(SHAPE, dtype), Type(SHAPE, dtype)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("build", "dtype"),
    [
        *((arithmetic, dtype) for dtype in (I8, U8, I16, I32, I64)),
        *((moves, dtype) for dtype in (BOOL, I8, U8, I16, I32, I64)),
        (logic, BOOL),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_integers_are_exact(build, dtype, kind, tmp_path):
    largest = 2**30 if build is moves else 1100
    assert_same_bytes(integer_model(build, dtype), kind, tmp_path, feeds(dtype, largest))


def test_int64_that_needs_its_bits_goes_only_to_onnx(tmp_path):
    model = integer_model(lambda b, x, y: b(tf.FloorDiv(b(tf.Mul(x, y)), x)), I64)
    assert_same_bytes(model, "onnx", tmp_path, feeds(I64, 2**30))
    for kind in ("tflite", "tosa"):
        with pytest.raises(npu_mlir.CompileError, match=r"layer 'layer': .*32 bits; clip them"):
            model.emit(kind, tmp_path / "refused")


@pytest.mark.parametrize("kind", ["tflite", "tosa"])
@pytest.mark.parametrize("gain", [1, 1e-7])
def test_comparisons_with_constants(kind, gain, tmp_path):
    def build(b, x):
        x, limits = b.with_constant(tf.Mul, x, gain), b.constant([[0], [0.1], [-0.7], [90]])
        comparisons = (tf.Equal, tf.NotEqual, tf.Less, tf.LessEqual, tf.Greater, tf.GreaterEqual)
        sides = (x, limits), (limits, x)
        return b.concat([b(comparison(*pair)) for comparison in comparisons for pair in sides], 0)

    every_step = {"x0": np.arange(-128, 128, dtype=I8)}
    assert_same_bytes(compiled(build, Type((256,), F32)), kind, tmp_path, [every_step])


def test_indices_pick_from_a_table_of_integers(tmp_path):
    def build(b, x):
        labels = b.constant([7, -70_000, 300, 2**30])
        return b.transpose(b.gather(labels, b(tf.ArgMax(x, (3,), I64)), 0), (0, 2, 1, 3))

    for kind in JUDGES:
        assert_same_bytes(compiled(build), kind, tmp_path)
