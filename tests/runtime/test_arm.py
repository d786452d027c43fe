"""The Cortex-M kernels under QEMU, against the reference engine."""

import numpy as np
import pytest
from compress_support import images, int4_network
from models import assert_same_bytes, quantized_samples, run, run_emitted_c
from support import need_program

import npu_mlir
from npu_mlir import firmware
from npu_mlir.testing import random_inputs, random_module

CORTEX_M = ["cortex-m4", "cortex-m55"]


def compiled(module, precision, target="host", **options):
    samples = random_inputs(module, 2)
    if precision == "fp32":
        return npu_mlir.compile(module, target, **options), samples
    options |= {"calibration": samples, "precision": precision, "effort": "quick"}
    model = npu_mlir.compile(module, target, integer_io=True, **options)
    return model, quantized_samples(model, samples)


@pytest.fixture(scope="module")
def run_firmware():
    need_program("arm-none-eabi-gcc"), need_program("qemu-system-arm")

    def on_the_board(model, samples):
        (source,), (result,) = model.inputs, model.outputs
        found = firmware.run(model, [{source: x} for x in samples], flags="-Wall -Wextra -Werror")
        return np.stack([outputs[result] for outputs in found.outputs]), found.instructions

    return on_the_board


@pytest.mark.parametrize("target", CORTEX_M)
@pytest.mark.parametrize(("seed", "opt"), [(3, "O2"), (5, "size")])
def test_cortex_m(run_firmware, tmp_path, target, seed, opt):
    module = random_module(seed, 8, ["conv", "depthwise", "dense", "residual"], size=9 + seed)
    model, samples = compiled(module, "int8", target, opt=opt)
    expected = run(model, samples, engine="reference")
    on_the_board, _ = run_firmware(model, np.stack([sample["x"] for sample in samples]))
    assert_same_bytes(expected, dict.fromkeys(expected, on_the_board))
    assert_same_bytes(expected, run_emitted_c(model, samples, tmp_path, ["-fsanitize=address"]))
    assert "npu_cortex_m_conv_int(&" in (tmp_path / "net.c").read_text()


@pytest.mark.parametrize(("scales", "opt"), [("block", "O2"), ("channel", "size")])
def test_4_bit_weights_on_cortex_m(run_firmware, scales, opt):
    model = int4_network(scales, "cortex-m4", opt=opt)
    samples = quantized_samples(model, [{"x": x} for x in images(2)])
    expected = run(int4_network(scales, skip="pack-int4"), samples, engine="reference")
    on_the_board, _ = run_firmware(model, np.stack([sample["x"] for sample in samples]))
    assert_same_bytes(expected, {"y": on_the_board})


@pytest.mark.parametrize(
    ("target", "cmsis_nn"), list(zip(CORTEX_M, (7_850_000, 1_790_000), strict=True))
)
def test_the_keyword_spotter_beats_cmsis_nn(run_firmware, corpus, target, cmsis_nn):
    path = corpus / "models/mlperf_kws_dscnn/kws_ref_model.tflite"
    samples = np.random.default_rng(0).integers(-128, 128, (3, 1, 49, 10, 1), np.int8)
    outputs, instructions = run_firmware(npu_mlir.compile(path, target), samples)
    expected = run(npu_mlir.compile(path), [{"input_1": sample} for sample in samples])
    np.testing.assert_array_equal(outputs, expected["Identity"])
    assert 100_000 < instructions < cmsis_nn  # QEMU's count repeats exactly
