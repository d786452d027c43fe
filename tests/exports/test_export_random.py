"""Seeded random models through each exporter, judged by the format's own runtime."""

import numpy as np
import pytest
from export_judges import (
    assert_same_bytes,
    exported_pairs,
    extreme_model,
    load_around_the_npu,
    random_model,
    vela,
)
from support import sqnr

from npu_mlir.testing.random_graphs import KINDS

# TFLite has no cubic resize. The other resizes have tests of their own.
TFLITE_KINDS = tuple(kind for kind in KINDS if kind != "resize")


def assert_exports(model, folder, kinds=("tflite", "tosa")):
    for kind in kinds:
        assert_same_bytes(model, kind, folder)
    for _, ours, theirs in exported_pairs(model, "onnx", folder):
        assert (theirs.shape, theirs.dtype) == (ours.shape, ours.dtype)
        assert np.abs(ours.astype(int) - theirs).mean() <= 1


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_layer(kind, tmp_path):
    kinds = ("tflite", "tosa") if kind in TFLITE_KINDS else ("tosa",)
    for seed in (10, 11):
        assert_exports(random_model(seed, 3, [kind], integer_io=True), tmp_path, kinds)


@pytest.mark.parametrize("seed", range(10))
def test_mixed_layers(seed, tmp_path):
    assert_exports(random_model(seed, 8, TFLITE_KINDS, integer_io=True), tmp_path)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("precision", "decibels"), [("int8", 30), ("int16", 40), ("fp16", 40), ("fp32", 70)]
)
def test_onnx_takes_float_ends_and_wide_tensors(precision, decibels, seed, tmp_path):
    model = random_model(20 + seed, 8, precision=precision)
    for _, ours, theirs in exported_pairs(model, "onnx", tmp_path):
        assert theirs.dtype == ours.dtype == np.float32
        assert sqnr(ours, theirs) >= decibels


def test_vela_takes_both_files_whole(tmp_path):
    kinds = ("conv", "residual", "depthwise", "dense", "pool", "attention")
    model = random_model(1, 8, kinds, integer_io=True)
    u85 = ("--accelerator-config", "ethos-u85-256", "--output-format", "raw")
    for kind in ("tflite", "tosa"):
        assert_same_bytes(model, kind, tmp_path)
        assert vela(tmp_path / f"model.{kind}", *u85) == 0


@pytest.mark.parametrize("npu", ["ethos-u55-128", "ethos-u85-256"])
def test_tflite_micro_loads_what_vela_writes(npu, tmp_path):
    model = random_model(4, 6, ("conv", "residual", "activation", "state"), integer_io=True)
    (path,) = model.emit("tflite", tmp_path / "m.tflite")
    vela(path, "--accelerator-config", npu)
    load_around_the_npu(tmp_path / "m_vela.tflite")


@pytest.mark.parametrize("seed", range(16))
def test_dead_layers_and_extreme_ranges(seed, tmp_path):
    model = extreme_model(seed, 4, TFLITE_KINDS, integer_io=True, check_accuracy=False)
    assert_exports(model, tmp_path)
    for _, ours, theirs in exported_pairs(model, "litert", tmp_path):
        assert np.abs(ours.astype(int) - theirs).mean() <= 3
