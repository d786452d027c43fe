"""NaN, infinities, zeros, ties, and very large and small values, against the frameworks."""

import itertools
import random

import numpy as np
import pytest
from formula import Formula
from fuzzing import seeds
from support import need

import npu_mlir

SIZES = [
    0,
    1e-18,
    1e-8,
    1e-5,
    0.1,
    0.5,
    1,
    1.5,
    2.5,
    3,
    4,
    7,
    41,
    123,
    2049,
    7e4,
    1e9,
    3e19,
    np.inf,
]
VALUES = np.array([np.nan, *SIZES, *(-size for size in SIZES[1:])], np.float32)
X, Y = (side.ravel() for side in np.meshgrid(VALUES, VALUES))


def assert_same(path, feed, expected, rtol=2e-5, atol=0, **options):
    model = npu_mlir.compile(path, outputs=list(expected), **options)
    for engine in ("reference", "native"):
        for name, actual in model.run({n: feed[n] for n in model.inputs}, engine).items():
            np.testing.assert_allclose(
                actual, expected[name], rtol, atol, err_msg=name, strict=True
            )


def check_tensorflow(folder, feed, build, **tolerances):
    """`build` takes the module and the inputs, and gives the outputs by name."""
    tf = need("tensorflow")
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(x.dtype, x.shape, name) for name, x in feed.items()]
        results = {f"{n}_": tf.identity(y, f"{n}_") for n, y in build(tf, *inputs).items()}
    config = tf.compat.v1.ConfigProto()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.compat.v1.Session(graph=graph, config=config) as session:
        expected = session.run(results, dict(zip(inputs, feed.values(), strict=True)))
    (path := folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
    assert_same(path, feed, expected, **tolerances)


def test_functions_of_one_tensor(tmp_path):
    names = "Abs Ceil Cos Cosh Erf Erfc Exp Expm1 Floor Log Log1p Neg Reciprocal Relu Relu6 Rint"
    names += " IsFinite IsInf IsNan"
    names += " Rsqrt Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Square Tan Tanh"

    def build(tf, x):
        results = {name: getattr(tf.raw_ops, name) for name in names.split()}
        results = {
            name: op(features=x) if "lu" in name.lower() or "Soft" in name else op(x=x)
            for name, op in results.items()
        }
        # TensorFlow takes exp(x) - 1 for these, and so loses the digits of a small x.
        for name in ("Elu", "Selu"):
            results[name] = getattr(tf.raw_ops, name)(features=tf.round(x))
        return results | {t: tf.cast(tf.cast(x, t), "float32") for t in ("float16", "bfloat16")}

    check_tensorflow(tmp_path, {"x": VALUES}, build, atol=1e-37)


def test_functions_of_two_tensors(tmp_path):
    names = (
        "AddV2 Sub Mul RealDiv FloorDiv FloorMod Mod TruncateDiv DivNoNan MulNoNan Maximum Minimum"
    )
    names += " SquaredDifference Equal NotEqual Less GreaterEqual"

    def build(tf, x, y):
        return {name: getattr(tf.raw_ops, name)(x=x, y=y) for name in names.split()}

    check_tensorflow(tmp_path, {"x": X, "y": Y}, build, rtol=0, atol=1e-37)


def test_sums_keep_an_infinity_in_its_place(tmp_path):
    def build(tf, x):
        ways = itertools.product((0, 1), (False, True), (False, True))
        return {f"sums{i}": tf.cumsum(x, *way) for i, way in enumerate(ways)}

    x = np.float32([[-1, -2, -np.inf, -1, 3], [1, np.nan, 2, 3, 4], [0, 1e-30, 1, 1e30, 5]])
    check_tensorflow(tmp_path, {"x": x}, build)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "int64"])
