"""Seeded random models through the whole compiler, on both engines."""

import numpy as np
import pytest
from models import assert_same_bytes, interpret, quantized_samples, run, worst_sqnr

import npu_mlir
from npu_mlir.testing import random_inputs, random_module
from npu_mlir.testing.random_graphs import KINDS

SEEDS = [*range(8), 12, 20, 28, 72]


def model_and_samples(seed, **options):
    module = random_module(seed, **options)
    return module, random_inputs(module, 5)


@pytest.mark.parametrize("seed", SEEDS)
def test_floats_match_the_source(seed):
    module, samples = model_and_samples(seed)
    expected = interpret(module, samples)
    for target in ("portable", "host"):
        model = npu_mlir.compile(module, target)
        assert worst_sqnr(expected, run(model, samples)) > 80
    assert worst_sqnr(expected, run(model, samples, engine="reference")) > 80


@pytest.mark.parametrize(("precision", "least"), [("int8", 15), ("int16", 25)])
@pytest.mark.parametrize("seed", SEEDS)
def test_quantized_models_stay_close_and_the_engines_agree(seed, precision, least):
    module, samples = model_and_samples(seed)
    model = npu_mlir.compile(module, calibration=samples, precision=precision, effort="quick")
    native = run(model, samples)
    assert {layer.precision for layer in model.layers if layer.macs} == {precision}
    assert worst_sqnr(interpret(module, samples), native) > least
    assert worst_sqnr(run(model, samples, engine="reference"), native) > 90


@pytest.mark.parametrize("precision", ["int8", "int16"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_layer_has_an_exact_integer_form(kind, precision):
    for seed in range(3):
        module, samples = model_and_samples(seed, layers=2, kinds=[kind])
        options = {"calibration": samples, "precision": precision, "effort": "quick"}
        model = npu_mlir.compile(module, "portable", integer_io=True, **options)
        assert not [layer for layer in model.layers if layer.precision.startswith("fp")]
        integers = quantized_samples(model, samples)
        native = run(model, integers)
        assert_same_bytes(run(model, integers, engine="reference"), native)
        real = {
            name: (native[name].astype(np.float32) - tensor.zero_point) * tensor.scale
            for name, tensor in model.outputs.items()
        }
        assert worst_sqnr(interpret(module, samples), real) > 12


@pytest.mark.parametrize("seed", SEEDS[:6])
def test_memory_reuse_and_fusion_change_no_byte(seed):
    module, samples = model_and_samples(seed)
    options = {"calibration": samples, "integer_io": True, "effort": "quick"}
    tuned = npu_mlir.compile(module, "portable", **options)
    plain = npu_mlir.compile(module, "portable", opt="O0", reuse_memory=False, **options)
    integers = quantized_samples(tuned, samples)
    assert_same_bytes(run(plain, integers), run(tuned, integers))
    assert tuned.memory.ram < plain.memory.ram
