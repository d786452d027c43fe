"""Quantized operators give TFLite Micro's very bytes, on both engines."""

import numpy as np
import pytest
from support import need
from tflite_models import Writer, convert, random_feeds, run_litert, run_micro, schema

import npu_mlir

IMAGE = (1, 9, 11, 8)
RELU, RELU6 = schema.ActivationFunctionType.RELU, schema.ActivationFunctionType.RELU6
STRIDES = {"strideH": 2, "strideW": 1}
FIXED_OUTPUTS = {
    "int8": {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)},
    "int16": dict.fromkeys(("LOGISTIC", "TANH"), (2**-15, 0)),
}


class Maker(Writer):
    """Draws scales, zero points and weights at random."""

    def __init__(self, dtype):
        super().__init__()
        self.dtype, self.rng = dtype, np.random.default_rng(0)

    def steps(self, reach=4.0):
        """The dtype, scale and zero point of values up to about `reach`."""
        scale = reach * self.rng.uniform(0.5, 2) / np.iinfo(self.dtype).max
        return self.dtype, scale, self.rng.integers(-60, 60) if self.dtype == "int8" else 0

    def weights(self, shape, steps, axis=0, per_channel=True):
        scales = self.rng.uniform(1, 2, shape[axis] if per_channel else 1) / 600
        filter = self.constant(self.rng.integers(-127, 128, shape), "int8", scales, axis=axis)
        sums = "int32" if self.dtype == "int8" else "int64"
        bias = self.rng.integers(-3000, 3000, shape[axis])
        return filter, self.constant(bias, sums, steps[1] * scales)

    def ints(self, *values):
        return self.constant(values, "int32")


def unary(kind, options="", **fields):
    def build(m):
        fixed = FIXED_OUTPUTS[m.dtype].get(kind)
        result = m.output(IMAGE, *((m.dtype, *fixed) if fixed else m.steps()))
        source = ("int8", m.steps()[1], -128) if kind == "RSQRT" else m.steps(6)
        m.op(kind, [m.input(IMAGE, *source)], [result], options, **fields)

    return build


def binary(kind, options="", shape=IMAGE, reach=6, **fields):
    def build(m):
        operands = [m.input(IMAGE, *m.steps()), m.input(shape, *m.steps())]
        m.op(kind, operands, [m.output(IMAGE, *m.steps(reach))], options, **fields)

    return build


def keeping_scale(kind, shape, *constants, options="", inputs=1, **fields):
    def build(m):
        steps = m.steps()
        operands = [m.input(IMAGE, *steps) for _ in range(inputs)]
        operands += [m.constant(values, "int32") for values in constants]
        m.op(kind, operands, [m.output(shape, *steps)], options, **fields)

    return build


def weighted(kind, options, filter, shape, axis=0, per_channel=True, **fields):
    def build(m):
        steps = m.steps()
        x, (weights, bias) = m.input(IMAGE, *steps), m.weights(filter, steps, axis, per_channel)
        operands = [m.ints(*shape), weights, x] if kind == "TRANSPOSE_CONV" else [x, weights]
        m.op(kind, [*operands, bias], [m.output(shape, *m.steps(8))], options, **fields)

    return build


def reduction(kind, axes, shape, reach):
    def build(m):
        operands = [m.input(IMAGE, *m.steps()), m.ints(*axes)]
        result = m.output(shape, *m.steps(reach))
        m.op(kind, operands, [result], "Reducer", keepDims=len(shape) == 4)

    return build


def resize(kind, options, size, **flags):
    return keeping_scale(kind, (1, *size, 8), size, options=options, **flags)


def prelu(m):
    slopes = m.constant(m.rng.integers(-127, 128, (1, 1, 8)), "int8", 0.004, 9)
    m.op("PRELU", [m.input(IMAGE, *m.steps()), slopes], [m.output(IMAGE, *m.steps())])


