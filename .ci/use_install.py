"""Uses an installed npu-mlir, given a clone of its source to compare it with."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import npu_mlir

source, installed = Path(sys.argv[1]), Path(npu_mlir.__file__).parent
assert installed.is_relative_to(sys.prefix), installed
tracked = subprocess.check_output(["git", "ls-files"], cwd=source / "npu_mlir", text=True)
missing = [name for name in tracked.splitlines() if not (installed / name).is_file()]
assert not missing, f"the package lacks {missing}"


def check(model: npu_mlir.Model, case: Path, tolerance: float) -> None:
    expected = np.load(case / "expected.npz")
    for name, values in model.run(dict(np.load(case / "inputs.npz"))).items():
        assert np.abs(values - expected[name]).max() < tolerance * np.abs(expected[name]).max()


for file in ("onnx_gemm_attributes/model.onnx", "tf_dense_unfused_bn/model.pb"):
    path = source / "tests/cases" / file
    case = json.loads(path.with_name("case.json").read_text())
    ends = {"inputs": case["inputs"], "outputs": case["outputs"]}
    check(npu_mlir.compile(path, **ends), path.parent, 1e-4)

npu_mlir.compile(path, calibration=path.with_name("calib.npz"), **ends).emit("tflite", "m.tflite")
npuc = Path(sys.executable).with_name("npuc")
subprocess.run([npuc, "compile", "m.tflite", "-q", "-o", "m.npum", "-o", "m.c"], check=True)
check(npu_mlir.load("m.npum"), path.parent, 0.1)
subprocess.run([npuc, "perf", "m.tflite", "--target", "ascend310b", "-o", "m.html"], check=True)
print(f"The install works on Python {sys.version.split()[0]}")
