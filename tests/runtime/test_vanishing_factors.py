"""A factor too small to hold gives zeros, and is not taken for the absence of one."""

import numpy as np
import pytest
from xdsl.ir import Block

import npu_mlir
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import Type
from npu_mlir.numerics.quantization import Quant

LAYERS = {
    "requantize": lambda b, x: x,
    "pool": lambda b, x: b(tf.AvgPool(x, (2, 2))),
    "mean": lambda b, x: b(tf.Mean(x, (1, 2))),
    "sum": lambda b, x: b(tf.Sum(x, (1, 2))),
}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_far_coarser_result_is_zero(layer):
    type = Type((1, 3, 3, 20), Quant.of("int8", 1e-9))
    b = tf.Builder(body := Block(arg_types=[type.to_attribute()]))
    y = b.quantize(LAYERS[layer](b, b.dequantize(body.args[0])), Quant.of("int8", 1e3, 5))
    model = npu_mlir.compile(Function.build(body, ["x"], [("y", y)], {}))
    assert (model.run({"x": np.full(type.shape, 100, "int8")})["y"] == 5).all()
