"""Real ONNX files against ONNX Runtime."""

import json

import numpy as np
import onnx
from onnx_models import session
from support import sqnr

import npu_mlir


def test_every_float_file_matches_onnx_runtime(corpus):
    models = json.loads((corpus / "manifest.json").read_text())["models"]
    files = [file for model in models for file in model["files"] if file["format"] == "onnx"]
    random, scores = np.random.default_rng(0), {}
    for file in (file for file in files if not file["quantized"]):
        path, shapes = corpus / file["path"], {i["name"]: i["shape"] for i in file["inputs"]}
        feed = {
            i["name"]: np.asarray(random.random(i["shape"]), i["dtype"]) for i in file["inputs"]
        }
        actual = npu_mlir.compile(path, inputs=shapes).run(feed)
        expected = session(onnx.load(path)).run(list(actual), feed)
        # On noise some outputs are all but zero, where ONNX Runtime's sigmoid is good to 1e-7.
        pairs = zip(expected, actual.values(), strict=True)
        scores[path.name] = min(150 if abs(a - b).max() < 3e-7 else sqnr(a, b) for a, b in pairs)
    assert scores
    assert {name: score for name, score in scores.items() if score < 80} == {}
