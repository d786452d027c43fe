"""Compensated rounding and bias correction, judged by the layer's outputs on unseen data."""

import numpy as np
import pytest
from accuracy_models import Net, noise, ops_of, outputs, quality, transformed

from npu_mlir.dialects import quant, tf
from npu_mlir.numerics.moments import Moments
from npu_mlir.numerics.window import Window, convolve
from npu_mlir.passes.quantize.calibrate import Calibrate
from npu_mlir.passes.quantize.recipe import Quantize
from npu_mlir.passes.quantize.round_weights import RoundWeights

LAYERS = {
    "dense": lambda net: net.dense(net.x, 16),
    "conv": lambda net: net.conv(net.x, 16, 3),
    "grouped": lambda net: net.conv(net.x, 16, 3, groups=2),
    "depthwise": lambda net: net.conv(net.x, 32, 3, groups=16),
}


def smooth(model, seed):
    """Neighbouring pixels and channels are alike, and the mean is not zero."""
    return noise(model, 32, seed).cumsum(2).cumsum(3).cumsum(4) / 10 + 1


def one_layer(kind):
    net = Net(1, 8, 8, 16)
    return net.finish(LAYERS[kind](net))


@pytest.mark.parametrize("widest", [600, 40])
@pytest.mark.parametrize("kind", LAYERS)
def test_compensation_beats_the_nearest_step(kind, widest):
    model = one_layer(kind)
    data, unseen = smooth(model, 0), smooth(model, 1)
    nearest = quality(model, unseen, RoundWeights(data, False, False))
    assert quality(model, unseen, RoundWeights(data, widest=widest)) > nearest + 4


@pytest.mark.parametrize("kind", LAYERS)
def test_bias_correction_removes_the_mean_error(kind):
    model = one_layer(kind)
    data = smooth(model, 0)

    def drift(correct):
        rounded = transformed(model, RoundWeights(data, False, correct))
        errors = outputs(rounded, data) - outputs(model, data)
        return np.abs(errors.reshape(32 * 64, -1).mean(0)).max()

    assert drift(True) < drift(False) / 50


def test_moments_predict_the_power_of_a_convolution():
    rng, window = np.random.default_rng(0), Window((3, 2), (2, 1), (1, 2), (1, 0, 2, 1))
    image, filter = rng.normal(1, 1, (2, 7, 6, 6)), rng.normal(size=(3, 2, 3, 4))
    moments = Moments(filter.shape, 2, window, 1000)
    moments.add(image, 0)
    moments.settle()
    blocks, result = moments.split(filter), convolve(image, filter, window).reshape(-1, 4)
    power = np.einsum("bio,bij,bjo->bo", blocks, moments.second, blocks).ravel()
    np.testing.assert_allclose(power, np.square(result).mean(0), rtol=1e-4)
    np.testing.assert_allclose(moments.mean_output(filter), result.mean(0), rtol=1e-4)
    np.testing.assert_array_equal(moments.join(blocks), filter)


def test_zeros_stay_and_dead_channels_keep_their_bias():
    net, weights = Net(1, 8, 8, 16), np.random.default_rng(0).normal(size=(16, 4))
    weights[::2], weights[:, 0], weights[:, 1] = 0, 0, 1e-15
    model = net.finish(net(tf.MatMul(net.x, net.constant(weights), net.constant(np.ones(4)))))
    (layer,) = ops_of(transformed(model, Quantize(smooth(model, 0))), tf.MatMul)
    assert not quant.real_constant(layer.filter)[weights == 0].any()
    sum_steps = np.array(layer.filter.owner.quant.scales) * layer.input.owner.quant.scale
    assert (np.abs(quant.real_constant(layer.bias)) / sum_steps < 2**31).all()


def test_an_input_that_is_always_zero_is_harmless():
    model = one_layer("conv")
    assert quality(model, noise(model, 4), RoundWeights(noise(model, 4) * 0)) > 40


def test_bias_correction_covers_an_input_that_always_rounds_the_same_way():
    net = Net(64, 8)
    model = net.finish(net.dense(net.x, 4))
    data = noise(model)
    data[:, :, 1:] = np.linspace(0.1, 0.7, 7)

    def drift(rounding):
        rounded = transformed(model, Quantize(data, effort="quick", weight_rounding=rounding))
        errors = outputs(rounded, data) - outputs(model, data)
        return np.abs(errors.reshape(-1, 4).mean(0)).max()

    assert drift("bias") < drift("nearest") / 50


@pytest.mark.parametrize("step", ["none", "transpose", "scale"])
def test_no_bias_is_corrected_for_camera_bytes_which_are_never_rounded(step):
    net = Net(8, 8)
    steps = {
        "none": lambda: net.x,
        "transpose": lambda: net(tf.Transpose(net.x, (1, 0))),
        "scale": lambda: net(tf.Mul(net.x, net.constant(np.linspace(1, 2, 8)))),
    }
    model = net.finish(net.dense(steps[step](), 4))
    data = noise(model)
    data[:, 1:, 1:] = 0.3

    def bias(*stages):
        return quant.real_constant(ops_of(transformed(model, *stages), tf.MatMul)[0].bias)

    unranged = bias(RoundWeights(data))
    assert (bias(Calibrate(data), RoundWeights(data)) != unranged).any()
    assert (bias(Calibrate(data), RoundWeights(data, exact_inputs=True)) == unranged).all()


@pytest.mark.parametrize("compensate", [False, True])
@pytest.mark.parametrize("kind", ["dense", "conv", "grouped"])
def test_safe_pairs_cannot_saturate_and_cost_under_a_bit(kind, compensate):
    model = one_layer(kind)
    data = smooth(model, 0)
    usual, safe = (RoundWeights(data, compensate, safe_pairs=each) for each in (False, True))

    def largest_sum(rounding):
        constants = (op.value for op in ops_of(transformed(model, rounding), tf.Const))
        (steps,) = (value.astype(int) for value in constants if value.dtype == np.int8)
        return 255 * np.abs(steps[..., 0::2, :] + steps[..., 1::2, :]).max()

    assert largest_sum(safe) < 2**15 < largest_sum(usual)
    assert quality(model, data, safe) > quality(model, data, usual) - 6
