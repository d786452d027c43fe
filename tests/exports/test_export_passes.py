"""Each legalization pass, on a model that needs it, against the reference engine."""

from pathlib import Path

import numpy as np
import pytest
import test_export_integers as integers
from export_judges import IMAGE, compiled, module_of, random_model
from support import sqnr
from test_export_operators import CASES, weights
from test_export_scales import came_quantized

import npu_mlir
from npu_mlir.dialects import npu, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.text import print_module
from npu_mlir.ir.types import F32, I8, I16, I32, U8, Type
from npu_mlir.numerics.functions import UNARY_ON_BITS
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.export.strip_placement import StripPlacement
from npu_mlir.passes.pipeline.pipelines import Lower
from npu_mlir.passes.pipeline.registry import find_pass
from npu_mlir.testing import check_numerics, random_inputs, random_module

STEPS = Quant.of(U8, 0.05, 120)
SMALL_NPU = Path(__file__).parents[2] / "lit/passes/Inputs/small-npu.toml"


def int8(build):
    return lambda: compiled(build).module


def plain(build, dtype):
    return lambda: integers.integer_model(build, dtype).module


def floats(build):
    return lambda: module_of(build)


def lowered(build, *types):
    return check_numerics(module_of(build, *types), Lower())


def conv(b, x, depth=4, **window):
    return b(tf.Conv2D(x, weights(b, 3, 3, depth, 4), **window))


def every_function(b, x):
    kinds = [kind for kind in tf.DIALECT.operations if issubclass(kind, tf.Unary | tf.Binary)]
    kinds = [kind for kind in kinds if kind.function not in UNARY_ON_BITS]
    y = b.slice(x, {-1: slice(None, None, -1)})
    results = [b(kind(x) if issubclass(kind, tf.Unary) else kind(x, y)) for kind in kinds]
    return b.stack([b(tf.Cast(result, F32)) for result in results], 0)


def along_axes(b, x):
    return b(tf.LogSoftmax(b(tf.LayerNorm(b(tf.Softmax(x, (1, 2), 3.0)), (3,), 1e-3)), (1,)))


NEEDS = {
    "broadcast-prelu": int8(CASES["wider slope"][0]),
    "cast-through-signed": plain(integers.arithmetic, U8),
    "compare-steps": int8(lambda b, x: b(tf.Less(b.constant([0.1, 0, -1, 9]), x))),
    "expand-floats": lambda: lowered(along_axes),
    "expand-for-ascend": floats(lambda b, x: along_axes(b, b(tf.GeluTanh(b(tf.HardSwish(x)))))),
    "expand-functions": floats(lambda b, x: b(tf.Log1p(b(tf.Erfc(b(tf.Expm1(x))))))),
    "expand-integers": plain(integers.arithmetic, I16),
    "gather-to-slices": int8(lambda b, x: b.gather(x, [[3, 4], [-1, 0]], 1)),
    "lower-rank": int8(CASES["six axes"][0]),
    "narrow-moves": plain(integers.moves, I32),
    "place-casts": floats(
        lambda b, x: conv(b, b.swap_last(b.swap_last(b.fake_quantize(x, STEPS))))
    ),
    "simplify-pools": int8(lambda b, x: b(tf.AvgPool(x, (2, 3), (1, 2), (2, 2), (1, 0, 2, 1)))),
    "split-concats": int8(CASES["many joined"][0]),
    "split-groups": int8(lambda b, x: conv(b, x, depth=2)),
    "split-padding": floats(lambda b, x: conv(b, x, padding=(2, 0, 0, 1))),
    "split-residuals": lambda: random_model(0, 2, ["residual"], integer_io=True).module,
    "tabulate-rescales": lambda: came_quantized(lambda b, x: x).module,
    "unpack-weights": lambda: npu_mlir.compile(random_module(1, 2, ["conv"]), weight_bits=5).module,
    "unroll-loops": lambda: random_model(0, 2, ["loop"], integer_io=True).module,
}


def changed_by(name, module, samples=None):
    after = check_numerics(module, find_pass(name)(), samples=samples)
    assert print_module(after) != print_module(module)
    return after


def results(module, feed):
    return Interpreter(Function.main(module)).run(feed)["y"]


@pytest.mark.parametrize("name", NEEDS)
def test_a_pass_keeps_the_results(name):
    changed_by(name, check_numerics(NEEDS[name](), StripPlacement()))


