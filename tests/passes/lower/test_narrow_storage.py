"""Models with `i4`, `u4` and storage bounds give the results that their casts state."""

import re

import numpy as np
import pytest
from xdsl.ir import Block
from xdsl.utils.exceptions import VerifyException

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.registry import new_context
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.text import Reader
from npu_mlir.ir.types import I8, I16, Type
from npu_mlir.numerics.quantization import Quant
from npu_mlir.numerics.weights import holding_bias
from npu_mlir.passes.lower.lower_to_npu import LowerToNpu

STORAGES = {
    "i4": (-8, 7),
    "u4": (0, 15),
    "i8<-127:127>": (-127, 127),
    "u8<1:200>": (1, 200),
    "i4<-3:5>": (-3, 5),
    "i16<-1000:999>": (-1000, 999),
}


def parsed(text):
    return Reader(new_context(), text, "test.mlir").read()


def both_engines(text, feed, **options):
    model = npu_mlir.compile(parsed(text), **options)
    assert model._native
    native, reference = (model.run(feed, engine) for engine in ("native", "reference"))
    np.testing.assert_equal(native, reference)
    return [array.tolist() for array in native.values()]


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("fields", ["", "{counting = [0.0, 0.0]}"])
def test_a_cast_saturates_at_the_bounds(storage, fields):
    text = f"""!q = tensor<6x!quant.uniform<{storage}:f32, 0.5:2>>
    func.func @main(%x: tensor<6xf32>) -> (!q, tensor<6xf32>) {{
      %q = quant.qcast %x {fields} : !q
      %y = quant.dcast %q : tensor<6xf32>
      return %q, %y : !q, tensor<6xf32>
    }}"""
    (low, high), feed = STORAGES[storage], {"input0": np.float32([-1e6, 1e6, np.inf, np.nan, 0, 1])}
    steps = [low, high, high, low, 2, 4]
    expected = [steps, [(step - 2) / 2 for step in steps]]
    evaluated = Interpreter(Function.main(parsed(text))).run(feed)
    assert [array.tolist() for array in evaluated.values()] == expected
    assert both_engines(text, feed) == expected


def test_inputs_storage_casts_and_padding_saturate():
    text = """!q = tensor<2x!quant.uniform<i4:f32, 0.5>>
    !padded = tensor<3x!quant.uniform<i4:f32, 0.5>>
    func.func @main(%x: !q, %n: tensor<2xi8>) -> (!padded, !q) {
      %p = tf.PadV2 %x {before = [1], after = [0], value = 50.0} : !padded
      %s = quant.scast %n : !q
      return %p, %s : !padded, !q
    }"""
    feed = {"input0": np.int8([-100, 3]), "input1": np.int8([100, -3])}
    assert both_engines(text, feed) == [[7, -8, 3], [7, -3]]


def test_a_loop_and_a_state_stay_within_the_bounds():
    text = """!q = tensor<2x!quant.uniform<i4:f32, 1.0>>
    func.func @main(%x: tensor<2xf32>, %h: !q {npu.next = 0 : i64}) -> (!q, tensor<2xf32>) {
      %last = tf.For %h {count = 3, carried = 1} : !q {
      ^bb0(%total: !q):
        %real = quant.dcast %total : tensor<2xf32>
        %sum = tf.AddV2 %real, %x : tensor<2xf32>
        %next = quant.qcast %sum : !q
        tf.Yield %next
      }
      %y = quant.dcast %last : tensor<2xf32>
      return %last, %y : !q, tensor<2xf32>
    }"""
    assert both_engines(text, {"input0": np.float32([1, -5])}) == [[3, -8]]


DENSE = """!x = tensor<1x2x!quant.uniform<u4:f32, 1.0:8>>
!w = tensor<2x3x!quant.uniform<i4:f32:1, {1.0, 1.0, 0.5}>>
!y = tensor<1x3x!quant.uniform<i4:f32, 2.0>>
func.func @main(%x: !x) -> !y {
  %stored = tf.Const dense<[7, -8, 1, 7, -8, 1]> : !w
  %w = quant.dcast %stored : tensor<2x3xf32>
  %real = quant.dcast %x : tensor<1x2xf32>
  %sums = tf.MatMul %real, %w : tensor<1x3xf32> loc("dense")
  %y = quant.qcast %sums : !y loc("rounded")
  return %y : !y
}"""


@pytest.mark.parametrize(
    "options",
    [{}, {"target": "portable"}, {"target": "ascend310b"}, {"opt": "O0"}, {"precision": "fp32"}],
)
def test_a_product_of_four_bits(options):
    assert both_engines(DENSE, {"input0": np.uint8([[15, 13]])}, **options) == [[[7, -8, 3]]]


def test_that_product_runs_in_integers():
    layers = npu_mlir.compile(parsed(DENSE)).layers
    assert [layer.precision for layer in layers if layer.macs] == ["int8"]


@pytest.mark.parametrize("kind", ["ascend-onnx", "ascend-pb"])
def test_a_deploy_graph_refuses_narrow_activations(kind, tmp_path):
    text = re.sub(r"!x = .*", "!x = tensor<1x2x!quant.uniform<i8:f32, 1.0>>", DENSE)
    with pytest.raises(CompileError, match=r"rounded.*cannot hold quantized i4"):
        npu_mlir.compile(parsed(text)).emit(kind, tmp_path / "m")


def test_an_op_of_another_dialect_with_a_narrow_type_is_refused():
    text = """func.func @main(%x: tensor<2xf32>) {
      %token = "my.start"() : () -> i32
      %y = "my.pack"(%x, %token) : (tensor<2xf32>, i32) -> tensor<2x!quant.uniform<i4:f32, 1.0>>
      return
    }"""
    module = Reader(new_context(allow_unregistered=True), text, "test.mlir").read()
    with pytest.raises(CompileError, match="only tf and quant ops take i4"):
        LowerToNpu().run_on_module(module)


def test_moved_weights_keep_their_storage():
    b, element = tf.Builder(Block()), Quant.of(I8, [0.5, 0.25], axis=0).narrowed(4, (-7, 7))
    moved = b.transpose(b.dequantize(b.constant(np.ones((2, 3)), element)), (1, 0))
    assert moved.owner.quant == element.along(1)


def test_new_scales_keep_the_storage():
    weights = Quant.of(I8, 1e-9).narrowed(4, (-7, 7))
    coarser = holding_bias(weights, np.float32([1e6]), Quant.of(I8, 1))
    assert coarser.scale > weights.scale and coarser.storage == "i4<-7:7>"


@pytest.mark.parametrize(
    ("element", "message"),
    [
        (Quant.of(I8, 1, 8).narrowed(4), "zero point 8 does not fit i4"),
        (Quant.of(I8, 1).narrowed(4, (-9, 7)), "no storage type"),
        (Quant.of(I16, 1).narrowed(4), "no storage type"),
        (Quant.of(I8, 1).narrowed(3), "no storage type"),
    ],
)
def test_a_type_built_in_python_is_checked(element, message):
    with pytest.raises(VerifyException, match=message):
        Type((1,), element).to_attribute()
