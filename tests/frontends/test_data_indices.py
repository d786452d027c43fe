"""Rankings, gathers, scatters and slices at indices that data gives."""

import numpy as np
import pytest
from models import assert_engines_give, quantized_samples, run, worst_sqnr
from onnx import TensorProto
from onnx_models import compiled, model_of, noise_for, session
from support import need
from tensorflow_support import noise

import npu_mlir
from npu_mlir import CompileError

LONG = TensorProto.INT64


def feeds_for(model, low=-3, high=3):
    rng, feeds = np.random.default_rng(0), [noise_for(model, seed) for seed in range(4)]
    return [f | ({"i": rng.integers(low, high, f["i"].shape)} if "i" in f else {}) for f in feeds]


def check(model, feeds, folder=None, **options):
    expected = [session(model).run(None, feed) for feed in feeds]
    assert_engines_give(expected, ours := compiled(model, **options), feeds, folder)
    return ours


@pytest.mark.parametrize(("axis", "k", "largest"), [(-1, 5, 1), (1, 7, 0), (2, 40, 1), (0, 1, 0)])
@pytest.mark.parametrize("to", [TensorProto.FLOAT, LONG])
def test_top_k_keeps_the_order_of_ties(axis, k, largest, to):
    text = f"r = Round(x) c = Cast<to={to}>(r) y, n = TopK<axis={axis}, largest={largest}>(c, k)"
    model = model_of(text, {"x": [2, 7, 40]}, outputs="y n", k=np.array([k]))
    check(model, feeds_for(model))


def test_nan_ranks_first_and_the_zeros_are_equal():
    model = compiled(model_of("v, y = TopK(x, k)", {"x": [6]}, k=np.array([6])))
    feed = {"x": np.float32([-0.0, np.inf, -np.nan, 0, -np.inf, np.nan])}
    assert_engines_give([[np.array([2, 5, 1, 0, 3, 4])]], model, [feed])


@pytest.mark.parametrize("reduction", ["none", "add", "mul", "max", "min"])
@pytest.mark.parametrize("to", [TensorProto.FLOAT, TensorProto.INT32])
def test_scatters(reduction, to):
    text = f"""a = Cast<to={to}>(x) b = Cast<to={to}>(u) c = Cast<to={to}>(v)
        y = ScatterND<reduction="{reduction}">(a, i, b)
        z = ScatterElements<axis=1, reduction="{reduction}">(y, j, c)  j = Unsqueeze(i, first)"""
    inputs = {"x": [3, 4, 5], "i": (LONG, [6, 2]), "u": [6, 5], "v": [1, 6, 2]}
    model = model_of(text, inputs, 18, "y z", first=np.array([0]))
    check(model, feeds_for(model))


def test_a_scatter_skips_what_lies_outside(tmp_path):
    model = model_of("y = ScatterND(x, i, u)", {"x": [2, 2], "i": (LONG, [4, 2]), "u": [4]})
    points = np.array([[0, 2], [-3, 0], [1 << 32, 1], [-1, 0]])
    feed = {"x": np.zeros((2, 2), "f"), "i": points, "u": np.float32([1, 2, 3, 4])}
    assert_engines_give([[np.float32([[0, 0], [4, 0]])]], compiled(model), [feed], tmp_path)


@pytest.mark.parametrize(
    ("text", "indices"),
    [
        ("y = GatherElements<axis=1>(x, i)", [2, 9, 4]),
        ("y = GatherND(x, i)", [2, 5, 2]),
        ("y = GatherND<batch_dims=1>(x, i)", [3, 2, 1]),
        ("e = Add(i, two) y = Slice(x, i, e, axis)", [1]),
    ],
)
def test_gathers(text, indices):
    weights = {"two": np.array([2]), "axis": np.array([2])}
    model = model_of(text, {"x": [3, 4, 5], "i": (LONG, indices)}, **weights)
    check(model, feeds_for(model, 0 if "Slice" in text else -3))


def test_a_slice_of_a_free_length_is_refused():
    model = model_of("y = Slice(x, zero, i)", {"x": [8], "i": (LONG, [1])}, zero=np.array([0]))
    with pytest.raises(CompileError, match="a length that depends on data is not supported"):
        compiled(model)


CACHE = """k = MatMul(x, w) next = ScatterND(cache, i, k) t = Transpose(next)
    s = MatMul(k, t) p = Softmax(s) y = MatMul(p, next)"""


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_a_cache_is_updated_where_it_lies(precision, tmp_path):
    inputs = {"x": [1, 8], "i": (LONG, [1, 1]), "cache": [256, 64]}
    model = model_of(CACHE, inputs, outputs="y next", w=np.float32(np.eye(8, 64) / 2))
    feeds = [{"x": noise_for(model, n)["x"], "i": np.array([[n]])} for n in range(32)]
    cache, expected = np.zeros((256, 64), "f"), []
    for feed in feeds:
        y, cache = session(model).run(None, feed | {"cache": cache})
        expected.append([y])
    options = {"calibration": feeds} if precision == "int8" else {}
    ours = compiled(model, "portable", states={"cache": "next"}, precision=precision, **options)
    assert_engines_give(expected, ours, feeds, tmp_path, 90 if precision == "fp32" else 25)
    assert ours.memory.ram < 1.2 * cache.size * {"fp32": 4, "fp16": 2, "int8": 1}[precision]


