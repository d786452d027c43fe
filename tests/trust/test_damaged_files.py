"""A damaged file works or gets one CompileError. NPU_MLIR_FUZZ multiplies the cases."""

import os
import random
import traceback
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
from damage import damaged_bytes, damaged_description, damaged_proto, damaged_text
from tensorboard.compat.proto.graph_pb2 import GraphDef

import npu_mlir
from npu_mlir.compat.gxnpuc.config import read_config as read_yaml
from npu_mlir.data.record_file import read_record
from npu_mlir.diagnostics import silenced
from npu_mlir.ir.text import print_module
from npu_mlir.passes.calibration_table import read_table
from npu_mlir.passes.camera.config import read_config as read_aipp
from npu_mlir.targets import load_target
from npu_mlir.testing import random_inputs, random_module

CASES = 60 * int(os.environ.get("NPU_MLIR_FUZZ", 1))
TESTS = Path(__file__).parents[1]
CONFIGS = {
    "aipp.cfg": (
        read_aipp,
        "aipp_op {\n aipp_mode: static\n input_format: YUV420SP_U8\n src_image_size_w: 16\n"
        " src_image_size_h: 12\n csc_switch: true\n matrix_r0c0: 298\n var_reci_chn_0: 0.5\n}\n",
    ),
    "record.txt": (
        read_record,
        'record {\n key: "conv"\n value {\n  scale_d: 0.1\n  offset_d: -3\n  scale_w: 0.02\n'
        "  offset_w: 0\n }\n}\n",
    ),
    "ranges.txt": (read_table, '# npu-mlir calibration table, version 1\n"x" -1 2.5\ny 0 6 0 7\n'),
    "chip.toml": (load_target, (TESTS / "targets/tiny_npu.toml").read_text()),
    "config.yaml": (read_yaml, (TESTS.parent / "examples/voice_activity/config.yaml").read_text()),
}


def assert_refused_or_read(read, path, originals, damage):
    crashes, refused = {}, 0
    for seed in range(CASES):
        path.write_bytes(damage(originals[seed % len(originals)], random.Random(seed)))
        try:
            with silenced():
                read(path)
        except npu_mlir.CompileError:
            refused += 1
        except Exception as error:
            ours = [f for f in traceback.extract_tb(error.__traceback__) if "npu_mlir" in f[0]]
            place = f"{ours[-1].filename}:{ours[-1].lineno}"
            crashes.setdefault(place, f"seed {seed}, {place}: {error!r:.150}")
    print(f"{path.name}: {refused} of {CASES} refused")
    assert not crashes, "\n".join(crashes.values())
    assert refused > CASES / 10


def quantized(seed, kinds=()):
    module = random_module(seed, 3, kinds, size=6)
    data = random_inputs(module, 2)
    return npu_mlir.compile(module, calibration=data, effort="quick", integer_io=True)


def case_files(name):
    return [path.read_bytes() for path in sorted(TESTS.glob(f"cases/*/{name}"))]


def test_onnx(tmp_path):
    damage = partial(damaged_proto, onnx.ModelProto)
    assert_refused_or_read(npu_mlir.compile, tmp_path / "m.onnx", case_files("model.onnx"), damage)


def test_tensorflow(tmp_path):
    damage = partial(damaged_proto, GraphDef)
    assert_refused_or_read(npu_mlir.compile, tmp_path / "m.pb", case_files("model.pb"), damage)


def test_an_empty_tensorflow_attribute(tmp_path):
    graph = GraphDef.FromString(case_files("model.pb")[0])
    next(node for node in graph.node if node.op == "Const").attr["value"].Clear()
    (path := tmp_path / "m.pb").write_bytes(graph.SerializeToString())
    with pytest.raises(npu_mlir.CompileError, match="its attribute 'value' is missing"):
        npu_mlir.compile(path)


def test_tflite(tmp_path):
    path = tmp_path / "m.tflite"
    kinds = ["depthwise", "residual", "pool", "concat", "dense", "slice"]
    files = [quantized(1, ["conv", kind]).files("tflite", path)[path] for kind in kinds]
    assert_refused_or_read(npu_mlir.compile, path, files, damaged_bytes)


def test_ir(tmp_path):
    texts = [print_module(random_module(seed, 3, size=4)).encode() for seed in range(20)]
    assert_refused_or_read(npu_mlir.compile, tmp_path / "m.mlir", texts, damaged_text)


def test_the_description_of_an_offline_model(tmp_path):
    def load_and_run(path):
        model = npu_mlir.load(path)
        feed = {name: np.zeros(t.shape, t.dtype) for name, t in model.inputs.items()}
        model.run(feed)
        model.run(feed, engine="reference")

    files = [quantized(seed).to_bytes() for seed in range(4)]
    assert_refused_or_read(load_and_run, tmp_path / "m.npum", files, damaged_description)


@pytest.mark.parametrize("name", CONFIGS)
def test_configs(tmp_path, name):
    read, text = CONFIGS[name]
    assert_refused_or_read(read, tmp_path / name, [text.encode()], damaged_text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("name", CONFIGS)
def test_configs_as_editors_save_them(tmp_path, name, encoding):
    (read, text), path = CONFIGS[name], tmp_path / name
    path.write_text(text)
    clean = read(path)
    path.write_text(f"# \u914d\u7f6e\n{text}", encoding, newline="\r\n")
    if read is load_target:  # a target keeps its file's text
        assert read(path).npu == clean.npu
    else:
        assert read(path) == clean
