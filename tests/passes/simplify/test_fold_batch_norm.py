import pytest
from equivalence import Sketch, run_checked

from npu_mlir.dialects import tf
from npu_mlir.ir.types import shape_of
from npu_mlir.passes.simplify.fold_batch_norm import FoldBatchNorm

LAYERS = {
    "conv": lambda b, x: tf.Conv2D(x, b.weights(3, 3, 4, 6), b.weights(6), strides=(2, 1)),
    "grouped": lambda b, x: tf.Conv2D(x, b.weights(2, 2, 2, 6)),
    "depthwise": lambda b, x: tf.DepthwiseConv2dNative(x, b.weights(3, 3, 1, 8)),
    "dense": lambda b, x: tf.MatMul(x, b.weights(4, 3), b.weights(3)),
    "padded": lambda b, x: tf.Conv2D(x, b.weights(3, 3, 4, 2), padding=(1, 1, 1, 1)),
    "transposed": lambda b, x: tf.Conv2DBackpropInput(x, b.weights(3, 3, 2, 6), strides=(2, 2)),
}


def batch_norm(b, x):
    channels = shape_of(x)[-1]
    variance = b.constant(b.rng.random(channels))
    return b(tf.FusedBatchNormV3(x, *(b.weights(channels) for _ in range(3)), variance, 1e-3))


@pytest.mark.parametrize("layer", LAYERS)
def test_into_the_layer_before(layer):
    b = Sketch()
    normal = batch_norm(b, b(op := LAYERS[layer](b, b.input(2, 5, 5, 4))))
    spelled = b(tf.Sub(b.weights(1, 1, op.channels), b(tf.RealDiv(normal, b.weights()))))
    assert run_checked(b.finish(spelled), FoldBatchNorm()) == {type(op): 1}


@pytest.mark.parametrize("layer", LAYERS)
def test_into_the_layer_after(layer):
    b = Sketch()
    result = b(LAYERS[layer](b, batch_norm(b, b.input(2, 5, 5, 4))))
    ops = run_checked(b.finish(result), FoldBatchNorm())
    assert ops[tf.AddV2] == ops[tf.Mul] == (layer in ("padded", "transposed"))


def test_across_a_flatten():
    b = Sketch()
    flat = b.reshape(batch_norm(b, b.input(2, 3, 4)), (2, 12))
    dense = b(tf.MatMul(flat, b.weights(12, 5)))
    assert run_checked(b.finish(dense), FoldBatchNorm()) == {tf.Reshape: 1, tf.MatMul: 1}


def test_after_a_one_dimensional_convolution():
    b = Sketch()
    conv = b.squeeze(b(LAYERS["conv"](b, b.input(1, 3, 7, 4))), [1])
    ops = run_checked(b.finish(batch_norm(b, conv)), FoldBatchNorm())
    assert ops == {tf.Conv2D: 1, tf.Reshape: 1}


@pytest.mark.parametrize("axis", [1, 3])
@pytest.mark.parametrize("twice", [False, True])
def test_through_a_concatenation(axis, twice):
    b = Sketch()
    x = b.input(1, 5, 5, 4)
    first = b(LAYERS["conv"](b, x))
    joined = b.concat([first, first if twice else b(LAYERS["conv"](b, x))], axis)
    ops = run_checked(b.finish(batch_norm(b, joined)), FoldBatchNorm())
    assert (ops[tf.Conv2D], ops[tf.Mul]) == ((1, 1) if twice else (2, 0))


def test_computed_statistics():
    b = Sketch()
    statistics = [b(tf.Exp(b.input(4))) for _ in range(4)]
    normal = b(tf.FusedBatchNormV3(b.input(3, 4), *statistics, 1e-3))
    assert run_checked(b.finish(normal), FoldBatchNorm())[tf.FusedBatchNormV3] == 0
