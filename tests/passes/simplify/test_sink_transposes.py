import numpy as np
import pytest
from equivalence import TO_NCHW, Sketch, run_checked, transposed_bytes

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.types import shape_of
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.simplify.canonicalize import Canonicalize
from npu_mlir.passes.simplify.sink_transposes import SinkTransposes

INT8 = Quant.of("int8", 0.05, 3)


def residual(b, x):
    return b(tf.Relu(b(tf.AddV2(x, b.conv_nchw(x, 8)))))


def squeeze_and_excite(b, x):
    gate = b(tf.Sigmoid(b.conv_nchw(b.reduce(tf.Mean, x, [2, 3], keep_dims=True), 8)))
    return b(tf.Mul(gate, x))


def split_and_join(b, x):
    left, right = b.split(x, [3, 5], 1)
    return b.concat([b.conv_nchw(right, 1), left], 1)


def even_and_odd_channels(b, x):
    halves = b.shuffle(x, (4, 2, 24), (1, 0, 2), (2, 1, 4, 4, 6))
    return b.concat([b.gather(halves, 0, 0), b.conv_nchw(b.gather(halves, 1, 0), 4)], 1)


def group_norm(b, x):
    return b.reshape(b(tf.LayerNorm(b.reshape(x, (1, 2, 4, 24)), (2, 3), 1e-5)), shape_of(x))


def quantized_scale(b, x):
    stored = b.constant(np.arange(8).reshape(8, 1, 1), Quant.of("int8", np.arange(1, 9) / 9, 0, 0))
    return b(tf.Mul(b.fake_quantize(x, INT8), b.dequantize(stored)))


def tokens(b, x):
    sequence = b.swap_last(b.reshape(x, (1, 8, 24)))
    return b.reshape(b.swap_last(b(tf.MatMul(sequence, b.weights(8, 8)))), shape_of(x))


def channel_shuffle(b, x):
    return b.shuffle(x, (1, 2, 4, 4, 6), (0, 2, 1, 3, 4), shape_of(x))


def pixel_shuffle(b, x):
    return b(tf.Tanh(b.shuffle(x, (1, 2, 2, 2, 4, 6), (0, 1, 4, 2, 5, 3), (1, 2, 8, 12))))


def space_to_depth(b, x):
    return b.shuffle(x, (1, 8, 2, 2, 3, 2), (0, 3, 5, 1, 2, 4), (1, 32, 2, 3))


def unfold(b, x):
    return b.reshape(b.gather(x, [0, 1, 2, 1, 2, 3], 2), (1, 16, 3, 6))


FREE = [
    residual,
    squeeze_and_excite,
    split_and_join,
    even_and_odd_channels,
    group_norm,
    quantized_scale,
    tokens,
]
SHUFFLES = [channel_shuffle, pixel_shuffle, space_to_depth, unfold]


@pytest.mark.parametrize("block", FREE + SHUFFLES)
def test_only_the_input_and_the_shuffles_are_transposed(block):
    b = Sketch()
    features = b.conv_nchw(block(b, b.conv_nchw(b.input(1, 3, 4, 6), 8)), 5)
    function = b.finish(b.reduce(tf.Mean, features, [2, 3]))
    ops = run_checked(function, Canonicalize(), SinkTransposes())
    assert ops[tf.Transpose] == 1 + (block in SHUFFLES)


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("quantized", [False, True])
def test_dense_weights_take_the_flatten(batch, quantized):
    b = Sketch()
    flat = b.reshape(b(tf.Relu(b.transpose(b.input(batch, 2, 3, 4), TO_NCHW))), (batch, 24))
    filter = b.weights(24, 3)
    if quantized:
        stored = b.constant(b.rng.integers(-99, 99, (24, 3)), Quant.of("int8", [1, 2, 3], 0, 1))
        flat, filter = b.fake_quantize(flat, INT8), b.dequantize(stored)
    ops = run_checked(b.finish(b(tf.MatMul(flat, filter))), SinkTransposes())
    assert (ops[tf.Transpose], ops[tf.GatherV2], ops[quant.DCast]) == (0, 0, 2 * quantized)


def test_a_quantized_output_is_transposed_as_integers():
    b = Sketch()
    function = b.finish(b.fake_quantize(b.transpose(b.input(1, 2, 3, 4), TO_NCHW), INT8))
    run_checked(function, SinkTransposes(), tolerance=0)
    assert transposed_bytes(function) == 24


def test_a_streaming_buffer_is_transposed_once():
    b = Sketch()
    old, frame = b.input(1, 4, 1, 6), b.input(1, 4, 1, 2)
    window = b.concat([old, frame], 3)
    pooled = b.reduce(tf.Mean, b.conv_nchw(window, 2), [3])
    function = b.finish(pooled, b.slice(window, {3: slice(2, None)}), old)
    assert run_checked(function, SinkTransposes())[tf.Transpose] == 1


def test_a_flattened_output_shares_its_transpose():
    b = Sketch()
    features = b(tf.Relu(b.conv_nchw(b.input(1, 1, 4, 6), 2)))
    function = b.finish(b.reshape(features, (1, -1)), b.reshape(features, (2, -1)))
    assert run_checked(function, SinkTransposes())[tf.Transpose] == 1


def test_a_deep_network_needs_no_recursion():
    b = Sketch()
    x = b.input(1, 8, 2, 2)
    for _ in range(400):
        x = b(tf.Tanh(residual(b, x)))
    assert run_checked(b.finish(x), SinkTransposes())[tf.Transpose] == 2
