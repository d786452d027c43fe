"""Idioms of exported models that quantization could spoil, judged by ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_models import model_of, noise_for, session
from support import sqnr

import npu_mlir

IMAGE = {"x": [1, 4, 9, 8]}


def compiled(folder, model, **options):
    onnx.save(model, path := folder / "model.onnx")
    samples = [noise_for(model, seed) for seed in range(6)]
    return npu_mlir.compile(path, calibration=samples, **options)


@pytest.mark.parametrize(
    "model",
    [
        model_of(
            "f = Cast <to=1> (x) h = Div (f, two) w = Floor (h) i = Cast <to=7> (w)"
            " e = Gather (table, i) y = MatMul (e, dense)",
            {"x": (onnx.TensorProto.INT64, [1, 40])},
            two=np.float32(2),
            table=[128, 8],
            dense=[8, 5],
        ),
        model_of(
            "c = Conv (x, w) p = Pad (c, widths, least) m = MaxPool <kernel_shape=[3, 3]> (p)"
            " y = Conv (m, w)",
            IMAGE,
            w=[4, 4, 1, 1],
            widths=np.int64([0, 0, 0, 1, 0, 0, 1, 2]),
            least=np.float32(-np.inf),
        ),
    ],
    ids=["indices_from_floats", "pool_padded_with_infinity"],
)
def test_int8_stays_close(tmp_path, model):
    feed, int8 = noise_for(model), compiled(tmp_path, model)
    (expected,) = session(model).run(None, feed)
    for engine in ("reference", "native"):
        assert sqnr(expected, int8.run(feed, engine)["y"]) > 30


def test_an_empty_output_can_be_integers(tmp_path):
    nodes = "y = Conv (x, w) none = Slice (y, zero, zero)"
    model = model_of(nodes, IMAGE, outputs="y none", w=[4, 4, 1, 1], zero=np.int64([0]))
    outputs = compiled(tmp_path, model, integer_io=True).run({"x": np.ones(IMAGE["x"], np.int8)})
    assert (outputs["none"].shape, outputs["none"].dtype) == ((0, 4, 9, 8), np.int8)
