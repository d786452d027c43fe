"""Run these tests with `lit lit`, or one of them with `lit -v lit/tools/opt-io.mlir`."""

import atexit
import os
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import lit.formats

config = globals()["config"]
config.name = "npu-mlir"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(Path(__file__).parent)
config.test_exec_root = tempfile.mkdtemp(prefix="npu-mlir-lit-")
atexit.register(shutil.rmtree, config.test_exec_root, ignore_errors=True)

if find_spec("torch"):
    config.available_features.add("torch")

config.environment = dict(os.environ)
installed = str(Path(sys.executable).parent)
tools = globals()["lit_config"].params.get("tools", installed)
config.environment["PATH"] = os.pathsep.join([tools, installed, os.environ["PATH"]])
config.substitutions.append(
    ("%small", f"target={Path(__file__).parent}/passes/Inputs/small-npu.toml")
)
config.substitutions.append(("%python", sys.executable))
config.substitutions.append(("%close", f"--load {Path(__file__).parent}/passes/Inputs/close.py"))
