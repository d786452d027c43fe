"""One tiny model for each kind of fault that users of other compilers report."""

import json
from pathlib import Path

import numpy as np
import pytest
from models import run, worst_sqnr
from support import sqnr

import npu_mlir

CASES = sorted(Path(__file__).with_name("cases").iterdir())


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_case(folder):
    case = json.loads((folder / "case.json").read_text())
    path = next(path for path in (folder / "model.onnx", folder / "model.pb") if path.exists())
    ends = {"inputs": case["inputs"], "outputs": case["outputs"]}
    feed, expected, calibration = (
        dict(np.load(folder / f"{part}.npz")) for part in ("inputs", "expected", "calib")
    )
    floating = npu_mlir.compile(path, **ends, precision="fp32")
    assert worst_sqnr({name: expected[name] for name in case["outputs"]}, floating.run(feed)) >= 80

    integer = npu_mlir.compile(path, **ends, precision="int8", calibration=calibration)
    assert all(layer.precision == "int8" for layer in integer.layers if layer.macs)
    samples = [
        dict(zip(calibration, row, strict=True)) for row in zip(*calibration.values(), strict=True)
    ]
    target, native = run(floating, samples), run(integer, samples)
    assert worst_sqnr(target, native) >= 20
    assert worst_sqnr(run(integer, samples, engine="reference"), native) >= 100
    if axis := case.get("score_each_along_axis"):  # large channels must not hide small ones
        (name,) = target
        channels = (np.moveaxis(outputs[name], axis + 1, 0) for outputs in (target, native))
        assert min(map(sqnr, *channels)) >= 20