def test_an_old_cache_that_is_still_read_survives():
    text = "next = ScatterND(cache, i, x) y = Sub(next, cache)"
    model = model_of(text, {"x": [1], "i": (LONG, [1, 1]), "cache": [3]}, outputs="y next")
    feeds = [{"x": np.float32([n]), "i": np.array([[1]])} for n in (2, 5)]
    expected = [[np.float32([0, n, 0])] for n in (2, 3)]
    assert_engines_give(expected, compiled(model, states={"cache": "next"}), feeds)


@pytest.mark.parametrize("options", [{}, {"integer_io": True}, {"target": "bernoulli2"}])
def test_top_k_follows_int8_layers(options):
    text = "s = MatMul(x, w) y, n = TopK(s, k)"
    model = model_of(text, {"x": [1, 16]}, outputs="y n", w=[16, 30], k=np.array([3]))
    feeds = [noise_for(model, seed) for seed in range(32)]
    ours, exact = compiled(model, calibration=feeds, **options), run(compiled(model), feeds)
    if options.get("integer_io"):
        feeds = quantized_samples(ours, feeds)
    assert (run(ours, feeds)["n"] == exact["n"]).mean() > 0.9
    assert worst_sqnr(run(ours, feeds, engine="reference"), run(ours, feeds)) == 150


def tensorflow_cases(tf):
    def points(x):
        return tf.stack([tf.argmax(x, 1), tf.argmin(x, 1)], 1)

    def start(x):
        return tf.argmax(x[0, :3], output_type=tf.int32)

    def ids(x):
        return tf.argmax(x[:, :3], 1, tf.int32)

    return [
        lambda x: [*tf.math.top_k(x, 3), tf.sort(x, 0), tf.argsort(x, 1, "DESCENDING")],
        lambda x: [
            tf.scatter_nd(points(x), x[:, 0], tf.constant([6, 6], tf.int64)),
            tf.tensor_scatter_nd_add(x, points(x), x[:, 1]),
            tf.tensor_scatter_nd_update(x, [[start(x)]], x[:1] * 2),
            tf.math.unsorted_segment_max(x, ids(x), 3),
            tf.math.unsorted_segment_sum(x, ids(x) - 1, 4),
        ],
        lambda x: [
            x[1:, (i := start(x)) : i + 2] * x[i, 0],
            tf.slice(x, [start(x), 1], [2, -1]),
            tf.gather(x, tf.argsort(x)[:, :2], batch_dims=1),
        ],
        lambda x: [tf.reduce_max(tf.boolean_mask(x, x < 0)), tf.reduce_mean(x[x[:, 0] > 0], 0)],
    ]


@pytest.mark.parametrize("case", range(4))
def test_tensorflow(tmp_path, case):
    tf, lite = need("tensorflow"), need("tflite_models")
    build, x = tensorflow_cases(tf)[case], noise(6, 6)
    with tf.Graph().as_default() as graph:
        names = [
            tf.identity(y).op.name for y in build(tf.compat.v1.placeholder("float", x.shape, "x"))
        ]
    (tmp_path / "m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    ours = npu_mlir.compile(tmp_path / "m.pb", outputs=names).run({"x": x})
    for name, theirs in zip(names, build(tf.constant(x)), strict=True):
        np.testing.assert_allclose(ours[name], theirs, 1e-6, strict=True)
    path = lite.convert(tmp_path / "m.tflite", build, [x.shape])
    feeds = lite.random_feeds(path)
    for theirs, *runs in zip(
        lite.run_litert(path, feeds), *lite.run_ours(path, feeds), strict=True
    ):
        for actual in runs:
            for pair in zip(actual, theirs, strict=False):
                np.testing.assert_allclose(*pair, 1e-5, 1e-6, strict=True)


def test_pytorch_ranks_and_keeps_a_cache():
    torch = need("torch")
    need("onnxscript")

    class Recent(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("cache", torch.zeros(2, 6))

        def forward(self, x, i):
            best, order = x.topk(3)
            self.cache[:, i[0]] = best[:, 0]
            return self.cache.scatter_add(1, order, best), x.sort(0)[0]

    module, feeds = Recent(), [{"x": noise(2, 6, seed=n), "i": np.array([n % 3])} for n in range(5)]
    model = npu_mlir.compile(module, example_inputs=feeds[0])
    expected = [[y.numpy() for y in module(*map(torch.tensor, f.values()))] for f in feeds]
    assert_engines_give(expected, model, feeds)
    assert "npu.scatter" in [layer.op for layer in model.layers]
