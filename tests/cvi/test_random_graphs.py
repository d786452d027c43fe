"""Random models in Sophgo's simulator, and against the npu ops that they came from."""

from functools import cache

import numpy as np
import pytest
from models import assert_same_bytes, interpret, run, worst_sqnr
from random_cases import RUNNABLE, Case, require_simulated

import npu_mlir
from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa.descriptors import DESCRIPTORS
from npu_mlir.cvi.isa.encoding import fields_of
from npu_mlir.dialects.registry import parse_source
from npu_mlir.ir.function import Function
from npu_mlir.testing import random_inputs

# Seed 42 has a dilated depthwise filter. The last two reach fields that small random models do not.
SEEDS = [0, 1, 2, 3, 19, 24, 28, 40, 42, "large", "product"]
PRODUCT = """
!q = tensor<1x9x!quant.uniform<i8:f32, 0.05>>
func.func @main(%x: !q {npu.name = "x"}) -> !q {
  %a = quant.dcast %x : tensor<1x9xf32>
  %b = tf.Mul %a, %a : tensor<1x9xf32>
  %y = quant.qcast %b : !q
  return %y : !q
}
"""
# The emitter numbers and labels every command. Only the vendor's files change the others.
UNUSED = {
    "tiu": """id label enable last numbered keep interrupt round a_transposed float_round relu_value
        early early_kind insert_x insert_y insert_last_x insert_last_y r_n a_n c_n a_const c_const
        same_strides c_n_stride c_c_stride c_h_stride c_w_stride
        word_0 word_1 word_2 word_3 word_4 word_5 word_6""",
    "tdma": """id label enable last interrupt barrier check_bf16 plain parallel outstanding matrix
        compress compress_signed compress_bias_0 compress_bias_1 zero_guard truncate constant
        to_index to_exponent""",
}


def large():
    """A channel of the tensor between its layers takes over 64 KiB."""
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()
    x = graph.conv2d(graph.input("x", (1, 190, 190, 1)), rng.standard_normal((1, 1, 1, 2)))
    graph.output("y", graph.conv2d(x, rng.standard_normal((3, 3, 2, 1)), strides=4))
    return graph.to_module()


@cache
def compiled(seed):
    if isinstance(seed, str):
        source = large() if seed == "large" else parse_source(PRODUCT, "product.mlir", {})
        return npu_mlir.compile(source, "cv181x", opt="O1"), random_inputs(source, 2)
    model = (case := Case(seed)).compile()
    return model, case.feeds(model)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_simulator_gives_our_bytes(simulate, tmp_path, seed):
    require_simulated(*compiled(seed), tmp_path / "m.cvimodel")


def test_those_models_change_every_field_that_we_use():
    unchanged = {
        f"{engine}.{name}" for engine in DESCRIPTORS for name in DESCRIPTORS[engine].fields
    }
    for seed in SEEDS:
        function = Function.main(compiled(seed)[0].commands)
        for each in (op.instruction for op in cvi.commands_in(function.op)):
            fields = fields_of(each, cvi.lanes_of(function), lambda view: (1, 1 + view.offset))
            usual = DESCRIPTORS[each.engine].defaults
            unchanged -= {f"{each.engine}.{name}" for name, n in fields.items() if n != usual[name]}
    assert unchanged == {f"{engine}.{name}" for engine in UNUSED for name in UNUSED[engine].split()}


@pytest.mark.parametrize("kind", RUNNABLE)
def test_each_kind_of_layer_keeps_its_meaning(kind):
    for seed in (0, 3, 4):  # int8, quantized already, and bf16
        model = (case := Case(seed, 2, [kind])).compile()
        feeds = case.feeds(model)[:1]
        expected, actual = (
            {name: np.float64(array) for name, array in outputs.items()}
            for outputs in (interpret(model.module, feeds), run(model, feeds))
        )
        assert worst_sqnr(expected, actual) > 25


@pytest.mark.parametrize("seed", [3, 4, 8, 9, 173, 188])
def test_no_schedule_changes_a_byte(seed):
    """Seeds 173 and 188 have grouped convolutions, which write a temporary in parts."""
    model, feeds = compiled(seed)
    for opt in ("O0", "ddr"):
        assert_same_bytes(run(model, feeds), run(Case(seed).compile(opt=opt), feeds))
