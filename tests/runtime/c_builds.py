"""Models that show what a C compiler's flags can break, and ways to build and run their C."""

import subprocess
from functools import cache
from pathlib import Path

import numpy as np
from support import need_program

import npu_mlir

FIRMWARE = Path(__file__).with_name("board_main.c")
BOARDS = {"cortex-m4": "mps2-an386", "cortex-m55": "mps3-an547"}
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
MAIN = """#include <stdio.h>
#include "net.h"
static net_model model;
int main(void) {
    net_reset(&model);
    if (!fread(net_input_x(&model), sizeof *net_input_x(&model), NET_INPUT_X_COUNT, stdin))
        return 9;
    net_run(&model);
    fwrite(net_output_y(&model), sizeof *net_output_y(&model), NET_OUTPUT_Y_COUNT, stdout);
    return 0;
}
"""
AWKWARD = np.float32(
    [np.nan, np.inf, -np.inf, 0, -0.0, 0.3, 1.7, -2.2, 2.5, 5.5, 1e-40, -1e-40, 3e38, -95, 1e4, 9e6]
)


@cache
def functions(target):
    """Float functions that round, or that meet NaN, infinities and subnormals; and their input."""
    graph = npu_mlir.Graph()
    x = graph.input("x", AWKWARD.shape)
    unary = ("Floor", "Ceil", "Round", "Sqrt", "Log", "Exp", "Sin", "Tanh", "Sigmoid", "Relu6")
    other = np.roll(AWKWARD, 6)
    results = [graph.op(kind, x) for kind in unary]
    results += [graph.op(kind, x, other) for kind in ("Maximum", "RealDiv", "FloorMod")]
    results.append(graph.op("SelectV2", graph.op("NotEqual", x, x), np.float32(7), x))
    graph.output("y", graph.concat(results, 0))
    return npu_mlir.compile(graph, target), AWKWARD


@cache
def spotter(target, **options):
    """A quantized network with a depthwise layer, a residual and a softmax; and an input."""
    rng, graph = np.random.default_rng(0), npu_mlir.Graph()

    def conv(x, *shape):
        weights = rng.normal(0, np.prod(shape[:3]) ** -0.5, shape).astype("float32")
        return graph.conv2d(x, weights, padding="same")

    stem = graph.relu(conv(graph.input("x", (1, 6, 5, 3)), 3, 3, 3, 18))
    branch = conv(graph.relu(conv(stem, 3, 3, 1, 18)), 1, 1, 18, 18)
    graph.output("y", graph.softmax(graph.mean(graph.add(stem, branch), [1, 2])))
    samples = rng.normal(size=(4, 1, 6, 5, 3)).astype("float32")
    model = npu_mlir.compile(graph, target, calibration={"x": samples}, effort="quick", **options)
    if options.get("integer_io"):
        return model, rng.integers(-128, 128, samples[0].shape, np.int8)
    return model, samples[0]


def build(model, folder, command, main=MAIN, sources=("main.c", "net.c")):
    """For this machine."""
    compiler, *flags = command.split()
    model.emit("c", folder / "net.c")
    (folder / "main.c").write_text(main)
    words = [need_program(compiler), *WARNINGS, *flags, *sources, "-o", "net"]
    subprocess.run(words, cwd=folder, check=True)
    return folder / "net"


def run_here(model, x, folder, command):
    return subprocess.check_output([build(model, folder, command)], input=x.tobytes())


def run_on_board(model, x, folder, command):
    """The command compiles the model. GCC adds the firmware, and links at the same level."""
    compiler, *flags = command.split()
    gcc, qemu = need_program("arm-none-eabi-gcc"), need_program("qemu-system-arm")
    core = [f"-mcpu={model.target}", "-mthumb", "-mfloat-abi=hard"]
    if compiler.startswith("clang"):
        flags += ["--target=arm-none-eabi", "-ffreestanding", "-fshort-enums"]
    model.emit("c", folder / "net.c")
    words = [need_program(compiler), *core, *WARNINGS, *flags, "-c", "net.c"]
    subprocess.run(words, cwd=folder, check=True)
    y = model.outputs["y"]
    firmware = f"""-I. -DNET_INPUT=net_input_x -DNET_OUTPUT=net_output_y -DINPUT_BYTES={x.nbytes}
        -DOUTPUT_BYTES={np.empty(y.shape, y.dtype).nbytes} --specs=rdimon.specs
        -Wl,--section-start=.vectors=0,--defsym=__stack=0x20010000,-z,noexecstack"""
    level = [flag for flag in flags if flag.startswith("-O")]
    words = [gcc, *core, *level, *firmware.split(), FIRMWARE, "net.o", "-o", "net.elf"]
    subprocess.run(words, cwd=folder, check=True)
    x.tofile(folder / "input.bin")
    emulate = f"-M {BOARDS[model.target]} -nographic -nic none -semihosting -kernel net.elf"
    words = [qemu, *emulate.split()]
    subprocess.run(words, cwd=folder, input=b"", capture_output=True, check=True, timeout=300)
    return (folder / "output.bin").read_bytes()


def assert_right(model, x, output, command):
    """The floats of `model.run`, but for the last bits where Clang is told to fuse products."""
    expected = model.run({"x": x})["y"].ravel()
    actual = np.frombuffer(output, expected.dtype)
    fuses = "clang" in command and "fast" in command and expected.dtype.kind == "f"
    np.testing.assert_allclose(actual, expected, rtol=2e-6 * fuses)
