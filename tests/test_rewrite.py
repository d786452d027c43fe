"""The rewrite driver on loops, and with xDSL's patterns and passes."""

import runpy
from pathlib import Path

import pytest
from xdsl.pattern_rewriter import RewritePattern

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.dialects import tf
from npu_mlir.dialects.registry import new_context
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.rewrite import counting_rewrites, rewrite
from npu_mlir.ir.text import Reader
from npu_mlir.ir.verifier import verify
from npu_mlir.testing import check_numerics

EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples/plugin/xdsl_pass.py"))
LOOP = """
func.func @main(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %same, %last = tf.For %x, %x {count = 3, carried = 2} : tensor<4xf32>, tensor<4xf32> {
  ^bb0(%a: tensor<4xf32>, %b: tensor<4xf32>):
    %next = tf.Swish %b : tensor<4xf32> loc("gate")
    tf.Yield %a, %next
  }
  return %same, %last : tensor<4xf32>, tensor<4xf32>
}
"""


@pytest.fixture
def function():
    return Function.main(Reader(new_context(), LOOP, "loop").read())


def test_a_pattern_replaces_some_results_of_a_loop(function):
    def skip_unchanged(op: tf.For, b: tf.Builder):
        steps = zip(op.inputs, op.body.args, op.yielded, op.results, strict=True)
        return [start if old is new else result for start, old, new, result in steps]

    assert rewrite(function, skip_unchanged) == 1
    verify(function.module)
    assert function.returned[0] is function.arguments[0]
    assert isinstance(function.returned[1].owner, tf.For)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda x: x, "gave 1 values for 2 results"),
        (lambda x: [tf.Tanh(x), x], "gave an op, not a value"),
        (lambda x: [x, None], "gave a NoneType"),
        (lambda x: False, "gave a bool"),
    ],
)
def test_a_pattern_on_a_loop_must_give_every_result(function, result, message):
    def wrong(op: tf.For, b: tf.Builder):
        return result(op.inputs[0])

    with pytest.raises(CompileError, match=f"wrong {message}"):
        rewrite(function, wrong)


def test_an_invalid_op_of_an_xdsl_pattern_is_blamed_on_it(function):
    class Misfit(RewritePattern):
        def match_and_rewrite(self, op, rewriter):
            if isinstance(op, tf.Swish):
                rewriter.replace(op, tf.Softmax(op.input, (7,)))

    with pytest.raises(CompileError, match=r"'gate'.*Misfit: "):
        rewrite(function, Misfit())
    with pytest.raises(CompileError, match=r"give Misfit\(\)"):
        rewrite(function, Misfit)


def test_an_xdsl_pattern_is_counted_and_keeps_the_name(function):
    with counting_rewrites() as fired:
        rewrite(function, EXAMPLE["SpellSwish"]())
    verify(function.module)
    assert fired == {"SpellSwish": 1}
    gate = [op.name for op in function.walk() if layer_name(op) == "gate"]
    assert gate == ["tf.Sigmoid", "tf.Mul"]


def test_an_xdsl_pass_serves_wherever_ours_do(function):
    stage = EXAMPLE["ExpandSwish"]()
    assert not any(isinstance(op, tf.Swish) for op in check_numerics(function.module, stage).walk())
    model = npu_mlir.compile(function.module, before={"lower-to-npu": stage})
    assert "npu.binary" in [op.name for op in model.module.walk() if layer_name(op) == "gate"]
