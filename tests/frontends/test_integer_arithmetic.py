"""Arithmetic on indices and token ids at run time, judged by ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx_models import model_of, session

import npu_mlir

TYPES = onnx.TensorProto
IDS = {"x": (TYPES.INT64, [2, 150])}
BYTES = {"x": (TYPES.UINT8, [2, 150])}
SCORES = {"x": [3, 5000]}
PEAK = "i = ArgMax <axis=1> (x) "
MASK = "e = Equal (x, c) m = Cast <to=7> (e) "

CASES = {
    "row_of_a_peak": (PEAK + "y = Div (i, c)", SCORES, 70),
    "column_of_a_peak": (PEAK + "y = Mod (i, c)", SCORES, 70),
    "scaled_peak": (PEAK + "a = Mul (i, c) y = Sub (c, a)", SCORES, 3001),
    "mask": ("y = Greater (x, c)", IDS, 2049),
    "count": (MASK + "y = ReduceSum (m)", IDS, 2050),
    "positions": (
        "e = Greater (x, c) m = Cast <to=7> (e) a = Constant <value_int=1> ()"
        " y = CumSum <exclusive=1, reverse=1> (m, a)",
        IDS,
        2000,
    ),
    "next_id": ("y = Add (x, c)", IDS, 1),
    "negative_quotient": ("n = Neg (x) y = Div (n, c)", IDS, 7),
    "largest_id": ("y = ArgMax <axis=1> (x)", IDS, 0),
    "wrapped_bytes": ("k = Cast <to=2> (c) a = Mul (x, k) y = Sub (x, a)", BYTES, 3),
    "narrowed": ("y = Cast <to=2> (x)", IDS, 0),
    "short_ids": ("k = Cast <to=5> (c) y = Less (x, k)", {"x": (TYPES.INT16, [300])}, 2052),
    "hash": ("a = Mul (x, c) b = Mul (a, a) y = Mod (b, c)", IDS, 2654435761),
    "cube": ("y = Pow (x, c)", IDS, 3),
    "signed": ("y = Cast <to=3> (x)", BYTES, 0),
}


def compiled(folder, nodes, inputs, number, **options):
    model = model_of(nodes, inputs, c=np.int64(number))
    onnx.save(model, folder / "model.onnx")
    return model, npu_mlir.compile(folder / "model.onnx", **options)


@pytest.mark.parametrize("options", [{}, {"target": "portable", "precision": "fp16"}])
@pytest.mark.parametrize(("nodes", "inputs", "number"), CASES.values(), ids=CASES)
def test_it_is_exact(tmp_path, nodes, inputs, number, options):
    source, model = compiled(tmp_path, nodes, inputs, number, **options)
    tensor = model.inputs["x"]
    x = np.random.default_rng(0).integers(1950, 2100, tensor.shape).astype(tensor.dtype)
    if tensor.dtype.kind == "f":
        x[range(3), [4999, 2051, 69]] = 4000
    (expected,) = session(source).run(None, {"x": x})
    for engine in ("reference", "native"):
        np.testing.assert_array_equal(model.run({"x": x}, engine)["y"], expected, strict=True)
