import numpy as np
import pytest
from support import need
from tflite_models import Writer, convert, imported, schema

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.importer import Problems


def dense_model():
    w = Writer()
    operands = [w.input((1, 4), name="x:0"), w.constant(np.ones((2, 4))), -1]
    w.op("FULLY_CONNECTED", operands, [w.output((1, 2), name="y")], "FullyConnected")
    return w


def test_every_problem_is_found_in_one_run(tmp_path):
    w = Writer()
    w.op("RFFT2D", [w.input((1, 4))], [first := w.tensor((1, 4), name="spectrum")])
    w.op("RELU", [first], [second := w.tensor((1, 4))])
    w.op("ADD", [second, w.constant(np.ones(3))], [third := w.tensor((1, 4), name="shifted")])
    w.op("CUSTOM", [third], [w.output((1, 4), name="boxes")])
    w.model.operatorCodes[-1].customCode = "Decode"
    with pytest.raises(Problems) as caught:
        imported(w.save(tmp_path / "m.tflite"))
    assert [problem.layer for problem in caught.value.problems] == ["spectrum", "shifted", "boxes"]
    assert "do not broadcast" in str(caught.value)
    assert "custom op 'Decode'" in str(caught.value)


def test_a_cut_avoids_an_unsupported_operator(tmp_path):
    w = dense_model()
    w.op("CUSTOM", w.graph.outputs, [w.output((1,))])
    function = imported(w.save(tmp_path / "m.tflite"), inputs={"x": (3, 4)}, outputs=["y"])
    assert (list(function.inputs), list(function.outputs)) == (["x"], ["y"])


def test_an_unsupported_type_is_named(tmp_path):
    w = dense_model()
    w.graph.tensors[-1].type = schema.TensorType.COMPLEX128
    with pytest.raises(CompileError, match="'y' holds COMPLEX128"):
        imported(w.save(tmp_path / "m.tflite"))


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    path = dense_model().save(tmp_path / "m.tflite")
    content = path.read_bytes()
    for length in range(0, len(content) - 16, 7):
        path.write_bytes(content[:length])
        with pytest.raises(CompileError, match=r"m\.tflite: "):
            imported(path)


def test_a_loop_that_depends_on_data_is_refused(tmp_path):
    tf = need("tensorflow")

    def function(x):
        return tf.while_loop(lambda y: tf.reduce_sum(y) < 9, lambda y: [y * 2], [x])

    with pytest.raises(CompileError, match="WHILE: its number of steps depends on"):
        imported(convert(tmp_path / "m.tflite", function, [(2,)]))