def batch_matmul(m):
    operands = [m.input((2, 9, 16), *m.steps()), m.input((2, 11, 16), *m.steps())]
    m.op("BATCH_MATMUL", operands, [m.output((2, 9, 11), *m.steps(50))], "BatchMatMul", adjY=True)


def add_n(m):
    steps = m.steps()[:2]
    terms = [m.input(IMAGE, *steps) for _ in range(m.rng.integers(2, 6))]
    m.op("ADD_N", terms, [m.output(IMAGE, *m.steps(10))], "AddN")


def arg_max(m):
    operands = [m.input(IMAGE, *m.steps()), m.ints(3)]
    m.op("ARG_MAX", operands, [m.output(IMAGE[:3], "int32")], "ArgMax", outputType=2)


def softmax_to_int16(m):
    result = m.output(IMAGE, "int16", 2**-16, -32768)
    m.op("SOFTMAX", [m.input(IMAGE, *m.steps())], [result], "Softmax", beta=1.0)


def float_ends(m):
    m.op("QUANTIZE", [m.input(IMAGE)], [stored := m.tensor(IMAGE, *m.steps())])
    m.op("DEQUANTIZE", [stored], [m.output(IMAGE)])


def lstm(steps, cell_clip):
    def build(m):
        source, hidden = m.steps(), m.steps(1)
        fresh = [m.weights((16, 12), source, per_channel=False) for _ in range(4)]
        recurrent = [m.weights((16, 16), hidden, per_channel=False)[0] for _ in range(4)]
        cell = m.tensor((2, 16), "int16", 2.0 ** m.rng.integers(-14, -9), isVariable=True)
        operands = [m.input((2, steps, 12), *source), *(pair[0] for pair in fresh), *recurrent]
        operands += [-1] * 3 + [pair[1] for pair in fresh] + [-1] * 2
        operands += [m.tensor((2, 16), *hidden, isVariable=True), cell] + [-1] * 4
        options = {"fusedActivationFunction": 4, "cellClip": cell_clip}
        result = m.output((2, steps, 16), *hidden)
        kind = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"
        m.op(kind[0], operands, [result], kind[1], **options)

    return build


def svdf(m):
    source, state = m.steps(), m.steps(40)
    features, _ = m.weights((12, 16), source, per_channel=False)
    time, _ = m.weights((12, 5), state, per_channel=False)
    bias = m.constant(m.rng.integers(-3000, 3000, 6), "int32", 1e-4)
    scale = m.graph.tensors[time].quantization.scale[0] * state[1]
    m.graph.tensors[bias].quantization.scale = [scale]
    operands = [m.input((4, 16), *source), features, time, bias]
    operands.append(m.tensor((4, 60), *state, isVariable=True))
    result = m.output((4, 6), *m.steps())
    m.op("SVDF", operands, [result], "SVDF", rank=2, fusedActivationFunction=RELU)


