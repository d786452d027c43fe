"""Seeded calls of the kernels other than convolutions, on every type and layout."""

from dataclasses import replace

import numpy as np
from kernel_calls import Bench, integer_constants, part, window_axis
from raw_calls import Call
from transformer_calls import (
    forgive_neighbouring_steps,
    random_attention,
    random_narrow_product,
    random_token_conv,
    random_tokenwise,
)

from npu_mlir.numerics.fixed_point import Factor
from npu_mlir.numerics.functions import BINARY, REDUCTIONS, UNARY, UNARY_ON_BITS
from npu_mlir.numerics.micro_activations import sigmoid_knots
from npu_mlir.runtime import parameters as p

REALS, NARROW = ("float32", "float16"), ("int8", "int16", "uint8")
QUANTIZED = NARROW[:2]


def operand(bench, dtype, shape, *, broadcasts=False, values=None):
    """A tensor with its axes in any order, and gaps between them or between its elements."""
    strides, size = [0, 0, 0], bench.pick(1, 1, 1, 1, 1, 1, 2, 3)
    for axis in bench.pick(*[(2, 1, 0)] * 4, (1, 2, 0), (0, 1, 2), (1, 0, 2)):
        if not (broadcasts and bench.pick(False, False, False, False, True)):
            strides[axis] = size
            size = size * shape[axis] + bench.pick(0, 0, 0, 3)
    zero = {"int8": bench.pick(-128, 0, 127, -7), "uint8": bench.pick(0, 128)}.get(dtype, 0)
    if dtype == "bool":
        data = bench.rng.random(size) < 0.5
    else:
        data = bench.values(dtype, size) if values is None else values(size).astype(dtype)
    tensor = p.Tensor(p.TYPES.index(np.dtype(dtype)), *shape, *strides, 0, zero)
    return tensor, bench.place(data)


def bounds(bench, tensor):
    return p.Bounds(-1, 1) if p.TYPES[tensor.type].kind == "b" else bench.bounds(tensor)


def any_shape(bench, scale):
    pick = bench.pick
    return pick(1, 2, 9) * scale, pick(1, 2, 3, 4, 21, 40), pick(1, 2, 3, 16, 24, 67, 600)


def any_factor(bench):
    return Factor.of(bench.pick(1.0, 1.0, 0.5, *np.exp(bench.rng.uniform(-9, 3, 3))))


def call_of(bench, kernel, parameters, output, *inputs):
    height, _, channels = getattr(parameters, "product", parameters).output[1:4]
    return Call(kernel, parameters, output, inputs, part(bench, height), part(bench, channels))


