"""Imported files against LiteRT. Each test packs many operators into one conversion."""

import numpy as np
import pytest
from support import need, sqnr
from tflite_models import Writer, convert, imported, random_feeds, run_litert, run_ours, schema

import npu_mlir
from npu_mlir.dialects import tf as dialect
from npu_mlir.frontends import load_graph

tf = need("tensorflow")


def weights(*shape):
    return np.random.default_rng(sum(shape)).normal(size=shape).astype("float32") / 3


def assert_matches_litert(path, decibels=100):
    feeds, names = random_feeds(path), load_graph(path).outputs
    judged = run_litert(path, feeds)
    for runs in run_ours(path, feeds):
        for theirs, ours in zip(judged, runs, strict=True):
            for name, expected, actual in zip(names, theirs, ours, strict=True):
                assert actual.dtype == expected.dtype, name
                assert sqnr(expected, actual) >= decibels, name


def kinds(path):
    return {node.kind for node in load_graph(path).nodes}


def layers(x):
    nn, resize = tf.nn, tf.compat.v1.image
    return [
        nn.relu6(nn.conv2d(x, weights(3, 2, 4, 5), (2, 1), "SAME") + weights(5)),
        nn.conv2d(x, weights(2, 2, 4, 3), 1, "VALID", dilations=2),
        nn.conv2d(x, weights(3, 3, 2, 6), 1, "SAME"),
        nn.depthwise_conv2d(x, weights(3, 3, 4, 2), [1, 2, 2, 1], "SAME"),
        nn.conv2d_transpose(x, weights(3, 3, 2, 4), (1, 11, 16, 2), 2, "SAME") + weights(2),
        nn.conv2d_transpose(x, weights(3, 3, 3, 4), (1, 14, 17, 3), 2, "VALID"),
        nn.max_pool2d(x, 3, 2, "SAME"),
        nn.avg_pool2d(x, (2, 3), 2, "SAME"),
        nn.relu(tf.reshape(x, (1, -1)) @ weights(192, 7) + weights(7)),
        tf.matmul(x, x, transpose_b=True),
        nn.softmax(x),
        nn.log_softmax(x),
        nn.l2_normalize(x, -1),
        nn.local_response_normalization(x, 1, 2.0, 0.5, 0.75),
        *(
            method(x, (9, 13), **flags)
            for method in (resize.resize_bilinear, resize.resize_nearest_neighbor)
            for flags in ({}, {"align_corners": True}, {"half_pixel_centers": True})
        ),
    ]


def arithmetic(x):
    y, size, math = tf.reverse(x, [2]), tf.abs(x) + 0.5, tf.math
    unary = tf.sin, tf.cos, tf.exp, tf.floor, math.ceil, tf.round, tf.sign, tf.square, tf.negative
    activations = tf.tanh, tf.sigmoid, tf.nn.elu, tf.nn.leaky_relu, tf.nn.relu
    binary = tf.subtract, tf.multiply, tf.maximum, tf.minimum, math.squared_difference
    comparisons = tf.less, tf.less_equal, tf.greater, tf.greater_equal, tf.equal, tf.not_equal
    reductions = tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_prod
    return [
        *(f(x) for f in (*unary, *activations)),
        *(f(size) for f in (tf.sqrt, math.rsqrt, math.log)),
        *(f(x, y) for f in (*binary, *comparisons)),
        *(f(x, size) for f in (tf.divide, math.floordiv, math.floormod)),
        *(f(x, (1, -1), keepdims=f is tf.reduce_max) for f in reductions),
        tf.pow(size, x),
        tf.add_n([x, y, size]),
        tf.clip_by_value(x, -1, 1),
        x * tf.nn.relu6(x + 3) * (1 / 6),
        tf.nn.gelu(x, approximate=True),
        tf.argmax(x, 2),
        tf.argmin(x, -1, tf.int32),
        tf.where((x > 0) & ~(y > 1) | (x < -1), x, 2.0),
        tf.reduce_any(x > 1, 3),
        tf.reduce_all(x > -1, 3),
        tf.cast(x * 4, tf.int32),
        tf.cumsum(x, 1),
        tf.cumsum(x, 2, exclusive=True, reverse=True),
        tf.one_hot(tf.argmax(x, 3, tf.int32), 4, axis=1),
    ]


