"""Gradient descent against the float model, judged on unseen data by the reference engine."""

import logging

import numpy as np
import pytest
from accuracy_models import Net, noise, ops_of, outputs, quality, transformed
from support import need

import npu_mlir
from npu_mlir.api.trials import Trials
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.passes.quantize import reconstruction
from npu_mlir.passes.quantize.recipe import Quantize
from npu_mlir.passes.sparsity.prunable import is_sparse
from npu_mlir.passes.sparsity.prune_2of4 import Prune2of4
from npu_mlir.testing import random_module
from npu_mlir.testing.random_graphs import KINDS


def network():
    """The output reads one mix of the hidden channels, which no layer knows by itself."""
    net = Net(8, 16)
    x = net(tf.Tanh(net.dense(net.x, 32, after=0.5)))
    return net.finish(net.dense(net(tf.Tanh(net.dense(x, 16))), 1))


def test_pruned_layers_gain_and_stay_sparse():
    need("torch")
    model = network()
    data, unseen = noise(model, 96), noise(model, 64, 1)
    trained = Prune2of4(data, 0, training=10)
    assert quality(model, unseen, trained) > quality(model, unseen, Prune2of4(data, 0)) + 1
    assert all(map(is_sparse, ops_of(transformed(model, trained), tf.Linear)))


def test_four_bits_gain_and_stay_four():
    need("torch")
    model = network()
    data, unseen = noise(model, 96), noise(model, 64, 1)
    normal, high = (
        Quantize(data, effort=effort, weight_bits=4, weight_scales="channel", wide_share=0)
        for effort in ("normal", "high")
    )
    assert quality(model, unseen, high) > quality(model, unseen, normal) + 1
    for op in ops_of(transformed(model, high), tf.Linear):
        steps = op.filter.owner.operands[0].owner.value
        assert steps.min() >= -8 and steps.max() <= 7


@pytest.mark.parametrize("kind", KINDS)
def test_pytorch_computes_what_each_op_means(kind):
    torch = need("torch")
    from npu_mlir.passes.quantize.reconstruction.torch_ops import apply, has_gradient

    rng, function = np.random.default_rng(0), Function.main(random_module(0, 3, [kind], size=6))
    for op in function.body.ops:
        if isinstance(op, TensorOp) and op.operands and has_gradient(op):
            operands = [
                np.float32(rng.uniform(0.1, 2, v.type.get_shape())) if c is None else c
                for v, c in zip(op.operands, map(constant_value, op.operands), strict=True)
            ]
            if isinstance(op, tf.SelectV2):
                operands[0] = operands[0] > 1
            actual = apply(op, *(torch.tensor(x)[None] for x in operands))[0]
            np.testing.assert_allclose(actual, op.run(operands), 1e-4, 1e-5, err_msg=op.name)


def test_without_pytorch_it_says_so_and_still_prunes(monkeypatch, caplog):
    monkeypatch.setattr(reconstruction, "find_spec", lambda name: None)
    model = network()
    pruned = transformed(model, Prune2of4(noise(model), 0, training=10))
    assert "without PyTorch" in caplog.text
    assert all(map(is_sparse, ops_of(pruned, tf.Linear)))


def test_too_few_samples_are_named(caplog):
    need("torch")
    model = network()
    with caplog.at_level(logging.INFO):
        transformed(model, Quantize(noise(model, 3), effort="high"))
    assert "fewer than 8 samples" in caplog.text


def test_the_callers_modes_of_pytorch_change_nothing():
    torch = need("torch")
    model = network()
    data = noise(model, 8)
    recipe = Quantize(data, effort="high", weight_bits=4)
    usual = outputs(transformed(model, recipe), data)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
            trained = transformed(model, recipe)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_array_equal(outputs(trained, data), usual)


def test_a_filter_may_serve_a_plain_and_a_depthwise_layer():
    need("torch")
    net = Net(1, 5, 5, 1)
    filter = net.constant(net.rng.normal(size=(2, 2, 1, 8)))
    model = net.finish(net(tf.Conv2D(net(tf.Conv2D(net.x, filter)), filter)))
    data = noise(model, 8)
    assert quality(model, data, Quantize(data, effort="high")) > 25


@pytest.mark.parametrize("effort", ["normal", "high"])
@pytest.mark.parametrize("option", [{"estimator": "minmax"}, {"layer_estimator": "x=minmax"}])
def test_a_named_estimator_decides_the_range(effort, option):
    need("torch")
    net = Net(1, 512)
    model = net.finish(net.dense(net(tf.Tanh(net.dense(net.reshape(net.x, (64, 8)), 8))), 1))
    data = noise(model, 16)
    options = {"effort": effort, "integer_io": True, "weight_bits": 4, **option}
    compiled = npu_mlir.compile(model.module, calibration=data, **options)
    assert compiled.inputs["x"].scale == pytest.approx(np.ptp(data) / 255, 0.003)


def test_a_layer_that_a_trial_widens_gets_its_float_weights_back():
    model = network()
    weights = constant_value(ops_of(model, tf.Linear)[0].filter)
    data = noise(model, 3)
    options = Compile(calibration=data, effort="high", equalize=False)
    module, _ = Trials(model.module, options).start(layer_precision={"l0": "fp32"})
    first = ops_of(Function.main(module), tf.Linear)[0]
    np.testing.assert_array_equal(constant_value(first.filter), weights)
