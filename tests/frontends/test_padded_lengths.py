"""Shapes that are read from padded results: the true count as data, the maximum as a shape."""

import numpy as np
import pytest
from onnx_models import compiled, model_of, session
from support import need

import npu_mlir
from npu_mlir.diagnostics import CompileError

# Rows are chosen where their first element is positive: none, one, some, and all.
ROWS = np.random.default_rng(0).uniform(1, 2, (8, 3)).astype("f")
SAMPLES = [
    ROWS * np.float32([[1 if chosen >> row & 1 else -1] for row in range(8)])
    for chosen in (0, 0b100, 0b10110, 0b11011010, 255)
]


def assert_padded(ours, theirs, name=""):
    """Ours may go on with zeros."""
    theirs = np.asarray(theirs)
    assert (ours.dtype, ours.ndim) == (theirs.dtype, theirs.ndim), name
    widths = [(0, n) for n in np.subtract(ours.shape, theirs.shape)]
    np.testing.assert_allclose(
        ours, np.pad(theirs, widths) if widths else theirs, 1e-5, 0, True, name
    )


def tensorflow_uses(tf, x):
    rows = tf.boolean_mask(x, x[:, 0] > 0)
    n, large = tf.shape(rows)[0], tf.boolean_mask(x, x[:, 1] > 1.5)
    both, few = tf.concat([rows, x[:1], large], 0), tf.minimum(n, 4)
    clipped = tf.slice(rows, [0, 0], [tf.where(n > 4, 4, -1), -1])
    return {
        "count": n,
        "size": tf.size(rows),
        "shape": tf.shape(tf.transpose(rows[1::2])),
        "flat": tf.shape(tf.reshape(tf.reshape(rows, [n * 3]) + 1, [-1, 1, 3])),
        "mean": tf.reduce_sum(rows) / tf.cast(tf.maximum(n, 1), "float"),
        "best": tf.where(n > 0, tf.reduce_max(rows), -1.0),
        "ones": tf.reduce_sum(tf.ones_like(rows)) + tf.reduce_sum(tf.fill([n, 2], 2.0)) + 1,
        "range": tf.range(n, 2 * n),
        "tiled": tf.tile(x[:1], [n, 2]),
        "hot": tf.one_hot([0, 3], n),
        "head": x[:n],
        "tail": x[n:],
        "half": rows[n // 2 :],
        "top": tf.math.top_k(x[:, 2], few)[0],
        "both": both * tf.cast(tf.range(tf.shape(both)[0]), "float")[:, None],
        "second": tf.split(both, [n, -1])[1],
        "fixed": tf.pad(rows, [[0, 10 - n], [0, 0]], constant_values=-1),
        "other": tf.pad(tf.boolean_mask(x[:, 1], x[:, 0] > 0), [[0, 10 - n]]) + 1,
        "front": tf.pad(rows, [[10 - n, 0], [1, 0]]),
        "filled": tf.concat([rows, -tf.ones([10 - n, 3])], 0),
        "clipped": tf.pad(clipped, [[0, 4 - tf.shape(clipped)[0]], [0, 0]], constant_values=7),
        "branch": tf.cond(n > 2, lambda: rows[:2] * 2, lambda: rows),
    }


def graph_file(tf, path, build):
    traced = tf.function(build, autograph=False)
    with tf.Graph().as_default() as graph:
        results = traced(tf.compat.v1.placeholder("float", ROWS.shape, "x"))
        names = [tf.identity(y, name).op.name for name, y in results.items()]
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return names


def test_tensorflow(tmp_path):
    tf = need("tensorflow")
    names = graph_file(tf, tmp_path / "m.pb", lambda x: tensorflow_uses(tf, x))
    model = npu_mlir.compile(tmp_path / "m.pb", outputs=names)
    fixed = "fixed", "other", "front", "filled", "clipped"
    assert [model.outputs[name].shape[0] for name in fixed] == [10, 10, 10, 10, 4]
    for x in SAMPLES:
        ours = model.run({"x": x})
        for name, theirs in tensorflow_uses(tf, tf.constant(x)).items():
            assert_padded(ours[name], theirs, name)


def test_tflite(tmp_path):
    tf, lite = need("tensorflow"), need("tflite_models")
    path = lite.convert(tmp_path / "m.tflite", lambda x: tensorflow_uses(tf, x), [ROWS.shape])
    model = npu_mlir.compile(path)
    feeds = [dict.fromkeys(model.inputs, x) for x in SAMPLES[1:-1]]  # LiteRT gives no empty results
    for feed, expected in zip(feeds, lite.run_litert(path, feeds), strict=True):
        for (name, ours), theirs in zip(model.run(feed).items(), expected, strict=False):
            assert_padded(ours, theirs, name)


def chosen_rows(after, outputs):
    text = """first = Gather<axis=1>(x, zero) keep = Greater(first, nothing)
        rows = Compress<axis=0>(x, keep) n = Shape<end=1>(rows) count = Squeeze(n)"""
    numbers = {"zero": 0, "one": 1, "start": [0], "ten": [10], "flat": [-1]}
    arrays = {name: np.array(n) for name, n in numbers.items()} | {"nothing": np.float32(0)}
    return model_of(f"{text} {after}", {"x": [8, 3]}, 18, outputs, **arrays)


def test_onnx():
    after = """size = Size(rows) places = NonZero(keep) shape = Shape(places)
        real = Cast<to=1>(size) scaled = Mul(x, real) any = Greater(count, zero)
        range = Range(zero, count, one) head = Slice(x, start, n) spread = Expand(one, shape)
        ones = ConstantOfShape<value=float[1]{1}>(n) total = ReduceSum(ones)
        rest = Sub(ten, n) widths = Concat<axis=0>(start, rest) five = Constant<value_float=5.0>()
        fixed = Pad(rows, widths, five, start) best, where = TopK(first, n)
        branch = If(any)<then_branch = a () => (float[?, 3] p) { p = Neg(rows) },
            else_branch = b () => (float[?, 3] q) { q = Constant<value=float[1, 3]{1, 2, 3}>() }>
        length = Shape(branch)"""
    outputs = "count size shape scaled any range head spread total fixed best branch length"
    model = chosen_rows(after, outputs)
    feeds = [{"x": x} for x in SAMPLES]
    for ours in (compiled(model), compiled(model, calibration=feeds)):
        assert ours.outputs["fixed"].shape == (10, 3)
        for feed in feeds:
            results = ours.run(feed)
            for name, theirs in zip(outputs.split(), session(model).run(None, feed), strict=True):
                assert_padded(results[name], theirs, name)


@pytest.mark.parametrize(
    "after",
    [
        "columns = Transpose(rows) strewn = Reshape(columns, flat) y = Size(strewn)",
        "y = Loop(count, , x)<body = b (int64 i, bool c, float[8, 3] s) => (bool d, float[8, 3] t)"
        " { d = Identity(c) t = Neg(s) }>",
    ],
)
def test_what_cannot_be_counted_is_refused(after):
    with pytest.raises(CompileError, match="not supported"):
        compiled(chosen_rows(after, "y"))


@pytest.mark.filterwarnings("ignore:::torch", "ignore::DeprecationWarning")
def test_torch():
    modules = need("torch_modules")
    torch = modules.torch

    def forward(_, x):
        rows = x[x[:, 0] > 0]
        n = rows.shape[0]
        return (
            x * n,
            x / (rows.numel() + 1),
            torch.arange(n),
            torch.ones_like(rows).sum(),
            torch.nn.functional.pad(rows, (0, 0, 0, 10 - n), value=-1),
            torch.cat([rows, rows.new_zeros(10 - n, 3)]) + 1,
        )

    model = npu_mlir.compile(modules.module_of(forward), example_inputs=[SAMPLES[2]])
    for x in SAMPLES:
        results = model.run({"x": x}).values()
        for ours, theirs in zip(results, forward(None, torch.tensor(x)), strict=False):
            assert_padded(ours, theirs)