def movement(x):
    widths = [[0, 0], [1, 2], [2, 0], [0, 0]]
    batched = tf.space_to_batch(x, [2, 3], [[1, 1], [0, 1]])
    return [
        x[:, 1:5:2, ::-1, -1],
        x[..., None, 1:3],
        x[0, -2::-2, None, 3],
        tf.slice(x, [0, 1, 2, 0], [1, -1, 3, 2]),
        *tf.split(x, 2, 2),
        *tf.split(x, [1, -1], 3),
        tf.stack(tf.unstack(x, axis=3)[::-1], 1),
        tf.concat([x, x * 2], -2),
        tf.pad(x, widths),
        tf.pad(x, widths, constant_values=1.5),
        tf.pad(x, widths, "REFLECT"),
        tf.pad(x, widths, "SYMMETRIC"),
        tf.transpose(x, (0, 3, 1, 2)),
        tf.tile(x, (2, 1, 2, 1)),
        tf.gather(x, [[3, 0], [1, 1]], axis=2),
        tf.gather(x[0], tf.argsort(weights(6, 8))[:, :3], batch_dims=1),
        tf.gather_nd(x, [[0, 1, 2], [0, 5, 7]]),
        tf.nn.space_to_depth(x, 2),
        tf.nn.depth_to_space(x, 2),
        batched,
        tf.batch_to_space(batched * 2, [2, 3], [[0, 1], [2, 0]]),
    ]


@pytest.mark.parametrize("function", [layers, arithmetic, movement])
def test_float_operators(tmp_path, function):
    assert_matches_litert(convert(tmp_path / "m.tflite", function, [(1, 6, 8, 4)]))


def test_shape_arithmetic_folds_for_any_batch(tmp_path):
    def function(x):
        batch = tf.shape(x)[0]
        ramp = tf.cast(tf.range(batch), tf.float32)[:, None] + tf.fill([batch, 6], 2.0)
        return tf.reshape(x + tf.zeros_like(x), [batch, -1]) + ramp

    path = convert(tmp_path / "m.tflite", function, [(None, 2, 3)])
    assert {"SHAPE", "PACK", "RANGE"} <= kinds(path)
    assert_matches_litert(path)
    pinned = imported(path, inputs={"x0": (5, 2, 3)})
    assert pinned.returned[0].type.get_shape() == (5, 6)


@pytest.mark.parametrize(
    ("mode", "decibels"), [("float16", 100), ("hybrid", 30), ("int8", 30), ("int16", 60)]
)
def test_quantized_files(tmp_path, mode, decibels):
    def function(x):
        y = tf.nn.relu(tf.nn.conv2d(x, weights(3, 3, 8, 16), 1, "SAME") + weights(16))
        return tf.reshape(y + tf.tile(x, (1, 1, 1, 2)), (1, -1)) @ weights(256, 32)

    assert_matches_litert(convert(tmp_path / "m.tflite", function, [(1, 4, 4, 8)], mode), decibels)


@pytest.mark.parametrize("steps", [2, 30])
def test_keras_loops_stay_rolled(tmp_path, steps):
    keras = need("tf_keras")
    keras.utils.set_random_seed(0)
    stack = [
        keras.layers.GRU(4, return_sequences=True),
        keras.layers.SimpleRNN(3, return_sequences=True, go_backwards=True),
        keras.layers.GRU(2),
    ]
    model = keras.Sequential([keras.Input((steps, 3), 1), *stack])
    path = convert(tmp_path / "m.tflite", model, [(1, steps, 3)])
    assert "WHILE" in kinds(path)
    assert_matches_litert(path)
    loops = [op for op in imported(path).walk() if isinstance(op, dialect.For)]
    assert [loop.count for loop in loops] == [steps] * 3
    assert [loop.carried for loop in loops[:2]] == [1, 1], "a sequence of results is not carried"


def test_a_loop_may_compute_with_its_counter(tmp_path):
    def function(x):
        def step(i, y):
            return i + 2, tf.tanh(y) + tf.cast(i, tf.float32)

        return tf.while_loop(lambda i, _: i < 7, step, (1, x))

    assert_matches_litert(convert(tmp_path / "m.tflite", function, [(2, 3)]))


@pytest.mark.parametrize("start", [0.0, 1.5])
def test_resource_variables_are_states(tmp_path, start):
    owner = tf.Module()
    owner.history = tf.Variable(tf.fill((1, 4), start))

    def function(x):
        window = tf.concat([owner.history[:, 2:], x], 1)
        owner.history.assign(window)
        return window @ weights(4, 3)

    path = convert(tmp_path / "m.tflite", function, [(1, 2)], owner=owner)
    assert "ASSIGN_VARIABLE" in kinds(path)
    assert len(imported(path).inputs) == 1
    assert_matches_litert(path)


