"""Each TensorFlow operator against TensorFlow itself."""

import numpy as np
import pytest
from support import need
from tensorflow_support import check_graph, noise, op_names

import npu_mlir
from npu_mlir.dialects import quant
from npu_mlir.ir.types import I8

tf = need("tensorflow")
raw, v1 = tf.raw_ops, tf.compat.v1
IMAGE = (2, 9, 8, 4)
FILTER, VECTOR = noise(3, 2, 4, 6), noise(4)
EXPLICIT = [[0, 0], [1, 2], [0, 1], [0, 0]]


def each(names, *operands):
    return [getattr(tf.math, name)(*operands) for name in names.split()]


def integers(x):
    return tf.cast(x * 9, "int32")


def resized(op):
    modes = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    sizes = [(18, 16), (5, 13), (1, 3)]
    return lambda x: [op(images=x, size=size, **mode) for size in sizes for mode in modes]


def batch_norm(x, layout="NHWC"):
    statistics = VECTOR, VECTOR + 1, VECTOR - 1, VECTOR**2
    return v1.nn.fused_batch_norm(x, *statistics, data_format=layout, is_training=False)[0]


def cells(x):
    state = {"cs_prev": x[0, 1, :, :3] * 3, "h_prev": x[0, 2, :, :3]}
    weights = {name: noise(3, seed=i) for i, name in enumerate(("wci", "wcf", "wco"))}
    lstm = state | weights | {"w": noise(7, 12), "b": noise(12)}
    gru = {"w_ru": noise(7, 6), "w_c": noise(7, 3), "b_ru": noise(6), "b_c": noise(3)}
    return [
        raw.GRUBlockCell(x=x[0, 0], h_prev=state["h_prev"], **gru),
        raw.LSTMBlockCell(x=x[0, 0], **lstm),
        raw.BlockLSTM(seq_len_max=9, x=x[1], use_peephole=True, **lstm),
        raw.BlockLSTMV2(seq_len_max=6, x=x[1], **lstm).h,
    ]


