"""The microcontroller kernels, under QEMU and on this machine, against the portable ones."""

import re
import subprocess

import numpy as np
import pytest
from mcu_layers import random_layers
from models import assert_same_bytes, quantized_samples, run, run_emitted_c, stacked
from support import need_program

import npu_mlir
from npu_mlir import firmware
from npu_mlir.runtime import sources
from npu_mlir.targets import load_target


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
    ("cortex-m0", "-Os", ""),  # these layers need the no-ipa-ra of emitted/begin.h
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
    tested_below = {"running_int", "aipp", "aipp_conv"}
    kernels = {path.stem for path in sources.FOLDER.glob("mcu/*.c")}
    assert {*re.findall(r"npu_mcu_(\w+)\(", copies)} == kernels - tested_below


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


@pytest.mark.parametrize(
    ("target", "precision", "channels_first"),
    [("cortex-m0", "int8", False), ("cortex-m55", "int16", False), ("rv32v", "int8", True)],
)
def test_a_camera_image_comes_from_a_table(tmp_path, target, precision, channels_first):
    model = camera_model(tmp_path, target, precision, channels_first)
    samples = [{"x": np.random.default_rng(0).integers(0, 256, model.inputs["x"].shape, np.uint8)}]
    found = on_the_core(model, samples)
    assert_same_bytes(run(model, samples, engine="reference"), stacked(found.outputs))
    assert "npu.aipp" in [layer.op for layer in model.layers]
    assert not [name for name in found.symbols if name == "npu_aipp" or "aeabi_f" in name]


def camera_model(folder, target, precision, channels_first):
    """With margins, and with no convolution that could take over the normalization."""
    settings = "aipp_mode: static input_format: YUV420SP_U8 csc_switch: true padding: true"
    settings += " src_image_size_h: 6 src_image_size_w: 8 left_padding_size: 2 padding_value: -0.5"
    for i in range(3):
        settings += f" min_chn_{i}: {100.5 + 9 * i} var_reci_chn_{i}: {0.01 + 0.003 * i}"
    (config := folder / "aipp.cfg").write_text(f"aipp_op {{ {settings} }}")
    graph = npu_mlir.Graph()
    x = graph.input("x", (2, 3, 6, 10) if channels_first else (2, 6, 10, 3))
    graph.output("y", graph.multiply(x, graph.op("Sigmoid", x)))
    graph.output("shares", graph.softmax(x))
    frames = np.random.default_rng(1).integers(0, 256, (2, 2, 9, 8, 1), np.uint8)
    options = {"effort": "quick", "check_accuracy": False, "integer_io": True, "aipp": config}
    calibration = [{"x": frame} for frame in frames]
    return npu_mlir.compile(graph, target, precision=precision, calibration=calibration, **options)


def convolving_camera(folder, target, format, padding_value):
    settings = f"aipp_mode: static input_format: {format} padding: true left_padding_size: 2"
    settings += f" src_image_size_h: 6 src_image_size_w: 12 padding_value: {padding_value}"
    settings += " csc_switch: true" * (format == "YUV420SP_U8")
    for i in range(3):
        settings += f" min_chn_{i}: {100.3 + 9 * i} var_reci_chn_{i}: 0.02"
    (config := folder / "aipp.cfg").write_text(f"aipp_op {{ {settings} }}")
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)
    x = graph.input("x", (1, 6, 14, 3))
    graph.output("y", graph.conv2d(x, rng.normal(size=(3, 5, 3, 35)), padding="same"))
    shape = (1, 9, 12, 1) if format == "YUV420SP_U8" else (1, 6, 12, 3)
    frames = [{"x": frame} for frame in rng.integers(0, 256, (2, *shape), np.uint8)]
    options = {"aipp": config, "calibration": frames, "check_accuracy": False, "effort": "quick"}
    return npu_mlir.compile(graph, target, integer_io=True, **options), frames


@pytest.mark.parametrize(
    ("target", "format"),
    [("cortex-m4", "YUV420SP_U8"), ("cortex-m55", "RGB888_U8"), ("rv32", "YUV420SP_U8")],
)
def test_a_convolution_of_frames(tmp_path, target, format):
    model, frames = convolving_camera(tmp_path, target, format, -0.77)
    found = on_the_core(model, frames, folder=tmp_path / "build")
    assert_same_bytes(run(model, frames, engine="reference"), stacked(found.outputs))
    assert "npu_mcu_aipp_conv(&" in (tmp_path / "build/net.c").read_text()


def test_a_border_that_is_no_pixel_is_said_to_be_slow(tmp_path, caplog):
    model, _ = convolving_camera(tmp_path, "cortex-m4", "RGB888_U8", -3)
    with caplog.at_level("INFO"):
        model.emit("c", tmp_path / "net.c")
    assert "slower kernel, since no pixel from 0 to 255 stands for its padding" in caplog.text


def test_clang_copies_strided_floats_on_helium():
    """Given constant strides, Clang 19 makes a gather that steps four times too far."""
    graph = npu_mlir.Graph()
    graph.output("y", graph.op("Transpose", graph.input("x", (192, 5)), perm=(1, 0)))
    x = np.arange(960, dtype="f4").reshape(192, 5)
    found = on_the_core(npu_mlir.compile(graph, "cortex-m55"), [{"x": x}], compiler="clang-19")
    np.testing.assert_array_equal(found.outputs[0]["y"], x.T)


def test_clang_says_nothing_of_a_window_that_it_cannot_unroll():
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)
    x = graph.input("x", (1, 8, 8, 20))
    graph.output("y", graph.conv2d(x, rng.normal(size=(5, 5, 1, 20)), padding="same"))
    model, samples = quantized(graph, (1, 8, 8, 20), "rv32v")
    assert_same_bytes(run(model, samples), stacked(on_the_core(model, samples).outputs))


def test_a_stack_protector_spoils_no_assembly():
    """Zephyr's canaries go into every function, and would go into a naked one too."""
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)
    graph.output("y", graph.dense(graph.input("x", (1, 9)), rng.normal(size=(9, 5))))
    model, samples = quantized(graph, (1, 9), "cortex-m0")
    guard = "-fstack-protector-all -Wa,--defsym,__stack_chk_guard=0,--defsym,__stack_chk_fail=1"
    found = on_the_core(model, samples, guard)
    assert_same_bytes(run(model, samples), stacked(found.outputs))


@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m55"])
def test_a_big_endian_core_gets_plain_c(target):
    text = sources.amalgamate([f"mcu/{load_target(target).kernels}.h", "mcu/conv_int.c"])
    flags = f"-mcpu={target} -mfloat-abi=hard -mbig-endian -fsyntax-only -xc -".split()
    command = [need_program("arm-none-eabi-gcc"), *flags]
    built = subprocess.run(command, input=text, text=True, capture_output=True, check=True)
    assert "slow, since the flags name a big-endian core" in built.stderr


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