def test_a_schedule_is_stripped():
    module = random_model(0, 3, ["conv", "state"], target="bernoulli2").module
    assert "npu.tile" in print_module(module)
    stripped = Function.main(changed_by("strip-placement", module))
    assert not any(op.attributes for op in stripped.walk())


@pytest.mark.parametrize("side", [4, 8])  # for two images in a part, and one
def test_a_split_batch_is_exported_whole(side, tmp_path):
    def build(b, x):
        wide = b(tf.Tanh(b(tf.Conv2D(x, weights(b, 1, 1, 4, 256 // side)))))
        return b(tf.AddV2(b(tf.Conv2D(wide, weights(b, 1, 1, 256 // side, 4))), x))

    module = module_of(build, Type((8, side, side, 4), F32))
    options = {"calibration": random_inputs(module), "integer_io": True}
    split = npu_mlir.compile(module, SMALL_NPU, **options)
    whole = npu_mlir.compile(module, SMALL_NPU, skip="split-batch", **options)
    assert "npu.for" in print_module(split.module)
    for kind in ("tflite", "tflite-micro", "onnx", "tosa-mlir"):
        assert split.files(kind, tmp_path) == whole.files(kind, tmp_path)


@pytest.mark.parametrize("ties_away", [False, True])
@pytest.mark.parametrize(("scale", "zero"), [(2 / 255, -1), (0.1, -128), (3e-7, 127), (49, 5)])
def test_a_product_quantizes_every_float_near_an_edge_alike(scale, zero, ties_away):
    edges = ((np.arange(-300, 300) + 0.5) * np.float32(scale)).astype(F32)
    near = (edges.view(I32) + np.arange(-6, 7, dtype=I32)[:, None]).view(F32)
    x = np.append(near, [0, np.inf, -np.inf, np.nan]).astype(F32)

    def build(b, x):
        return b(npu.Convert(x, ties_away=ties_away, element=Quant.of(I8, scale, zero)))

    changed_by("quantize-by-product", module_of(build, Type(x.shape, F32)), [{"x0": x}])


@pytest.mark.parametrize(("source", "output"), [(I16, I16), (I16, I8), (I8, I16)])
def test_expanded_lookups_agree_on_every_input(source, output):
    x = np.arange(np.iinfo(source).min, np.iinfo(source).max + 1, dtype=source)

    def build(b, x):
        return b.quantize(b(tf.Sin(b.dequantize(x))), Quant.covering(-1, 1, output))

    module = lowered(build, Type(x.shape, Quant.covering(-9, 9, source)))
    changed_by("expand-lookups", module, [{"x0": x}])


def test_every_float_function_is_expanded_to_its_last_digits():
    sizes = np.concatenate([np.geomspace(1e-6, 9, 40), [0, 0.5, 1, 1.5, 2.5, 3, 49]])
    x = np.concatenate([sizes, np.roll(-sizes, 3), [49, 49]]).astype(F32)
    x[0], module = 49, lowered(every_function, Type(x.shape, F32))
    before = results(module, {"x0": x})
    find_pass("expand-floats")().run_on_module(module)
    np.testing.assert_allclose(results(module, {"x0": x}), before, rtol=1e-4, atol=2e-6)


@pytest.mark.parametrize("name", ["compute-in-floats", "drop-wide-casts"])
def test_floats_stay_close_to_sixteen_bits(name):
    def build(b, x):
        x = b.fake_quantize(x, Quant.of(I16, 2**-12))
        return b(tf.Resize(along_axes(b, b(tf.Tanh(conv(b, x)))), (7, 9), "linear"))

    is_lowered = name == "compute-in-floats"
    options = {"precision": "int16", "integer_io": False}
    module = compiled(build, **options).module if is_lowered else module_of(build, IMAGE)
    feed = random_inputs(module)[0]
    before = results(module, feed)
    find_pass(name)().run_on_module(module)
    assert 50 < sqnr(before, results(module, feed)) < 150


def test_a_table_is_named_only_while_it_holds_its_function():
    function = Function.main(compiled(CASES["leaky"][0]).module)
    (op,) = (op for op in function.walk() if isinstance(op, npu.Lookup))
    assert (op.function, op.alpha, op.holds_function) == ("leaky_relu", 0.137, True)
    assert not op.with_(table=op.table[::-1]).holds_function
    assert not op.with_(alpha=0.2).holds_function