CASES = {
    "cells": cells,
    "unary": lambda x: each(
        "abs ceil cos cosh erf erfc exp expm1 floor negative reciprocal rint round sigmoid sign "
        "sin sinh softplus softsign square tan tanh",
        x,
    ),
    "positive": lambda x: each("log log1p rsqrt sqrt", tf.abs(x)),
    "activations": lambda x: [
        getattr(tf.nn, name)(x * 4)
        for name in ("relu", "relu6", "elu", "selu", "leaky_relu", "gelu", "silu", "crelu")
    ],
    "softmax": lambda x: [tf.nn.softmax(x), tf.nn.log_softmax(x, 1), tf.nn.l2_normalize(x, -1)],
    "binary": lambda x: each(
        "add subtract multiply divide maximum minimum squared_difference floordiv floormod "
        "less less_equal greater greater_equal equal not_equal",
        x,
        VECTOR,
    ),
    "integers": lambda x: [
        op(x=integers(x), y=[2, -3, 4, -5])
        for op in (raw.Div, raw.TruncateDiv, raw.TruncateMod, raw.Mod, raw.FloorDiv, raw.FloorMod)
    ],
    "no_nan": lambda x: each("divide_no_nan multiply_no_nan", x, tf.nn.relu(x)),
    "sum_and_power": lambda x: [tf.add_n([x, x * x, x]), x**3],
    "clip": lambda x: [
        raw.ClipByValue(t=x, clip_value_min=low, clip_value_max=high)
        for low, high in ((-0.5, 1.0), (x * 0 - 1, x * x))
    ],
    "logic": lambda x: [(x > 0) & (x < 1) | ~(x > -1), *each("reduce_all reduce_any", x > 0, -1)],
    "select": lambda x: [
        tf.where(x > 0, x, VECTOR),
        v1.where([True, False], x, -x),
        tf.where(False, x, VECTOR),
    ],
    "reductions": lambda x: [
        each("reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_euclidean_norm", *a)
        for a in ((x, -1), (x, (1, 0), True), (x, ()))
    ],
    "arguments": lambda x: [tf.argmax(x, -1), tf.argmin(x, 1, "int32")],
    "running_count": lambda x: tf.cumsum(tf.cast(x > 0, tf.int32), 2, exclusive=True, reverse=True),
    "cumsum": lambda x: [tf.cumsum(x, 1), tf.cumsum(x, -2, exclusive=True, reverse=True)],
    "convolutions": lambda x: [
        tf.nn.conv2d(x, FILTER, (2, 3), "SAME"),
        tf.nn.conv2d(x, FILTER, 1, EXPLICIT, dilations=(2, 1)),
        tf.nn.conv2d(x, FILTER[:, :, :2], 1, "VALID"),
        tf.nn.depthwise_conv2d(x, FILTER, (1, 2, 2, 1), "SAME"),
        tf.nn.conv1d(x[:, 0], FILTER[0], 2, "SAME"),
    ],
    "transposed": lambda x: [
        tf.nn.conv2d_transpose(x, noise(3, 2, 5, 4), (2, *size, 5), strides, padding)
        for size, strides, padding in (
            ((17, 16), 2, "SAME"),
            ((20, 16), 2, "VALID"),
            ((27, 22), 3, "SAME"),
        )
    ],
    "pools": lambda x: [
        tf.nn.avg_pool2d(x, 3, 2, "SAME"),
        tf.nn.max_pool2d(x, (3, 2), 2, EXPLICIT),
        raw.MaxPoolV2(input=x, ksize=(1, 2, 3, 1), strides=(1, 1, 2, 1), padding="VALID"),
        tf.nn.pool(x, (2, 2), "MAX", dilations=(2, 2)),
    ],
    "norms": lambda x: [batch_norm(x), tf.nn.lrn(x, 1, 2.0, 0.3, 0.75)],
    "bilinear": resized(raw.ResizeBilinear),
    "nearest": resized(raw.ResizeNearestNeighbor),
    "shuffles": lambda x: [
        tf.nn.depth_to_space(x, 2),
        tf.nn.space_to_depth(x[:, 1:], 2),
        tf.space_to_batch(x, (2, 3), ((1, 0), (2, 2))),
        tf.batch_to_space(x, (2,), ((1, 2),)),
    ],
    "products": lambda x: [
        tf.matmul(x, x, transpose_b=True),
        tf.matmul(x[0, 0], noise(3, 8), transpose_a=True, transpose_b=True),
        tf.tensordot(x, noise(8, 4, 3), 2),
    ],
    "einsum": lambda x: [
        tf.einsum("abcd,def->abcef", x, noise(4, 2, 3)),
        tf.einsum("aecd,abcd->acbe", x, x + 1),
        tf.einsum("...cd,dc->...", x, noise(4, 8)),
        tf.einsum("abcd->da", x),
        tf.einsum("abcc->cb", x[:, :, :4]),
        tf.einsum("abcd,e->eb", x, VECTOR),
    ],
    "indexing": lambda x: [
        x[:, -1],
        x[..., None, ::-1],
        x[1, None, 7:1:-2, ..., 2],
        x[:, 2:100, :-3],
        tf.slice(x, (0, 1, 2, 0), (1, -1, 3, 4)),
        x[:, tf.argmax(x[0, :, 0, 0], output_type="int32"), 1:],
    ],
    "splits": lambda x: [tf.split(x, 2, -1), tf.split(x, (2, -1, 3), 1), tf.unstack(x, axis=3)],
    "joins": lambda x: [tf.concat([x, -x], -2), tf.stack([x, -x], -1), tf.tile(x, (1, 2, 1, 3))],
    "pads": lambda x: [
        *(tf.pad(x, EXPLICIT, mode) for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")),
        tf.pad(x, EXPLICIT, constant_values=2),
    ],
    "orders": lambda x: [
        tf.reverse(x, (1, -1)),
        tf.reverse_sequence(x, (4, 9), 1),
        tf.roll(x, (2, -1), (1, 2)),
        tf.transpose(x),
    ],
    "gathers": lambda x: [
        tf.gather(x, [[3, 0]], axis=2),
        tf.gather(VECTOR, tf.argmax(x, -1)),
        tf.gather(x, [[3, 0], [1, 1]], axis=2, batch_dims=1),
        tf.gather_nd(x, [[1, 8], [0, 2]]),
    ],
    "masks": lambda x: [
        tf.one_hot(tf.argmax(x, -1), 5, 2.0, -1.0, axis=1),
        tf.linalg.band_part(x, -1, 1),
        tf.boolean_mask(x, [True, False, True, True], axis=3),
    ],
    "shape_arithmetic": lambda x: [
        tf.reshape(x, (tf.shape(x)[0] * 3, -1)),
        tf.fill(tf.shape_n([x, x[0]])[0], tf.cast(tf.size(x), "float32")) + tf.ones_like(x),
        tf.broadcast_to(VECTOR, tf.shape(x)) + tf.linspace(0.0, 1.0, 4) + tf.zeros_like(x),
        tf.squeeze(tf.expand_dims(x, -2), [3])[: tf.range(tf.shape(x)[0])[-1]],
    ],
}


@pytest.mark.parametrize("name", CASES)
def test_operators_match_tensorflow(name, tmp_path):
    check_graph(tmp_path, CASES[name], IMAGE)


def test_bicubic_rounds_positions_as_tensorflows_table_of_weights_does(tmp_path):
    check_graph(tmp_path, resized(raw.ResizeBicubic), IMAGE, decibels=100)


def test_channels_first(tmp_path):
    def network(x, layout):
        pads = EXPLICIT if layout == "NHWC" else [EXPLICIT[i] for i in (0, 3, 1, 2)]
        x = batch_norm(tf.nn.bias_add(x, VECTOR, layout), layout)
        x = tf.nn.conv2d(x, noise(3, 2, 4, 8), (2, 1), pads, layout)
        x = tf.nn.depth_to_space(tf.nn.max_pool2d(x, (2, 3), (1, 2), "SAME", layout), 2, layout)
        size = (2, 20, 8, 3) if layout == "NHWC" else (2, 3, 20, 8)
        return tf.nn.conv2d_transpose(x, noise(3, 3, 3, 2), size, (2, 1), "SAME", layout)

    def judge(x):
        return tf.transpose(network(tf.transpose(x, (0, 2, 3, 1)), "NHWC"), (0, 3, 1, 2))

    check_graph(tmp_path, lambda x: network(x, "NCHW"), (2, 4, 9, 8), judge=judge)


@pytest.mark.parametrize(
    "build",
    [
        lambda x: tf.nn.atrous_conv2d(x, FILTER, 2, "SAME"),
        lambda x: tf.nn.atrous_conv2d(x, FILTER, 3, "VALID"),
        lambda x: v1.nn.depthwise_conv2d(x, FILTER, (1, 1, 1, 1), "SAME", (2, 3)),
        lambda x: tf.nn.convolution(x[:, 0], FILTER[0], padding="SAME", dilations=4),
    ],
)
def test_space_to_batch_becomes_a_dilation(build, tmp_path):
    function = check_graph(tmp_path, build, IMAGE)
    assert not {"tf.Transpose", "tf.PadV2"}.intersection(op_names(function))
    assert any(max(getattr(op, "dilations", [1])) > 1 for op in function.walk())


def test_a_strided_convolution_between_shuffles_is_no_dilation(tmp_path):
    def build(x):
        small = tf.space_to_batch(x, (2, 2), ((1, 0), (0, 0)))
        return tf.batch_to_space(tf.nn.conv2d(small, FILTER, 2, "VALID"), (2, 2), ((0, 0), (0, 0)))

    assert "tf.Transpose" in op_names(check_graph(tmp_path, build, IMAGE))


def test_fake_quantization_rounds_as_tensorflow_does(tmp_path):
    ops, ends = tf.quantization, abs(VECTOR) + 0.5
    per_channel = ops.fake_quant_with_min_max_vars_per_channel
    check_graph(tmp_path, lambda x: per_channel(x, -ends / 3, ends, 5), IMAGE, compiles=False)

    def build(x):
        return [
            ops.fake_quant_with_min_max_args(x * 4),
            ops.fake_quant_with_min_max_vars(x, -0.7, 1.9, narrow_range=True),
            ops.fake_quant_with_min_max_vars(x, 0.2, 1.9, num_bits=4),
            ops.quantize_and_dequantize_v2(x, -1.0, 2.0, range_given=True),
            ops.quantize_and_dequantize_v2(x, 0.0, 2.0, signed_input=False, range_given=True),
        ]

    check_graph(tmp_path, build, IMAGE)


def test_rounding_by_channel_is_that_of_each_channel_alone(tmp_path):
    ends, op = abs(VECTOR) + 0.5, tf.quantization.quantize_and_dequantize_v2

    def rounded(x, end, axis=None):
        return op(x, -end, end, range_given=True, narrow_range=True, axis=axis)

    def judge(x):
        return tf.stack([rounded(x[..., i], end) for i, end in enumerate(ends)], -1)

    check_graph(tmp_path, lambda x: rounded(x, ends, axis=3), IMAGE, judge=judge, compiles=False)


def test_a_quantization_aware_network_runs_in_int8(tmp_path):
    def build(x):
        ops, ends = tf.quantization, abs(FILTER).max((0, 1, 2))
        filter = ops.fake_quant_with_min_max_vars_per_channel(
            FILTER, -ends, ends, narrow_range=True
        )
        x = tf.nn.conv2d(ops.fake_quant_with_min_max_vars(x, -3, 3.5), filter, 1, "SAME")
        return ops.fake_quant_with_min_max_vars(tf.nn.relu6(x + noise(6)), 0, 6)

    check_graph(tmp_path, build, IMAGE, decibels=55)  # the bias is rounded too, so a few steps flip
    layers = npu_mlir.compile(tmp_path / "model.pb").layers
    assert [layer.precision for layer in layers if layer.macs] == ["int8"]


def test_fake_quantized_weights_are_symmetric_int8_by_channel(tmp_path):
    def build(x):
        ends = abs(FILTER).max((0, 1, 2))
        fake_quant = tf.quantization.fake_quant_with_min_max_vars_per_channel
        return tf.nn.conv2d(x, fake_quant(FILTER, -ends, ends, narrow_range=True), 1, "SAME")

    (cast,) = (op for op in check_graph(tmp_path, build, IMAGE).walk() if op.name == "quant.dcast")
    assert (cast.quant.dtype, cast.quant.axis, cast.quant.zero_points) == (I8, 3, (0,) * 6)
    np.testing.assert_allclose(quant.real_constant(cast.result), FILTER, atol=0.02)
