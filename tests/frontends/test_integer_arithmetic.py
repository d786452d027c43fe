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
    "row_of_a_peak": (PEAK + "y = Div (i, c)", SCORES, 70, True),
    "column_of_a_peak": (PEAK + "y = Mod (i, c)", SCORES, 70, True),
    "scaled_peak": (PEAK + "a = Mul (i, c) y = Sub (c, a)", SCORES, 3001, True),
    "mask": ("y = Greater (x, c)", IDS, 2049, True),
    "count": (MASK + "y = ReduceSum (m)", IDS, 2050, True),
    "positions": (
        "e = Greater (x, c) m = Cast <to=7> (e) a = Constant <value_int=1> ()"
        " y = CumSum <exclusive=1, reverse=1> (m, a)",
        IDS,
        2000,
        True,
    ),
    "next_id": ("y = Add (x, c)", IDS, 1, False),
    "negative_quotient": ("n = Neg (x) y = Div (n, c)", IDS, 7, False),
    "largest_id": ("y = ArgMax <axis=1> (x)", IDS, 0, False),
    "wrapped_bytes": ("k = Cast <to=2> (c) a = Mul (x, k) y = Sub (x, a)", BYTES, 3, True),
    "narrowed": ("y = Cast <to=2> (x)", IDS, 0, True),
    "short_ids": ("k = Cast <to=5> (c) y = Less (x, k)", {"x": (TYPES.INT16, [300])}, 2052, True),
    "signed": ("y = Cast <to=3> (x)", BYTES, 0, True),
}


def compiled(folder, nodes, inputs, number, **options):
    model = model_of(nodes, inputs, c=np.int64(number))
    onnx.save(model, folder / "model.onnx")
    return model, npu_mlir.compile(folder / "model.onnx", **options)


@pytest.mark.parametrize("options", [{}, {"target": "portable", "precision": "fp16"}])
@pytest.mark.parametrize(("nodes", "inputs", "number", "is_proven"), CASES.values(), ids=CASES)
def test_it_is_exact(tmp_path, caplog, nodes, inputs, number, is_proven, options):
    source, model = compiled(tmp_path, nodes, inputs, number, **options)
    assert ("exactly only up to" not in caplog.text) == is_proven
    tensor = model.inputs["x"]
    x = np.random.default_rng(0).integers(1950, 2100, tensor.shape).astype(tensor.dtype)
    if tensor.dtype.kind == "f":
        x[range(3), [4999, 2051, 69]] = 4000
    (expected,) = session(source).run(None, {"x": x})
    for engine in ("reference", "native"):
        np.testing.assert_array_equal(model.run({"x": x}, engine)["y"], expected, strict=True)


def test_a_hash_is_refused(tmp_path):
    with pytest.raises(npu_mlir.CompileError, match="the integer 2654435761 is over 16777216"):
        compiled(tmp_path, "y = Mul (x, c)", IDS, 2654435761)