WINDOW = {"options": "Pool2D", "filterHeight": 3, "filterWidth": 2, **STRIDES}
BOTH = {
    "abs": unary("ABS"),
    "add": binary("ADD", "Add", fusedActivationFunction=RELU6),
    "add_broadcast": binary("ADD", "Add", (8,)),
    "average_pool": keeping_scale("AVERAGE_POOL_2D", (1, 5, 11, 8), **WINDOW),
    "batch_matmul": batch_matmul,
    "concat": keeping_scale("CONCATENATION", (2, 9, 11, 8), options="Concatenation", inputs=2),
    "conv": weighted("CONV_2D", "Conv2D", (6, 3, 3, 8), (1, 5, 11, 6), **STRIDES),
    "dense": weighted("FULLY_CONNECTED", "FullyConnected", (40, 88), (9, 40), per_channel=False),
    "dense_per_channel": weighted("FULLY_CONNECTED", "FullyConnected", (40, 88), (9, 40)),
    "depthwise": weighted(
        "DEPTHWISE_CONV_2D",
        "DepthwiseConv2D",
        (1, 3, 3, 16),
        (1, 5, 11, 16),
        3,
        **STRIDES,
        depthMultiplier=2,
    ),
    "float_ends": float_ends,
    "leaky_relu": unary("LEAKY_RELU", "LeakyRelu", alpha=0.1),
    "logistic": unary("LOGISTIC"),
    "max_pool": keeping_scale("MAX_POOL_2D", (1, 5, 11, 8), **WINDOW, fusedActivationFunction=RELU),
    "maximum": keeping_scale("MAXIMUM", IMAGE, inputs=2),
    "mean": reduction("MEAN", (1, 2), (1, 1, 1, 8), 1),
    "mean_of_channels": reduction("MEAN", (3,), (1, 9, 11), 3),
    "minimum": keeping_scale("MINIMUM", IMAGE, inputs=2),
    "mul": binary("MUL", "Mul", (1, 1, 1, 8), 12),
    "pad": keeping_scale("PAD", (1, 12, 12, 8), [[0, 0], [1, 2], [1, 0], [0, 0]]),
    "relu": unary("RELU"),
    "requantize": unary("QUANTIZE"),
    "squared_difference": binary("SQUARED_DIFFERENCE", reach=40),
    "sub": binary("SUB", "Sub"),
    "sum": reduction("SUM", (1,), (1, 11, 8), 20),
    "tanh": unary("TANH"),
    "transposed_conv": weighted(
        "TRANSPOSE_CONV", "TransposeConv", (4, 3, 3, 8), (1, 18, 11, 4), **STRIDES
    ),
}
INT8 = {
    "add_n": add_n,
    "arg_max": arg_max,
    "bilinear": resize("RESIZE_BILINEAR", "ResizeBilinear", (14, 7)),
    "bilinear_corners": resize("RESIZE_BILINEAR", "ResizeBilinear", (14, 23), alignCorners=True),
    "bilinear_half": resize("RESIZE_BILINEAR", "ResizeBilinear", (21, 23), halfPixelCenters=True),
    "mirror_pad": keeping_scale(
        "MIRROR_PAD", (1, 12, 12, 8), [[0, 0], [1, 2], [1, 0], [0, 0]], options="MirrorPad"
    ),
    "softmax_to_int16": softmax_to_int16,
    "elu": unary("ELU"),
    "hard_swish": unary("HARD_SWISH"),
    "lstm": lstm(7, 0.0),
    "lstm_step": lstm(1, 0.8),
    "nearest": resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor", (111, 33)),
    "prelu": prelu,
    "reduce_max": keeping_scale("REDUCE_MAX", (1, 9, 8), [2], options="Reducer"),
    "relu6": keeping_scale("RELU6", IMAGE),
    "rsqrt": unary("RSQRT"),
    "softmax": unary("SOFTMAX", "Softmax", beta=0.7),
    "svdf": svdf,
    "transpose": keeping_scale("TRANSPOSE", (1, 8, 9, 11), [0, 3, 1, 2]),
}
CASES = [("int8", name) for name in BOTH | INT8] + [("int16", name) for name in BOTH]


def assert_exact(path, feeds):
    expected, model = run_micro(path, feeds), npu_mlir.compile(path)
    for engine in ("native", "reference"):
        model.reset()
        for feed, theirs in zip(feeds, expected, strict=True):
            for ours, bytes in zip(model.run(feed, engine=engine).values(), theirs, strict=True):
                np.testing.assert_array_equal(ours, bytes, engine, strict=True)


@pytest.mark.parametrize(("dtype", "name"), CASES)
def test_operator(tmp_path, dtype, name):
    maker = Maker(dtype)
    for _ in range(6):
        (BOTH | INT8)[name](maker)
    path = maker.save(tmp_path / "m.tflite")
    assert_exact(path, random_feeds(path, 4))