def test_integers(tmp_path, dtype):
    limits = np.iinfo(dtype)
    numbers = [0, 1, 2, 7, 100, -1, -7, 2**24 + 1, 2**32 + 5, 2**53 + 1, limits.min + 1, limits.max]
    x, y = (side.astype(dtype) for side in np.meshgrid(numbers, numbers))
    names = "AddV2 Sub Mul Maximum Minimum Equal Less Div FloorDiv FloorMod TruncateDiv"

    def build(tf, x, y):
        y = tf.where(tf.equal(y, 0), tf.ones_like(y) * 3, y)
        results = {name: getattr(tf.raw_ops, name)(x=x, y=y) for name in names.split()}
        results |= {t: tf.cast(x, t) for t in ("int8", "int32", "int64", "float32", "bool")}
        results |= {"sum": tf.reduce_sum(x, 1), "max": tf.reduce_max(y, 0), "sums": tf.cumsum(x, 1)}
        if limits.bits < 32:
            return results
        results |= {n: getattr(tf.math, n)(x) for n in ("abs", "sign", "negative", "square")}
        results |= {"mod": tf.truncatemod(x, y), "relu": tf.nn.relu(x), "first": tf.argmax(y, 0)}
        results |= {
            "clip": tf.raw_ops.ClipByValue(t=x, clip_value_min=-5, clip_value_max=limits.max - 2)
        }
        results |= {"mean": tf.reduce_mean(x // 16, 1), "product": tf.reduce_prod(y, 0)}
        results |= {"power": x ** (y % 5), "hot": tf.one_hot(x, 8)}
        results["padded"] = tf.pad(x, [[1, 0], [0, 2]], constant_values=limits.max)
        results["tenth"] = tf.cast(tf.cast(x, "int32") / 10, "int32")
        image = tf.raw_ops.ResizeNearestNeighbor(images=x[None, :, :, None], size=[5, 17])
        return results | {"resized": image}

    tf = need("tensorflow")
    check_tensorflow(tmp_path, {"x": x, "y": y}, build, rtol=0)
    model = npu_mlir.compile(tmp_path / "model.pb", outputs=["Mul_", "sum_"])
    assert all("int" in layer.precision for layer in model.layers)
    assert (
        model.run({"x": x, "y": y | 1})["Mul_"].tolist()
        == (tf.constant(x) * (y | 1)).numpy().tolist()
    )


def test_ties_in_fake_quantization(tmp_path):
    def build(tf, x):
        q, results = tf.quantization, {}
        spans = [(-1.0, 1.0), (-128.0, 127.0), (0.0, 6.0), (-0.3, 2.25)]
        for i, (span, bits, narrow) in enumerate(itertools.product(spans, (4, 8), (False, True))):
            steps = {"num_bits": bits, "narrow_range": narrow}
            weights, ends = (
                tf.constant(TIES[:, None].repeat(2, 1)),
                [[end, 2 * end] for end in span],
            )
            results |= {
                f"args{i}": q.fake_quant_with_min_max_args(x, *span, **steps),
                f"vars{i}": q.fake_quant_with_min_max_vars(tf.nn.relu6(x), *span, **steps),
                f"weights{i}": q.fake_quant_with_min_max_vars_per_channel(weights, *ends, **steps),
            }
            for mode in ("HALF_UP", "HALF_TO_EVEN"):
                results[f"{mode}{i}"] = q.quantize_and_dequantize_v2(
                    x, *span, span[0] < 0, range_given=True, round_mode=mode, **steps
                )
        return results

    check_tensorflow(tmp_path, {"x": TIES}, build, rtol=1e-6)


PIXELS = np.arange(256, dtype=np.float32)
TIES = np.concatenate([PIXELS / 127.5 - 1, PIXELS - 127.5, (PIXELS + 0.5) * 6 / 255, PIXELS / 256])
SIDES = [(14, 46), (26, 22), (100, 120), (7, 21), (30, 9), (13, 1), (46, 82)]


def test_tensorflows_nearest_pixels(tmp_path):
    def build(tf, x):
        ways = itertools.product(SIDES, [(False, False), (True, False), (False, True)])
        resize = tf.compat.v1.image.resize_nearest_neighbor
        return {
            f"y{i}": resize(x[:, :old], (new, 1), aligned, None, centred)
            for i, ((old, new), (aligned, centred)) in enumerate(ways)
        }

    check_tensorflow(tmp_path, {"x": PIXELS.reshape(1, -1, 1, 1)}, build)


def check_onnx(folder, formula, feed, outputs, **options):
    path, expected = formula.judged(folder, feed, outputs)
    assert_same(path, feed, expected, **options)


def test_onnx_runtimes_nearest_pixels(tmp_path):
    f, outputs = Formula(), []
    places = ["asymmetric", "half_pixel", "align_corners", "pytorch_half_pixel"]
    roundings = ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
    for (old, new), place, rounding in itertools.product(SIDES, places, roundings):
        x = f.Slice("x", [0], [old], [2])
        fields = {"coordinate_transformation_mode": place, "nearest_mode": rounding}
        outputs.append(f.Resize(x, "", "", [1, 1, new, 1], **fields))
        if place != "align_corners":
            outputs.append(f.Resize(x, "", [1, 1, 1.2, 1.0], **fields))
    check_onnx(tmp_path, f, {"x": PIXELS.reshape(1, 1, -1, 1)}, outputs, opt="O0")


def test_onnx_composites(tmp_path):
    f = Formula()
    rows = f.Reshape("x", [-1, 2])
    outputs = [
        f.Mod("x", "y", fmod=1),
        f.Cast(f.Cast("x", to=10), to=1),
        f.Cast(f.CastLike("x", np.float16(0)), to=1),
        f.Cast(f.CastLike("x", f.Cast("y", to=10)), to=1),
        f.ReduceLogSumExp(f.Where(f.IsNaN(rows), -np.inf, f.Min(rows, 1e30)), [1]),
        f.Sub(f.Add("x", 12582912.0), 12582912.0),
        f.Floor(
            f.Div(
                f.MatMul(f.Reshape(f.Round(f.Clip("x", 0.0, 123.0)), [-1, 1]), [[1.0, 2.0]]), 41.0
            )
        ),
        f.Sqrt(f.Sub(1.0, f.Div(f.Sub("x", 0.0), 41.0))),
        f.Mul(f.Mul("x", 1e30), 1e20),
        f.Floor(f.Sub(f.Div(f.Add("x", 41.0), 41.0), 1.0)),
    ]
    check_onnx(tmp_path, f, {"x": X[:-2], "y": Y[:-2]}, outputs)


def random_guard(f, rng, x, depth=3):
    """Arithmetic that is often nearly an activation or the identity."""
    number = float(rng.choice(VALUES[1:]))
    if not depth:
        return x
    y, z = (random_guard(f, rng, x, rng.randrange(depth)) for _ in "yz")
    tests = [
        lambda: f.IsNaN(x),
        lambda: f.IsInf(z),
        lambda: getattr(f, rng.choice(["Greater", "LessOrEqual", "Equal"]))(
            z, rng.choice([0.0, number])
        ),
    ]
    choices = [
        lambda: f.Where(rng.choice(tests)(), rng.choice([number, 0.0, z]), y),
        lambda: f.Where(rng.choice(tests)(), y, f.Mul(z, rng.choice([0.0, 0.25]))),
        lambda: f.Floor(f.Abs(f.Div(y, number))),
        lambda: getattr(f, rng.choice(["Max", "Min", "Mul"]))(y, z),
        lambda: f.Relu(y),
    ]
    return rng.choices(choices, [4, 2, 1, 2, 1])[0]()


@pytest.mark.parametrize("seed", seeds(2))
def test_random_guards(tmp_path, seed):
    f, rng = Formula(), random.Random(seed)
    feed = {f"x{i}": VALUES for i in range(60)}
    outputs = [random_guard(f, rng, name) for name in feed]
    path, expected = f.judged(tmp_path, feed, outputs)
    for actual in map(npu_mlir.compile(path).run, [feed] * 2, ("reference", "native")):
        for name, wanted in expected.items():
            counts = ~(np.isinf(VALUES) & np.isnan(wanted))  # an activation may do better there
            np.testing.assert_allclose(
                actual[name][counts], wanted[counts], 1e-6, 1e-37, err_msg=name
            )