@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize("extras", ["", "peepholes projection", "coupled norm"])
def test_lstm_variants_keep_their_states(tmp_path, time_major, extras):
    w, rng, width = Writer(), np.random.default_rng(0), 3 if "projection" in extras else 5

    def operands(count, *shape, present=True, gated=True):
        made = [w.constant(rng.normal(size=shape)) if present else -1 for _ in range(count)]
        return [-1, *made[1:]] if gated and "coupled" in extras else made

    leading = (6, 2) if time_major else (2, 6)
    inputs = [
        w.input((*leading, 4)),
        *operands(4, 5, 4),
        *operands(4, 5, width),
        *operands(3, 5, present="peepholes" in extras),
        *operands(4, 5),
        *operands(1, 3, 5, present="projection" in extras, gated=False),
        *operands(1, 3, present="projection" in extras, gated=False),
        w.tensor((2, width), isVariable=True),
        w.tensor((2, 5), isVariable=True),
        *operands(4, 5, present="norm" in extras),
    ]
    tanh = schema.ActivationFunctionType.TANH
    options = {"fusedActivationFunction": tanh, "cellClip": 1.5, "timeMajor": time_major}
    outputs = [w.output((*leading, width))]
    w.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, outputs, "UnidirectionalSequenceLSTM", **options)
    assert_matches_litert(w.save(tmp_path / "m.tflite"), 90)


def test_rnn_and_svdf(tmp_path):
    w, relu = Writer(), {"fusedActivationFunction": schema.ActivationFunctionType.RELU}
    x, bias = w.input((2, 4)), w.constant(weights(3))
    rnn = [x, w.constant(weights(3, 4)), w.constant(weights(3, 3)), bias]
    w.op("RNN", [*rnn, w.tensor((2, 3), isVariable=True)], [w.output((2, 3))], "RNN", **relu)
    svdf = [x, w.constant(weights(6, 4)), w.constant(weights(6, 2)), bias]
    state = w.tensor((2, 12), isVariable=True)
    w.op("SVDF", [*svdf, state], [w.output((2, 3))], "SVDF", rank=2, **relu)
    assert_matches_litert(w.save(tmp_path / "m.tflite"))


def test_block_sparse_weights(tmp_path):
    w, kinds = Writer(), schema.DimensionType
    vector, tag = schema.Int32VectorT, schema.SparseIndexVector.Int32Vector
    levels = [
        schema.DimensionMetadataT(kinds.DENSE, 3),
        schema.DimensionMetadataT(
            kinds.SPARSE_CSR, 0, tag, vector([0, 1, 1, 3]), tag, vector([1, 0, 1])
        ),
        schema.DimensionMetadataT(kinds.DENSE, 2),
    ]
    packed = w.constant(
        np.arange(1, 7), sparsity=schema.SparsityParametersT([0, 1, 2], [1], levels)
    )
    w.graph.tensors[packed].shape = [3, 4]
    w.op("DENSIFY", [packed], [dense := w.tensor((3, 4))])
    w.op("MUL", [w.input((3, 4)), dense], [w.output((3, 4))], "Mul")
    assert_matches_litert(w.save(tmp_path / "m.tflite"))


def test_operators_that_the_converter_spells_out(tmp_path):
    w, shape = Writer(), (1, 5, 6, 2)
    x = w.input(shape)
    for approximate in (False, True):
        w.op("GELU", [x], [w.output(shape)], "Gelu", approximate=approximate)
    w.op("PRELU", [x, w.constant(weights(1, 1, 2))], [w.output(shape)])
    w.op("FAKE_QUANT", [x], [w.output(shape)], "FakeQuant", min=-1.0, max=2.0, numBits=6)
    window = {"strideH": 1, "strideW": 1, "filterHeight": 2, "filterWidth": 3}
    w.op("L2_POOL_2D", [x], [w.output(shape)], "Pool2D", **window)
    patch = [w.constant(weights(1, 2, 3, 2)), w.constant([0, 1, 5, 0], "int32")]
    w.op("DYNAMIC_UPDATE_SLICE", [x, *patch], [w.output(shape)])
    assert_matches_litert(w.save(tmp_path / "m.tflite"))


def test_legacy_uint8_runs_in_integers(tmp_path):
    w, rng, strides = Writer(), np.random.default_rng(0), {"strideH": 1, "strideW": 1}
    x, hidden = w.input((1, 6, 6, 4), "uint8", 0.02, 120), w.tensor((1, 6, 6, 4), "uint8", 0.03, 0)
    filter = w.constant(rng.integers(0, 256, (4, 3, 3, 4)), "uint8", 0.003, 140)
    bias = w.constant(rng.integers(-999, 999, 4), "int32", 0.02 * 0.003)
    w.op("CONV_2D", [x, filter, bias], [hidden], "Conv2D", **strides)
    w.op("ADD", [x, hidden], [total := w.tensor((1, 6, 6, 4), "uint8", 0.04, 70)], "Add")
    both = w.output((2, 6, 6, 4), "uint8", 0.04, 70)
    w.op("CONCATENATION", [total, x], [both], "Concatenation")
    path = w.save(tmp_path / "m.tflite")
    assert_matches_litert(path, 45)
    assert [layer.precision for layer in npu_mlir.compile(path).layers if layer.macs] == ["int8"]
