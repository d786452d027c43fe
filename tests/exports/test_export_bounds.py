"""Storage bounds hold after each kind of layer: on both engines, and in every export."""

import re

import numpy as np
import pytest
from export_judges import assert_same_bytes, exported_pairs

import npu_mlir
from npu_mlir.dialects.registry import new_context
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.text import Reader, print_module
from npu_mlir.passes.pipeline.pipelines import Simplify
from npu_mlir.passes.quantize.recipe import Quantize
from npu_mlir.testing import random_inputs, random_module
from npu_mlir.testing.random_graphs import KINDS


def bounded_module(seed, kind):
    """An int8 model whose every computed tensor may stray only 40 steps from its zero point."""

    def bound(scale, zero):
        low, high = max(int(zero) - 40, -128), min(int(zero) + 40, 127)
        return f"uniform<i8<{low}:{high}>:f32, {scale}:{zero}>"

    module = random_module(seed, 2, [kind], size=6)
    for stage in (Simplify(), Quantize(random_inputs(module, 4), integer_io=True, effort="quick")):
        stage.run_on_module(module)
    text, element = print_module(module), r"uniform<i8:f32, ([^:>]+)(?::(-?\d+))?>"
    for match in re.finditer(element, re.sub("tf.Const.*", "", text)):
        text = text.replace(match[0], bound(*match.groups("0")))
    return Reader(new_context(), text, "test.mlir").read()


@pytest.mark.parametrize("kind", KINDS)
def test_bounds_hold(kind, tmp_path):
    module = bounded_module(10, kind)
    model, feeds = npu_mlir.compile(module.clone()), random_inputs(module, 2)
    source = Interpreter(Function.main(module))
    for feed in feeds:
        ours = model.run(feed)
        np.testing.assert_equal(ours, model.run(feed, engine="reference"))
        for name, stated in source.run(feed).items():
            assert np.abs(ours[name].astype(int) - stated).max() <= 2
    for format in ("tosa",) if kind == "resize" else ("tflite", "tosa"):
        assert_same_bytes(model, format, tmp_path, feeds)
    for _, ours, theirs in exported_pairs(model, "onnx", tmp_path, feeds):
        assert np.abs(ours.astype(int) - theirs).max() <= 2


def test_onnx_refuses_an_activation_of_32_bits(tmp_path):
    steps = "tensor<4x!quant.uniform<i32<-7:7>:f32, 0.5>>"
    (tmp_path / "m.mlir").write_text(f"""func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {{
      %q = quant.qcast %x : {steps} loc("round")
      %y = quant.dcast %q : tensor<4xf32>
      return %y : tensor<4xf32>
    }}""")
    with pytest.raises(npu_mlir.CompileError, match=r"'round'.*QuantizeLinear cannot.*int16"):
        npu_mlir.compile(tmp_path / "m.mlir").emit("onnx", tmp_path / "m.onnx")