def random_map(bench, kernel, scale):
    pick, shape = bench.pick, any_shape(bench, scale)
    same = pick(*REALS, *NARROW, "int32")
    source, result = {
        "copy": (same, same),
        "quantize": (pick(*REALS), pick(*NARROW)),
        "dequantize": (pick(*NARROW, "int32", "bool"), pick(*REALS)),
        "requantize": (pick(*NARROW), pick(*NARROW, "bool")),
        "convert_real": (pick(*REALS), pick(*REALS, "bool")),
        "unary_real": (pick(*REALS), pick(*REALS)),
        "interpolate": ("int16", pick(*QUANTIZED)),
        "sigmoid_int": ("int16", "int16"),
    }[kernel]
    (x, x_at), (y, y_at) = (
        operand(bench, source, shape, broadcasts=True),
        operand(bench, result, shape),
    )
    function, factor, table = pick(0, 1), any_factor(bench), None
    if kernel == "unary_real":
        function = pick(*(i for i, name in enumerate(UNARY) if name not in UNARY_ON_BITS))
    if kernel == "interpolate":
        function = pick(4, 7)
        table = bench.constant(bench.values("int16", (65536 >> function) + 1) // 2)
    if kernel == "sigmoid_int":
        factor, table = pick(Factor(3, 0), Factor(23456, 13)), bench.constant(sigmoid_knots())
    parameters = p.Map(x, y, function, pick(0.5, 0.013), factor, bounds(bench, y))
    return call_of(bench, kernel, parameters, y_at, x_at, table)


def random_binary(bench, kernel, scale):
    pick, shape, names = bench.pick, any_shape(bench, scale), list(BINARY)
    types = REALS if kernel == "binary_real" else QUANTIZED
    comparisons = range(names.index("equal"), names.index("greater_equal") + 1)
    function = pick(*range(len(names))) if types is REALS else pick(0, 0, *range(8), *comparisons)
    (a, a_at), (b, b_at) = (operand(bench, pick(*types), shape, broadcasts=True) for _ in "ab")
    y, y_at = operand(bench, "bool" if function in comparisons else pick(*types), shape)
    alignment = bench.alignment(a.type or b.type)
    if names[function] in ("mul", "prelu", "squared_difference"):
        alignment = alignment._replace(left_shift=0, output=any_factor(bench))
    parameters = p.Binary(a, b, y, function, alignment, bounds(bench, y))
    return call_of(bench, kernel, parameters, y_at, a_at, b_at)


def random_select(bench, kernel, scale):
    dtype, shape = bench.pick(*REALS, *NARROW, "int32", "bool"), any_shape(bench, scale)
    inputs = [operand(bench, kind, shape, broadcasts=True) for kind in ("bool", dtype, dtype)]
    (tensors, addresses), (y, y_at) = zip(*inputs, strict=True), operand(bench, dtype, shape)
    return call_of(bench, kernel, p.Choice(*tensors, y), y_at, *addresses)


def random_gather(bench, kernel, scale):
    dtype, (height, _, channels) = bench.pick(*NARROW, "float32", "int64"), any_shape(bench, scale)
    x, x_at = bench.tensor(dtype, height, 9, channels, gaps=True)
    y, y_at = bench.tensor(dtype, height, bench.pick(1, 5, 70), channels, gaps=True)
    indices = bench.constant(bench.rng.integers(-12, 12, y.width, "int32"))
    return call_of(bench, kernel, p.Map(x, y), y_at, x_at, indices)


def random_line(bench, kernel, scale):
    pick = bench.pick
    shape = pick(1, 3, 37) * scale, pick(1, 1, 19), pick(1, 2, 7, 9, 21, 32, 33, 100)
    shape = pick(shape, shape, (2 * scale, 1, pick(1001, 4096)))
    types = REALS if kernel.endswith("real") else QUANTIZED
    source, spread = pick(*types), pick(1, 4, 100)

    def values(size):
        if types is REALS:
            return bench.rng.normal(pick(0, 50), spread / 10, size)
        return bench.values(source, size) // spread

    x, x_at = operand(bench, source, shape, values=values)
    y, y_at = operand(bench, pick(*types), shape)
    real, table = 1e-5 if kernel.startswith("normalize") else pick(1.0, 3.0), None
    if kernel == "softmax_int":
        steps = np.r_[0:256, 0:65536:256] * pick(0.1, 1e-3, 1e-4)
        table = bench.constant((np.exp(-steps) * (2**31 - 1)).astype("int32"))
    epsilon, factor = Factor(pick(0, 7), pick(0, 20)), Factor.of(pick(0.01, 1.0, 3.3))
    parameters = p.Line(x, y, pick(0, 0, 1), real, epsilon, factor, bounds(bench, y))
    return replace(call_of(bench, kernel, parameters, y_at, x_at, table), channels=range(shape[2]))


def random_hadamard(bench, kernel, scale):
    block = bench.pick(4, *[16, 32, 64, 128] * 3)
    shape = bench.pick(1, 3) * scale, bench.pick(1, 5), block * bench.pick(1, 3)
    (x, x_at), (y, y_at) = (bench.tensor("float32", *shape, gaps=True) for _ in range(2))
    factors = bench.constant(bench.rng.normal(size=shape[2]).astype("float32"))
    call = call_of(bench, kernel, p.of_kernel(kernel)(x, y, block), y_at, x_at, factors)
    return replace(call, channels=range(shape[2]))


def random_matmul(bench, kernel, scale):
    pick, types = bench.pick, REALS if kernel == "matmul_real" else QUANTIZED
    batch, rows, depth, columns = (
        pick(1, 2) * scale,
        pick(1, 7, 50),
        pick(1, 33, 64, 150),
        pick(1, 20, 64, 70),
    )
    a, a_at = operand(bench, pick(*types), (batch, rows, depth), broadcasts=True)
    b, b_at = operand(bench, pick(*types), (batch, depth, columns), broadcasts=True)
    result = pick(*types, "float32")
    y, y_at = operand(bench, result, (batch, rows, columns))
    size = 256.0 ** (p.TYPES[a.type].itemsize + p.TYPES[b.type].itemsize) * depth**0.5
    factor = Factor.of((1e5 if result == "int16" else 400) / size)
    parameters = p.Matmul(a, b, y, factor, 0.01 * (result in REALS), bounds(bench, y))
    return call_of(bench, kernel, parameters, y_at, a_at, b_at)


def random_reduction(bench, kernel, scale):
    pick, types = bench.pick, REALS if kernel == "reduce_real" else QUANTIZED
    height, width, channels = pick(1, 6) * scale, pick(1, 11), pick(1, 2, 24, 150, 300)
    (vertical, rows), (horizontal, columns) = (window_axis(bench, n) for n in (height, width))
    if pick(False, True):
        rows, width, columns = height, 1, pick(2, 21)
        vertical, horizontal = p.WindowAxis(), p.WindowAxis(columns)
    ring = pick(0, 2) if vertical.size == 1 else 0
    x, x_at = bench.tensor(pick(*types), rows, columns, channels, gaps=True, ring=ring)
    name = pick(*(name for name in REDUCTIONS if name != "prod"))
    result = pick("int32", "int64") if name.startswith("arg") else pick(*types)
    y, y_at = bench.tensor(result, height, width, channels, gaps=True)
    limits = p.Bounds(0, 2**31 - 1) if name.startswith("arg") else bench.bounds(y)
    factor = Factor.of(0.11 if name == "sum" else pick(0, 1.3 / 256))
    window, function = p.Window(vertical, horizontal), list(REDUCTIONS).index(name)
    return call_of(bench, kernel, p.Reduce(x, y, window, function, factor, limits), y_at, x_at)


def random_resize(bench, kernel, scale):
    pick, real = bench.pick, kernel == "resize_real"
    dtype, shape = pick(*(REALS if real else QUANTIZED)), any_shape(bench, scale)
    x, x_at = bench.tensor(dtype, 5, 6, shape[2], gaps=True)
    (y, y_at), taps, tables = operand(bench, dtype, shape), (pick(1, 2, 4), pick(1, 2, 4)), []
    for count, source, length in zip(taps, x[1:3], shape[:2], strict=True):
        weights = bench.rng.uniform(-0.2, 1, length * count) / count
        tables.append(bench.rng.integers(-1, source + 1, length * count, "int32"))
        tables.append(weights.astype("float32") if real else (weights * 1024).astype("int32"))
    parameters = p.Resize(x, y, *taps, bench.bounds(y))
    return call_of(bench, kernel, parameters, y_at, x_at, *map(bench.constant, tables))


def random_camera(bench, height, width):
    """A frame of grey, RGB, XRGB or NV12 bytes, its chroma's address, and how to read them."""
    pick, rng = bench.pick, bench.rng
    stored, has_chroma = pick((1, False), (3, False), (4, False), (1, True))
    frame, frame_at = bench.tensor("uint8", height, width, stored, gaps=True)
    chroma, chroma_at = bench.tensor("uint8", height // 2 + 1, width // 2 + 1, 2)
    rows, columns = (p.CameraAxis(pick(0, 1), pick(0, 2), pick(0, 1)) for _ in "yx")
    mixes = (p.Mix(*map(int, rng.integers(-300, 400, 4) * [1, 1, 1, 50])) for _ in range(3))
    order = p.Channels(*map(int, rng.permutation(4)))
    camera = p.Camera(chroma, rows, columns, order, pick(0, 1), *mixes)
    return frame, frame_at, chroma_at if has_chroma else None, camera


def random_image(bench, kernel, scale):
    pick, rng = bench.pick, bench.rng
    height, width = pick(1, 6) * scale, pick(1, 18, 300)
    frame, frame_at, chroma_at, camera = random_camera(bench, height, width)
    margins = camera.rows, camera.columns
    shape = (
        *(n + m.before + m.after for n, m in zip((height, width), margins, strict=True)),
        pick(1, 3, 3, 4),
    )
    y, y_at = operand(bench, pick(*REALS, *QUANTIZED), shape)
    window = p.Window(*(p.WindowAxis(padding=margin.before) for margin in margins))
    region = pick(None, bench.place(rng.integers(-2, (width + 2, height + 2) * 2).astype("int32")))
    channels = (
        p.Normalization(pick(127.5, 99), pick(1 / 64, 0.017), rng.normal()) for _ in range(4)
    )
    parameters = p.Image(frame, y, window, camera, 1 / 64, pick(0, 1), bench.bounds(y), *channels)
    return call_of(bench, kernel, parameters, y_at, frame_at, region, *[None] * 4, chroma_at)


def random_image_product(bench, kernel, scale):
    pick, rng = bench.pick, bench.rng
    height, width, channels, depth = (
        pick(1, 5) * scale,
        pick(1, 9, 70),
        pick(1, 16, 70),
        pick(1, 3, 4),
    )
    (vertical, rows), (horizontal, columns) = (window_axis(bench, n) for n in (height, width))
    frame, frame_at, chroma_at, camera = random_camera(bench, rows, columns)
    y, y_at = bench.tensor("int8", height, width, channels, gaps=True)
    taps, rounding = vertical.size * horizontal.size * depth, pick(0, 1)
    constants = (
        bench.values("int8", channels * taps),
        *integer_constants(bench, "int8", "int8", channels, taps, rounding),
    )
    window = p.Window(vertical, horizontal)
    product = p.Product(frame, y, window, 1, pick(0, -9), rounding, bench.bounds(y), p.Residual())
    borders = (p.Channels(*map(int, rng.integers(-999, 1 << 16, 4))) for _ in range(2))
    tables = (c if c is None else bench.constant(c) for c in constants)
    parameters = p.ImageProduct(camera, depth, *borders, product)
    return call_of(bench, kernel, parameters, y_at, frame_at, *tables, None, chroma_at)


MAKERS = {
    kernel: maker
    for maker, kernels in {
        random_map: "copy quantize dequantize requantize convert_real unary_real"
        " interpolate sigmoid_int",
        random_binary: "binary_int binary_real",
        random_select: "select",
        random_gather: "gather",
        random_line: "softmax_int softmax_real normalize_int normalize_real",
        random_hadamard: "hadamard",
        random_matmul: "matmul_int matmul_real",
        random_reduction: "reduce_int reduce_real",
        random_resize: "resize_int resize_real",
        random_attention: "attention",
        random_tokenwise: "tokenwise",
        random_token_conv: "token_conv",
        random_narrow_product: "int4_conv sparse_conv_int sparse_conv_real",
        random_image: "aipp",
        random_image_product: "aipp_conv",
    }.items()
    for kernel in kernels.split()
}


def seeded(kernel, seed, scale=1):
    bench = Bench(np.random.default_rng(seed))
    return bench, MAKERS[kernel](bench, kernel, scale)


ROUNDED = (
    "matmul_real",
    "normalize_real",
    "softmax_real",
    "resize_real",
    "attention",
    "tokenwise",
    "sparse_conv_real",
)


def assert_agree(calls, actual, expected, rounded=ROUNDED):
    """Whole arenas. NaN has many spellings, and the `rounded` kernels sum in another order."""
    actual = actual.copy()
    for call in calls:
        dtype, at = (
            p.TYPES[getattr(call.parameters, "product", call.parameters).output.type],
            call.output,
        )
        ours, theirs = (a[at.offset : at.offset + at.size].view(dtype) for a in (actual, expected))
        if call.kernel in rounded:
            forgive_neighbouring_steps(call, ours, theirs)
        if dtype.kind == "f":
            tolerance = (1e-3 if dtype == np.float16 else 1e-4) * (call.kernel in rounded)
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance / 5, err_msg=str(call))
            ours[:] = theirs
        assert ours.tobytes() == theirs.tobytes(), call
    assert actual.tobytes() == expected.tobytes(), f"a stray write among {calls}"
