"""The microcontroller kernels, under QEMU and on this machine, against the portable ones."""

import re

import numpy as np
import pytest
from mcu_layers import random_layers
from models import assert_same_bytes, quantized_samples, run, run_emitted_c, stacked
from support import need_program

import npu_mlir
from npu_mlir import firmware
from npu_mlir.runtime import sources


def on_the_core(model, samples, flags="", **options):
    is_arm = model.target.startswith("cortex")
    need_program("arm-none-eabi-gcc" if is_arm else "riscv64-unknown-elf-gcc")
    need_program("qemu-system-arm" if is_arm else "qemu-system-riscv32")
    if model.target == "rv32v" or options.get("compiler"):
        need_program("clang-19")
    return firmware.run(model, samples, flags=f"-Wall -Wextra -Werror {flags}", **options)


def quantized(graph, shape, target, **options):
    samples = [
        {"x": x} for x in np.random.default_rng(0).normal(size=(2, *shape)).astype("float32")
    ]
    options |= {"calibration": samples, "effort": "quick", "check_accuracy": False}
    model = npu_mlir.compile(graph, target, integer_io=True, **options)
    return model, quantized_samples(model, samples)


BUILDS = [
    ("cortex-m0", "", ""),
    ("cortex-m3", "-O0", ""),
    ("cortex-m4", "", ""),
    ("cortex-m33", "-Os", "clang-19"),
    ("cortex-m7", "-O0", ""),
    ("cortex-m55", "", ""),
    ("cortex-m55", "", "clang-19"),
    ("cortex-m85", "-O0", ""),
    ("rv32", "", ""),
    ("rv32v", "", ""),
]


@pytest.mark.parametrize(("seed", "build"), list(enumerate(BUILDS)), ids=str)
def test_every_form_gives_the_hosts_bytes(seed, build):
    target, flags, compiler = build
    model, feed = random_layers(seed, target)
    found = on_the_core(model, [feed], flags, compiler=compiler)
    assert_same_bytes(run(model, [feed]), stacked(found.outputs))


@pytest.mark.parametrize("target", ["portable", "cortex-m4", "cortex-m55", "rv32v"])
def test_plain_c_stands_in_on_this_machine(tmp_path, target):
    model, feed = random_layers(len(target), target, products=1)
    flags = ["-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    assert_same_bytes(run(model, [feed]), run_emitted_c(model, [feed], tmp_path, flags))


def test_the_random_layers_reach_every_trait_and_kernel(tmp_path):
    random_layers(0, "cortex-m4", products=4, others=3)[0].emit("c", tmp_path / "net.c")
    copies = (tmp_path / "net.c").read_text().partition("NPU_LAYER void run_")[2]
    assert {*re.findall(r"NPU_(\w+)[ )][|;]", copies)} == {t.upper() for t in sources.traits()}
    kernels = {path.stem for path in sources.FOLDER.glob("mcu/*.c")}
    assert {*re.findall(r"npu_mcu_(\w+)\(", copies)} == kernels - {"running_int"}  # see below


@pytest.mark.parametrize(
    ("target", "precision", "pool"),
    [("cortex-m4", "int8", "Mean"), ("cortex-m55", "int16", "Max"), ("rv32v", "int8", "Mean")],
)
def test_rolling_rows_into_a_global_pool(tmp_path, target, precision, pool):
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)

    def conv(x, *shape):
        return graph.conv2d(x, rng.normal(0, 0.3, shape).astype("float32"), padding="same")

    stem = graph.relu(conv(graph.input("x", (1, 24, 7, 2)), 3, 3, 2, 18))
    block = graph.add(stem, conv(graph.relu(conv(stem, 3, 3, 1, 18)), 1, 1, 18, 18))
    graph.output("y", graph.op(pool, block, axes=(1, 2)))
    model, samples = quantized(graph, (1, 24, 7, 2), target, precision=precision, opt="size")
    found = on_the_core(model, samples, folder=tmp_path)
    assert_same_bytes(run(model, samples, engine="reference"), stacked(found.outputs))
    assert "npu_mcu_running_int(&" in (tmp_path / "net.c").read_text()


def test_the_flags_choose_between_speed_and_flash():
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)
    x = graph.input("x", (1, 20, 20, 4))
    for channels in range(4, 16):
        weights = rng.normal(0, 0.2, (3, 3, channels, channels + 1)).astype("float32")
        x = graph.relu(graph.conv2d(x, weights, padding="same" if channels % 2 else "valid"))
    graph.output("y", x)
    model, feed = quantized(graph, (1, 20, 20, 4), "cortex-m55")
    quick, small = (on_the_core(model, feed, f"-DNPU_SPECIALIZE={n}") for n in (1, 0))
    assert_same_bytes(stacked(quick.outputs), stacked(small.outputs))
    assert quick.instructions < small.instructions
    assert quick.code > small.code


# QEMU's counts repeat exactly. The limits are MLPerf Tiny's best cycles, and CMSIS-NN's count.
@pytest.mark.parametrize(("target", "limit"), [("cortex-m4", 5_208_000), ("cortex-m55", 1_782_625)])
def test_the_keyword_spotter(corpus, target, limit):
    path = corpus / "models/mlperf_kws_dscnn/kws_ref_model.tflite"
    feed = [{"input_1": np.random.default_rng(0).integers(-128, 128, (1, 49, 10, 1), np.int8)}]
    found = on_the_core(npu_mlir.compile(path, target), feed)
    assert_same_bytes(run(npu_mlir.compile(path), feed), stacked(found.outputs))
    assert 100_000 < found.instructions < limit
