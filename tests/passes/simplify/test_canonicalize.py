import numpy as np
import pytest
from equivalence import Sketch, run_checked

from npu_mlir.dialects import quant, tf
from npu_mlir.ir.locations import names
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.simplify.canonicalize import Canonicalize

FINE, COARSE = Quant.of("int8", 0.1, -7), Quant.of("int8", 0.3, 5)


def pad_image(b, x):
    return b(tf.PadV2(x, (0, 1, 0, 0), (0, 2, 1, 0)))


@pytest.mark.parametrize("second", [FINE, COARSE])
def test_padding_crosses_casts_exactly(second):
    b = Sketch()
    padded = pad_image(b, b.dequantize(b.input(1, 5, 5, 2, element=FINE)))
    rounded = b.dequantize(b(quant.QCast(padded, second)))
    conv = b(tf.Conv2D(rounded, b.weights(3, 3, 2, 4), strides=(2, 2), padding=(1, 0, 0, 1)))
    ops = run_checked(b.finish(conv), Canonicalize(), tolerance=0)
    assert (ops[tf.PadV2], ops[quant.QCast]) == (0, second != FINE)


def test_padding_stays_before_a_transposed_convolution():
    b = Sketch()
    conv = b(tf.Conv2DBackpropInput(pad_image(b, b.input(1, 3, 3, 2)), b.weights(2, 2, 2, 2)))
    assert run_checked(b.finish(conv), Canonicalize())[tf.PadV2] == 1


def test_a_layer_that_takes_over_its_padding_keeps_its_name():
    b = Sketch()
    padded = pad_image(b, b.input(1, 3, 3, 2))
    function = b.finish(conv := b(tf.Conv2D(padded, b.weights(2, 2, 1, 2))))
    (pad_name,), (conv_name,) = (names(value.owner.location) for value in (padded, conv))
    assert run_checked(function, Canonicalize()) == {tf.DepthwiseConv2dNative: 1}
    assert names(function.returned[0].owner.location) == [conv_name, pad_name, conv_name]


def test_quantized_bias_is_not_added_to():
    b = Sketch()
    bias = b.dequantize(b.constant([1, 2], Quant.of("int32", 0.01)))
    dense = b(tf.MatMul(b.input(1, 3), b.weights(3, 2), bias))
    ops = run_checked(b.finish(b(tf.AddV2(dense, b.weights(2)))), Canonicalize(), tolerance=0)
    assert ops == {quant.DCast: 1, tf.MatMul: 1, tf.AddV2: 1}


def test_division_before_a_floor_stays_exact():
    b = Sketch()
    multiples = b.with_constant(tf.Mul, b(tf.Round(b.input(64))), 41)
    floor = b(tf.Floor(b.with_constant(tf.RealDiv, multiples, 41)))
    assert run_checked(b.finish(floor), Canonicalize(), tolerance=0)[tf.RealDiv] == 1


def test_zeros_of_either_sign_stay_apart():
    b = Sketch()
    x = b.input(2)
    products = [b.with_constant(tf.Mul, x, zeros) for zeros in ([0.0, -0.0], 0.0, -0.0)]
    function = b.finish(*(b(tf.Reciprocal(value)) for value in products))
    assert run_checked(function, Canonicalize())[tf.Reciprocal] == 3


def test_nested_loops_lose_their_unused_values():
    b = Sketch()
    x, rows = b.input(2), b.input(3, 2)

    def outer(carried, row):
        def inner(values, _):
            return [b(tf.Tanh(values[0])), b(tf.AddV2(values[1], row[0]))]

        return b.loop(2, carried, [], inner)

    function = b.finish(b.loop(3, [x, b.constant(np.ones(2))], [rows], outer)[0])
    assert run_checked(function, Canonicalize()) == {tf.Tanh: 1}
    assert [len(op.operands) for op in function.walk() if isinstance(op, tf.For)] == [1, 1]
