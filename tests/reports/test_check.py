"""`check` reports every problem of every stage in one run."""

import numpy as np
import onnx
import pytest

import npu_mlir


def problems(tmp_path, text, **options):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    model = onnx.parser.parse_model(f"{header} main {text}")
    for node in model.graph.node:
        node.name = node.output[0]
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(npu_mlir.CompileError) as caught:
        npu_mlir.check(tmp_path / "model.onnx", **options)
    return caught.value.problems


BY_CHANNEL = """(float[2] x) => (uint8[2] first, uint8[2] second, float[2] y)
<float[2] s = {1, 2}> {
    first = QuantizeLinear<axis=0>(x, s)  y = Add(x, x)  second = QuantizeLinear<axis=0>(y, s)
}"""


def test_every_op_that_cannot_be_lowered(tmp_path):
    assert [problem.layer for problem in problems(tmp_path, BY_CHANNEL)] == ["first", "second"]


def test_the_targets_limits_too(tmp_path):
    found = problems(tmp_path, BY_CHANNEL, target="bayes", cpu_fallback=False)
    assert [problem.layer for problem in found] == ["first", "second", "y"]
    assert "cpu_fallback" in str(found[-1])


def test_every_product_without_ranges(tmp_path):
    text = "(float[4, 4] x) => (float[4, 4] b) { a = MatMul(x, x)  b = MatMul(a, x) }"
    assert [problem.layer for problem in problems(tmp_path, text, precision="int8")] == ["a", "b"]


def test_the_ram_limit_beside_the_targets_limits(tmp_path):
    text = "(float[64, 64] x) => (float[64, 64] y) { y = MatMul(x, x) }"
    ram, engine = problems(tmp_path, text, target="bayes", cpu_fallback=False, ram_limit=8)
    assert "RAM" in str(ram)
    assert engine.layer == "y"


@pytest.mark.parametrize(
    "body",
    [
        "y = Relu(x)",
        """y = If(c) <then_branch = t () => (float[1, N] a) { a = Relu(x) },
                      else_branch = e () => (float[1, N] b) { b = Neg(x) }>""",
    ],
)
def test_an_unpinned_input_is_one_problem(tmp_path, body):
    text = f"(float[1, N] x) => (float[1, N] y) <bool c = {{1}}> {{ {body} }}"
    (problem,) = problems(tmp_path, text)
    assert "pin it" in str(problem)


def test_a_sound_model_passes():
    graph = npu_mlir.Graph()
    graph.output("y", graph.dense(graph.input("x", (1, 4)), np.eye(4)))
    assert npu_mlir.check(graph, "bayes", calibration=np.eye(4), cpu_fallback=False) is None
