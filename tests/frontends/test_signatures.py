"""The choice among the signatures of a SavedModel, and of the TFLite file that it converts to."""

import numpy as np
import pytest
from support import need

import npu_mlir
from npu_mlir import CompileError
from npu_mlir.cli.npuc import main
from npu_mlir.frontends import load_graph
from npu_mlir.frontends.importer import Signature, import_graph
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    tf, folder = need("tensorflow"), tmp_path_factory.mktemp("signatures")

    def signature(input, output, factor):
        function = tf.function(lambda x: {output: x * factor}, autograph=False)
        return function.get_concrete_function(tf.TensorSpec((1,), name=input))

    default = tf.function(lambda x: {"y": x * 10, "extra": x * 10}, autograph=False)
    signatures = {
        "double": signature("x", "y", 2),
        "encode": signature("frame", "code", 3),
        "encode_more": signature("frame", "code", 4),
        "other_output": signature("x", "z", 5),
        "serving_default": default.get_concrete_function(tf.TensorSpec((1,), name="x")),
        "part": signature("x", "extra", 6),
        "step": signature("state", "state", 7),
    }
    tf.saved_model.save(tf.Module(), str(folder / "saved"), signatures)
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder / "saved"))
    (folder / "m.tflite").write_bytes(converter.convert())
    return folder


@pytest.fixture(params=["saved", "m.tflite"])
def factor_of(request, files):
    def factor_of(**wanted):
        module = import_graph(load_graph(files / request.param), Signature(**wanted))
        function = Function.main(module)
        feed = dict.fromkeys(function.inputs, np.ones(1, np.float32))
        (factor,) = {result.item() for result in Interpreter(function).run(feed).values()}
        return factor

    return factor_of


@pytest.mark.parametrize(
    ("wanted", "factor"),
    [
        ({}, 10),
        ({"inputs": {"x": (1,)}, "outputs": ["y", "extra"]}, 10),
        ({"inputs": {"x": (1,)}, "outputs": ["extra"]}, 6),
        ({"inputs": {"x": (1,)}}, 10),
        ({"outputs": ["y"]}, 10),
        ({"inputs": {"x": (1,)}, "outputs": ["z"]}, 5),
        ({"outputs": ["z"]}, 5),
        ({"inputs": {"state": (1,)}, "outputs": ["state"]}, 7),
        ({"key": "double"}, 2),
        ({"key": "encode_more", "outputs": ["code"]}, 4),
    ],
)
def test_the_default_the_names_or_the_key_choose(factor_of, wanted, factor, caplog):
    assert factor_of(**wanted) == factor
    assert "of the signatures" not in caplog.text


def test_a_choice_between_equals_is_told(factor_of, caplog):
    assert factor_of(inputs={"frame": None}) == 3
    assert "of the signatures encode, encode_more, 'encode' is compiled" in caplog.text


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ({"key": "encoder"}, "no signature 'encoder'; did you mean 'encode'"),
        (
            {"inputs": {"frame": None}, "outputs": ["z"]},
            r"all of frame, z; .*encode \(frame, code\)",
        ),
        ({"key": "double", "outputs": ["code"]}, "no tensor 'code'"),
    ],
)
def test_a_choice_that_fits_none(factor_of, wanted, message):
    with pytest.raises(CompileError, match=message):
        factor_of(**wanted)


def test_the_option_and_its_flag(files, tmp_path, capsys):
    path, output = str(files / "m.tflite"), str(tmp_path / "m.npum")
    main(["compile", path, "--signature", "double", "-o", output])
    for model in (npu_mlir.load(output), npu_mlir.compile(files / "saved", signature="double")):
        (result,) = model.run(dict.fromkeys(model.inputs, np.ones(1, np.float32))).values()
        assert result.item() == 2
    main(["inspect", path])
    assert "encode_more" in capsys.readouterr().out
