"""Every vector variant that this processor can run, against the portable kernels."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest
from kernel_calls import MAKERS, Bench, plain_convolution, random_product
from raw_calls import Call

from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.fixed_point import Alignment, split
from npu_mlir.runtime import native
from npu_mlir.runtime.parameters import (
    TYPES,
    Binary,
    Bounds,
    Product,
    Residual,
    Tensor,
    Window,
    WindowAxis,
)

CASES = 100
TOLERANCES = {"conv_real": 1e-3, "depthwise_real": 1e-5, "softmax_real": 1e-6}
TOLERANCES |= dict.fromkeys(["conv_half", "compressed_conv"], 1e-3)
TOLERANCES |= dict.fromkeys(["depthwise_half", "compressed_depthwise", "resize_real"], 1e-5)
CONVOLUTIONS = ("conv_int", "conv_real")
DEPTHWISE = ("depthwise_int", "depthwise_real")
SLIDING = [(3, 1), (3, 2), (5, 1), (5, 2)]


@cache
def library_as_evex(variant, library=native.library):
    """AVX-VNNI's kernels in the encoding that AVX-512 has for the same instructions."""
    if variant != "avx_vnni":
        return library(variant)
    with pytest.MonkeyPatch.context() as patch:
        as_evex = partial(native.library_path, flags=("-DNPU_VNNI_AS_EVEX",))
        patch.setattr(native, "library_path", as_evex)
        return library.__wrapped__(variant)


@pytest.fixture(params=["avx2", "avx_vnni", "avx512", "avx512_vnni"])
def compare(request, monkeypatch):
    """Runs a call on a variant and portably. Returns whether the variant took it."""
    if request.param == "avx_vnni" and "avx512_vnni" in native.variants():
        monkeypatch.setattr(native, "variants", lambda: ("avx_vnni", "portable"))
        monkeypatch.setattr(native, "library", library_as_evex)
    if request.param not in native.variants():
        pytest.skip(f"this processor has no {request.param}")

    def run(bench, call):
        monkeypatch.setenv("NPU_MLIR_ISA", "portable")
        expected = bench.run(bench.engine(call))
        monkeypatch.setenv("NPU_MLIR_ISA", request.param)
        engine = bench.engine(call)
        actual = bench.run(engine)
        if tolerance := TOLERANCES.get(call.kernel):
            floats = actual.view("f4"), expected.view("f4")
            np.testing.assert_allclose(*floats, 0, tolerance, err_msg=str(call))
        else:
            np.testing.assert_array_equal(actual, expected, str(call))
        return engine.vector_call(0) is not None

    return run


@pytest.mark.parametrize("kernel", MAKERS)
def test_seeded_calls(compare, kernel):
    taken = 0
    for seed in range(CASES):
        bench = Bench(np.random.default_rng(seed))
        taken += compare(bench, MAKERS[kernel](bench, kernel))
    assert taken > 0.7 * CASES


