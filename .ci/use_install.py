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


for file in ("onnx_gemm_attributes/model.onnx", "tf_dense_unfused_bn/model.pb"):
    path = source / "tests/cases" / file
    case = json.loads(path.with_name("case.json").read_text())
    ends = {"inputs": case["inputs"], "outputs": case["outputs"]}
    feed, expected = (dict(np.load(path.with_name(f"{n}.npz"))) for n in ("inputs", "expected"))
    for name, values in npu_mlir.compile(path, **ends).run(feed).items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-3, atol=1e-4)

int8 = npu_mlir.compile(path, calibration=path.with_name("calib.npz"), integer_io=True, **ends)
int8.emit("tflite", "m.tflite")
npuc = Path(sys.executable).with_name("npuc")
subprocess.run([npuc, "compile", "m.tflite", "-q", "-o", "m.npum", "-o", "m.c"], check=True)
feed = {name: np.ones(tensor.shape, tensor.dtype) for name, tensor in int8.inputs.items()}
np.testing.assert_equal(npu_mlir.load("m.npum").run(feed), int8.run(feed))
subprocess.run([npuc, "perf", "m.tflite", "--target", "ascend310b", "-o", "m.html"], check=True)
print(f"The install works on Python {sys.version.split()[0]}")
