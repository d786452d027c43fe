"""Operator versions, against those that TensorFlow's converter gives the same operators."""

import pytest
import tflite
from export_judges import compiled, random_model
from support import need
from test_export_integers import integer_model, logic, moves
from test_export_operators import CASES

from npu_mlir.dialects import tf
from npu_mlir.ir.types import BOOL, I16, I32

MODELS = {
    **{name: lambda name=name: compiled(CASES[name][0]) for name in CASES if name != "wider slope"},
    "coarse product": lambda: compiled(lambda b, x: b(tf.Relu(b(tf.Mul(x, b(tf.Neg(x))))))),
    "groups": lambda: random_model(1, 8, ("conv", "depthwise", "pool", "pad"), integer_io=True),
    "bool": lambda: integer_model(moves, BOOL),
    "int16": lambda: integer_model(moves, I16),
    "int32": lambda: integer_model(moves, I32),
    "logic": lambda: integer_model(logic, BOOL),
}


def versions(content):
    file = tflite.Model.GetRootAs(content)
    codes = map(file.OperatorCodes, range(file.OperatorCodesLength()))
    return {tflite.opcode2name(code.BuiltinCode()): code.Version() for code in codes}


@pytest.mark.parametrize("name", MODELS)
def test_the_converter_gives_the_same_versions(name):
    converter = need("tensorflow.lite.python.convert")
    (content,) = MODELS[name]().files("tflite", "m.tflite").values()
    # This is the converter's one way from a file to a file, and leaves dense weights alone.
    ours, theirs = versions(content), versions(converter.mlir_sparsify(content))
    shared = ours.keys() & theirs.keys()
    assert shared or list(ours) == ["RESHAPE"]
    assert {kind: ours[kind] for kind in shared} == {kind: theirs[kind] for kind in shared}