@pytest.mark.parametrize(
    ("kernel", "geometry", "size"),
    [
        *((kernel, (3, 1, 1), size) for kernel in CONVOLUTIONS for size in [(7, 11), (12, 30)]),
        *((kernel, (1, 1, 1), (1, 1)) for kernel in CONVOLUTIONS),
        *((kernel, (*window, 1), None) for kernel in DEPTHWISE for window in SLIDING),
    ],
)
def test_special_shapes(compare, kernel, geometry, size):
    """Winograd's squares, a dense layer, and the window that slides in registers."""
    benches = [Bench(np.random.default_rng(seed)) for seed in range(CASES // 2)]
    calls = [random_product(bench, kernel, 1, geometry, size) for bench in benches]
    assert sum(map(compare, benches, calls)) > 0.9 * len(calls)


@pytest.mark.parametrize("extremes", [False, True])
def test_a_large_dense_layer(compare, extremes):
    """It is too large for the tiles, and no sum of its products may saturate."""
    bench = Bench(np.random.default_rng(0))
    x, weights = (bench.values("int8", shape) for shape in ((1, 1, 333), (413, 1, 1, 333)))
    if extremes:
        x, weights = (np.where(a < 0, -128, 127) for a in (x, weights))
    factors = np.full(413, 0.01)
    assert compare(bench, plain_convolution(bench, x, weights, np.zeros(413), factors, "int16"))


@pytest.mark.parametrize("depth", [224, 227, 228, 256])
def test_squares_at_the_largest_sums(compare, depth):
    """Past 227 channels of the largest weights, the wrapped sums would no longer be exact."""
    bench = Bench(np.random.default_rng(depth))
    x = np.full((16, 16, depth), -128)
    x[8:] = bench.rng.choice([-128, 127], (8, 16, 1))
    weights = np.full((32, 3, 3, depth), -128)
    weights[16:] = bench.rng.choice([-128, 127], (16, 3, 3, 1))
    factors = np.full(32, 2.0**-11)
    assert compare(bench, plain_convolution(bench, x, weights, np.zeros(32), factors, "int16", 1))


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_rescales_of_consecutive_sums(compare, dtype):
    """Each channel meets 32,512 sums in a row, around zero or where floats stop being exact."""
    x = np.moveaxis(np.indices((256, 127)) - 128, 0, -1)
    weights = np.tile([127, 1], (64, 1, 1, 1))
    for seed in range(12):
        bench = Bench(np.random.default_rng(seed))
        middle = bench.pick(0, 1 << 18, (1 << 24) - (1 << 15), 1 << 24, 1 << 25)
        bias = bench.rng.choice([-middle, middle], 64)
        factors = np.iinfo(dtype).max / max(middle, 1 << 14) * bench.rng.uniform(0.3, 1, 64)
        factors[:16] = np.exp2(np.floor(np.log2(factors[:16])))
        assert compare(bench, plain_convolution(bench, x, weights, bias, factors, dtype))


@pytest.mark.parametrize("spread", [10, 25, 40, 60, 1000])
def test_no_sum_of_bytes_saturates(compare, spread):
    """Each channel meets the inputs that drive it furthest up, and furthest down."""
    bench = Bench(np.random.default_rng(spread))
    for channels, depth in [(70, 48), (24, 1100), (64, 61)]:
        weights = np.clip(np.rint(bench.rng.normal(0, spread, (channels, 1, 1, depth))), -128, 127)
        weights[:, ..., 16:20] = 0
        x = np.where([weights[:, 0, 0] > 0, weights[:, 0, 0] < 0], 127, -128)
        call = plain_convolution(bench, x, weights, np.zeros(channels), np.ones(channels), "int8")
        sums, at = bench.tensor("float32", *x.shape[:2], channels)
        product = call.parameters._replace(output=sums, rounding=1, bounds=Bounds())
        inputs = (*call.inputs[:3], bench.constant(np.ones(channels, "float32")))
        assert compare(bench, replace(call, parameters=product, output=at, inputs=inputs))


@pytest.mark.parametrize("zero_point", [-128, 5])
def test_every_step_after_a_relu(compare, zero_point):
    """One line in floats must step at just the sums where the two roundings do."""
    x = np.moveaxis(np.indices((256, 127)) - 128, 0, -1)
    weights = np.tile([127, 1], (128, 1, 1, 1))
    for seed in range(6):
        bench = Bench(np.random.default_rng(seed))
        factors = bench.rng.uniform(0.5, 1, 128) * 2.0 ** -(2 * seed + 1)
        factors[:8] = np.exp2(np.floor(np.log2(factors[:8])))
        bias = bench.rng.uniform(0, 255, 128) / factors
        call = plain_convolution(bench, x, weights, bias, factors, "int8")
        output = call.parameters.output._replace(zero_point=zero_point)
        product = call.parameters._replace(output=output, bounds=Bounds(zero_point, 127))
        assert compare(bench, replace(call, parameters=product))


def test_the_ends_of_a_range_that_meets_no_bound(compare):
    """A bias keeps the results clear of the ReLU, and the inputs reach the outermost sums."""
    x = np.arange(-128, 128).reshape(1, 256, 1)
    for seed in range(12):
        bench = Bench(np.random.default_rng(seed))
        weights = bench.rng.choice([-1, 1], (1024, 1, 1, 1))
        factors = bench.rng.uniform(0.01, 0.2, 1024)
        bias = bench.rng.uniform(30, 200, 1024) / factors
        call = plain_convolution(bench, x, weights, bias, factors, "int8")
        product = call.parameters._replace(output=call.parameters.output._replace(zero_point=-128))
        assert compare(bench, replace(call, parameters=product))


@pytest.mark.parametrize("stride", [1, 2])
def test_a_depthwise_layer_with_a_relu(compare, stride):
    """Whole strips that end in plain bytes have loops of their own."""
    bench, channels = Bench(np.random.default_rng(stride)), 168
    x, x_at = bench.tensor("int8", 9 * stride, 11 * stride, channels)
    y, y_at = bench.tensor("int8", 9, 11, channels)
    axis, output = WindowAxis(3, stride, 1, 2 - stride), y._replace(zero_point=-128)
    product = Product(x, output, Window(axis, axis), channels, 0, 0, Bounds(-128, 127), Residual())
    factors = split(bench.rng.uniform(0.004, 0.01, channels))
    constants = (bench.values("int8", 9 * channels), np.zeros(channels, "int32"), *factors)
    inputs = (x_at, *map(bench.constant, constants))
    assert compare(bench, Call("depthwise_int", product, y_at, inputs, range(9), range(channels)))


def narrowed(bench, call, form):
    """A float convolution with its weights as float16 or as codes, and float16 at some ends."""
    p, (x, weights, bias, *_, residual) = call.parameters, call.inputs
    is_depthwise, values = call.kernel == "depthwise_real", bench.constants[weights.constant]

    def maybe_half(tensor, at):
        if at is None or bench.pick(False, True):
            return tensor, at
        half = tensor._replace(type=TYPES.index(np.dtype("float16")))
        return half, bench.place(bench.values("float16", at.size // 4))

    (source, x), (added, residual) = maybe_half(p.input, x), maybe_half(p.residual.tensor, residual)
    p = p._replace(input=source, residual=p.residual._replace(tensor=added))
    if form == "half":
        kernel = call.kernel.replace("real", "half")
        inputs = (x, bench.constant(values.astype("float16")), bias, None, None, residual)
        return replace(call, kernel=kernel, parameters=p, inputs=inputs)
    bits, channels = bench.pick(2, 3, 8), p.output.channels
    rows = values.size // channels if is_depthwise else channels
    codes = bench.constant(bench.values("uint8", rows * -(-values.size // rows * bits // 8)))
    scales = bench.constant(bench.values("float32", channels) / 2**bits)
    codebook = bench.pick(None, bench.constant(bench.values("float32", 1 << bits)))
    kernel = "compressed_depthwise" if is_depthwise else "compressed_conv"
    inputs = (x, codes, bias, scales, None, residual, codebook)
    return replace(call, kernel=kernel, parameters=p._replace(weight_bits=bits), inputs=inputs)


@pytest.mark.parametrize("form", ["half", "codes"])
@pytest.mark.parametrize("kernel", ["conv_real", "depthwise_real"])
def test_narrow_weights(compare, kernel, form):
    for seed in range(CASES // 4):
        bench = Bench(np.random.default_rng(seed))
        assert compare(bench, narrowed(bench, random_product(bench, kernel), form))


def test_sums_of_every_pair_of_bytes(compare):
    """The estimate must notice each pair that it could round wrongly."""
    for seed in range(100):
        bench = Bench(np.random.default_rng(seed))
        lhs, rhs = (Tensor(0, 1, 1, 1 << 16, 0, 0, 1, 0, int(z)) for z in bench.values("int8", 2))
        inputs = tuple(bench.place(side) for side in np.indices((256, 256)).astype("int8"))
        output, at = bench.tensor("int8", 1, 1, 1 << 16)
        add = Binary(lhs, rhs, output, seed % 2, bench.alignment(False), Bounds(-128, 127))
        assert compare(bench, Call("binary_int", add, at, inputs, range(1), range(1 << 16)))


def test_int16_sums_that_cancel(compare):
    """Large terms with a small sum are where the estimate is least sure."""
    for seed in range(40):
        bench, count = Bench(np.random.default_rng(seed)), 1 << 16
        scales = bench.rng.uniform(0.2, 0.9), 1.0, bench.rng.uniform(0.5, 3)
        x = bench.values("int16", count) >> bench.pick(0, 5, 7)
        y = (bench.values("int8", count) - x * scales[0]).astype("int16")
        wide, inputs = Tensor(2, 1, 1, count, 0, 0, 1), (bench.place(x), bench.place(y))
        output, at = bench.tensor("int8", 1, 1, count)
        add = Binary(wide, wide, output, 0, Alignment.of(15, *scales), Bounds(-128, 127))
        assert compare(bench, Call("binary_int", add, at, inputs, range(1), range(count)))


def test_unknown_variant(monkeypatch):
    monkeypatch.setenv("NPU_MLIR_ISA", "mmx")
    with pytest.raises(CompileError, match=r"NPU_MLIR_ISA is 'mmx'.*portable"):
        native.chosen_variant()
