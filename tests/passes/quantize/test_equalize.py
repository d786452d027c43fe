"""Equalization keeps a float model's results, and improves those of its int8 form."""

import numpy as np
import pytest
from accuracy_models import Net, noise, ops_of, quality, transformed

from npu_mlir.dialects import tf
from npu_mlir.ir.text import print_module
from npu_mlir.passes.quantize.calibrate import Calibrate
from npu_mlir.passes.quantize.equalize import Equalize
from npu_mlir.passes.quantize.recipe import Quantize
from npu_mlir.passes.quantize.split_inputs import SplitInputs

SPREAD = np.geomspace(0.1, 3, 8)
SHUFFLED = SPREAD.reshape(2, 4).T.ravel()


def weak(net):
    return net.conv(net.x, 8, after=SPREAD)


def gated(net):
    x = net(tf.Relu(weak(net)))
    gate = net.conv(net(tf.Mean(x, (1, 2))), 8, before=1 / SPREAD)
    return net(tf.Mul(net(tf.Sigmoid(gate)), x))


def joined(net):
    return net.concat([net.conv(net.x, 4, after=half) for half in np.split(SPREAD, 2)], 3)


def shuffled(net):
    uneven = net.conv(net.x, 8, after=SHUFFLED)
    return net.shuffle(uneven, (1, 6, 6, 4, 2), (0, 1, 2, 4, 3), (1, 6, 6, 8))


BETWEEN = {
    "relu": lambda net: net(tf.Relu(weak(net))),
    "relu6": lambda net: net(tf.Relu6(weak(net))),
    "leaky": lambda net: net(tf.LeakyRelu(weak(net))),
    "depthwise": lambda net: net.conv(net(tf.Relu(weak(net))), 8, 3, groups=8),
    "pools": lambda net: net(tf.AvgPool(net(tf.MaxPool(weak(net), (2, 2))), (2, 2))),
    "residual": lambda net: net(tf.Relu(net(tf.AddV2(weak(net), weak(net))))),
    "offset": lambda net: net.with_constant(tf.Sub, net(tf.Relu(weak(net))), SPREAD),
    "padding": lambda net: net(tf.PadV2(weak(net), (0, 1, 1, 0), (0, 1, 1, 0))),
    "gate": gated,
    "concat": joined,
    "shuffle": shuffled,
}


def around(between):
    net = Net(1, 6, 6, 4)
    return net.finish(net.conv(between(net), 8, before=1 / SPREAD))


def gain(model, data, unseen):
    without, with_it = (quality(model, unseen, Quantize(data, equalize=e)) for e in (False, True))
    return with_it - without


@pytest.mark.parametrize("kind", BETWEEN)
def test_gains_cross_without_a_new_op(kind):
    model = around(BETWEEN[kind])
    data = noise(model)
    equalize, unseen = Equalize(data, insert_above=np.inf), noise(model, 16, seed=1)
    assert quality(model, data, equalize) > 110
    rest = Quantize(data, equalize=False)
    assert quality(model, unseen, equalize, rest) > quality(model, unseen, rest) + 5


def test_a_table_gets_a_mul_unless_all_is_int8():
    model = around(lambda net: net(tf.HardSwish(weak(net))))
    data = noise(model)
    assert quality(model, data, Equalize(data)) > 110
    assert len(ops_of(transformed(model, Equalize(data)), tf.Mul)) == 1
    assert not ops_of(transformed(model, Equalize(data, integer_io=True)), tf.Mul)
    assert gain(model, data, noise(model, 16, seed=1)) > 5


def test_an_uneven_input_gets_a_mul_unless_it_is_kept():
    net = Net(4, 8)
    model = net.finish(net.dense(net.x, 8, before=1 / SPREAD))
    data, unseen = (noise(model, seed=seed) * SPREAD.astype(np.float32) for seed in (0, 1))
    assert gain(model, data, unseen) > 5
    assert not ops_of(transformed(model, Equalize(data, keep_inputs=True)), tf.Mul)


def test_channels_that_are_seen_from_outside_keep_their_values():
    net = Net(1, 6, 6, 4)
    hidden = net(tf.Relu(weak(net)))
    half = net.slice(hidden, {3: slice(2)})
    model = net.finish(net.conv(hidden, 8, before=1 / SPREAD), half, net(tf.Tanh(half)))
    assert quality(model, noise(model), Equalize(noise(model))) > 110


def test_shared_weights_stay_shared():
    net = Net(1, 8)
    first = net(tf.Relu(net.dense(net.x, 8, after=SPREAD)))
    step = net.dense(first, 8, before=1 / SPREAD, after=SPREAD)
    again = net(step.owner.with_(input=net(tf.Relu(step))))
    model = net.finish(net.dense(again, 2, before=1 / SPREAD))
    data = noise(model)
    assert quality(model, data, Equalize(data)) > 110
    assert len({op.filter for op in ops_of(transformed(model, Quantize(data)), tf.MatMul)}) == 3


def test_a_quantized_model_is_left_alone():
    model = around(BETWEEN["relu"])
    data = noise(model)
    once = transformed(model, Quantize(data, effort="quick"))
    assert print_module(transformed(once, Quantize(data)).module) == print_module(once.module)


def test_only_a_coarse_input_is_split():
    net = Net(1, 8, 8, 1)
    model = net.finish(net.conv(net(tf.Relu(net.conv(net.x, 8, 3))), 16, 3))
    even = noise(model)
    assert not ops_of(transformed(model, Calibrate(even), SplitInputs(even)), tf.Round)
    spiked = even.copy()
    spiked[0, 0, 0, 0] = -200
    split = transformed(model, Calibrate(spiked), SplitInputs(spiked, below=40))
    assert len(ops_of(split, tf.Round)) == 1
    assert quality(model, even, Calibrate(spiked), SplitInputs(spiked, below=40)) > 100

    def first_layer_in_int8(equalize):
        options = {"layer_precision": "l1=fp32", "estimator": "minmax", "equalize": equalize}
        return quality(model, even, Quantize(spiked, **options))

    assert first_layer_in_int8(True) > first_layer_in_int8(False) + 12


def test_a_channel_with_rare_peaks_keeps_room_for_higher_ones():
    """Every other channel is quiet in the calibration data, but for one sample."""
    net = Net(1, 2, 2, 8)
    apart = net(tf.Conv2D(net.x, net.constant(np.eye(8).reshape(1, 1, 8, 8))))
    model = net.finish(net.conv(net(tf.Relu(apart)), 8))
    data, unseen = noise(model, 32), noise(model, 32, seed=1)
    data[..., ::2] *= 0.005
    data[0, ..., ::2], unseen[..., ::2] = 0.3, unseen[..., ::2] * 0.005
    unseen[:4, ..., ::2] = 0.7
    assert gain(model, data, unseen) > -1