def test_add_n_lacks_the_bias_of_micro(tmp_path, caplog):
    w, zero = Writer(), 40
    terms = [w.input((200,), "int8", 0.05, zero, name=name) for name in "abc"]
    w.op("ADD_N", terms, [w.output((200,), "int8", 0.25)], "AddN")
    (feed,) = random_feeds(path := w.save(tmp_path / "m.tflite"), 1)
    total = sum(values.astype(int) - zero for values in feed.values())
    (ours,), ((theirs,),) = npu_mlir.compile(path).run(feed).values(), run_micro(path, [feed])
    np.testing.assert_array_equal(ours, np.rint(total / 5))
    np.testing.assert_array_equal(theirs, np.rint((total - zero) / 5))
    assert "zero point once too often" in caplog.text


def test_float_inputs_round_ties_away_from_zero(tmp_path):
    w = Writer()
    w.op("QUANTIZE", [w.input((300,), name="x")], [w.output((300,), "int8", 0.25, -1)])
    halves = (np.arange(300, dtype="float32") - 149.5) / 4
    feeds = [{"x": x} for x in (halves, np.nextafter(halves, np.float32(0)))]
    assert_exact(w.save(tmp_path / "m.tflite"), feeds)


@pytest.mark.parametrize("kind", ["LOGISTIC", "TANH"])
@pytest.mark.parametrize("scale", [2**-12, 2**-11, 2**-14, 3.3e-4])
def test_every_int16_input_of_a_sigmoid(tmp_path, kind, scale):
    w = Writer()
    w.op(kind, [w.input((65536,), "int16", scale, name="x")], [w.output((65536,), "int16", 2**-15)])
    assert_exact(w.save(tmp_path / "m.tflite"), [{"x": np.arange(-32768, 32768, dtype="int16")}])


def test_roots_are_rounded_where_litert_truncates(tmp_path):
    w, steps = Writer(), np.arange(256)
    source = w.input((256,), "int8", 1 / 16, -128, name="x")
    w.op("SQRT", [source], [w.output((256,), "int8", 1 / 32, -128)])
    path, feed = w.save(tmp_path / "m.tflite"), {"x": np.int8(steps - 128)}
    (ours,), [(theirs,)] = npu_mlir.compile(path).run(feed).values(), run_litert(path, [feed])
    np.testing.assert_array_equal(ours, np.rint(8 * np.sqrt(steps)) - 128)
    np.testing.assert_array_equal(theirs, np.floor(8 * np.sqrt(steps)) - 128)


def mobile_block(layers, x):
    x = layers.Conv2D(8, 3, 2, "same", activation="swish")(x)
    y = layers.DepthwiseConv2D(3, padding="same", dilation_rate=2)(layers.LeakyReLU(0.1)(x))
    gate = layers.Dense(8, "hard_sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(y))
    wide = layers.UpSampling2D(interpolation="bilinear")(x + y * gate)
    joined = layers.Concatenate()([wide, layers.Conv2DTranspose(4, 3, 2, "same")(x)])
    pooled = layers.AveragePooling2D(3)(layers.ZeroPadding2D()(joined))
    return layers.Dense(30)(layers.Flatten()(layers.MaxPooling2D()(pooled)))


def sequence_block(layers, x):
    x = layers.Conv1D(8, 3, padding="causal", activation="relu")(layers.Reshape((12, 36))(x))
    x = layers.LayerNormalization()(layers.LSTM(8, return_sequences=True)(x))
    return layers.Dense(30, "tanh")(layers.Attention()([x, x]))


@pytest.mark.parametrize("block", [mobile_block, sequence_block])
def test_a_converted_network(tmp_path, block):
    keras = need("tf_keras")
    keras.utils.set_random_seed(0)
    x = keras.Input((12, 12, 3), 1)
    model = keras.Model(x, block(keras.layers, x))
    path = convert(tmp_path / "m.tflite", model, [x.shape], "int8", model)
    assert_exact(path, random_feeds(path, 8))
