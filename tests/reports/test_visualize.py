"""Pictures of the graph, read back from what Graphviz drew."""

from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from support import need_program

import npu_mlir
from npu_mlir.cli import npuc
from npu_mlir.testing import random_module

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(autouse=True)
def with_graphviz(tmp_path, monkeypatch):
    need_program("dot")
    monkeypatch.chdir(tmp_path)


def dense(name="layer"):
    graph = npu_mlir.Graph()
    graph.output("y", graph.relu(graph.dense(graph.input("x", (1, 4)), np.eye(4), name=name)))
    return graph


def drawn(source, *level, **options):
    npu_mlir.visualize(source, "graph.svg", *level, **options)
    return ElementTree.parse("graph.svg").getroot()


def texts(picture):
    return [text.text.strip() for text in picture.iter(f"{SVG}text")]


@pytest.mark.parametrize(
    ("level", "shown", "absent"),
    [
        ("imported", "tf.MatMul", "quant.qcast"),
        ("simplified", "tf.MatMul", "quant.qcast"),
        ("quantized", "quant.qcast", "npu.conv"),
        (None, "npu.conv", "tf.MatMul"),
    ],
)
def test_each_level(level, shown, absent):
    found = texts(drawn(dense(), level, calibration=np.eye(4)))
    assert {"x", "layer", "y", shown} <= set(found)
    assert absent not in found


@pytest.mark.parametrize(
    "name", ['"];a->b//', '</b><img src="x.png"/>', "a\\N\\G\\", "&amp; {{ 1 }}", "层 é"]
)
def test_a_name_stays_text(name):
    assert name in texts(drawn(dense(name)))


def test_control_characters_are_spelled_out():
    assert "a\\x00\\nb" in texts(drawn(dense("a\0\nb")))


def test_loops_and_states_have_edges_that_lead_back():
    for kind in ("loop", "state"):
        picture = drawn(random_module(0, 1, [kind]))
        edges = [group for group in picture.iter(f"{SVG}g") if group.get("class") == "edge"]
        assert sum("stroke-dasharray" in edge.find(f"{SVG}path").attrib for edge in edges) == 1


def test_the_command_draws_compiled_models_and_ir():
    model = npu_mlir.compile(dense())
    for kind in ("npum", "mlir"):
        model.emit(kind, f"m.{kind}")
        assert npuc.main(["visualize", f"m.{kind}", "-o", f"{kind}.png"]) == 0
    assert Image.open("npum.png").size == Image.open("mlir.png").size
    assert npuc.main(["visualize", "m.npum", "--level", "imported"]) == 1


def test_without_graphviz(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(npu_mlir.CompileError, match="apt-get install graphviz"):
        npu_mlir.visualize(dense(), "graph.png")
    npu_mlir.visualize(dense(), "graph.dot")
    assert "digraph" in (tmp_path / "graph.dot").read_text()
