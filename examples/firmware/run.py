"""Build a model with one input and one output into firmware, and run that under QEMU.

Usage: python run.py MODEL.tflite [cortex-m4|cortex-m55]
Needs Debian's gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import npu_mlir
from npu_mlir.emitters.c.syntax import identifiers

# QEMU's board, and the instructions in one tick of its timer.
BOARDS = {"cortex-m4": ("mps2-an386", 40), "cortex-m55": ("mps3-an547", 31.25)}
FLAGS = "-std=c99 -O2 -Wall -Wextra -Werror -mthumb -mfloat-abi=hard --specs=rdimon.specs"
LAYOUT = "-Wl,--section-start=.vectors=0,--defsym=__stack=0x20010000"


def run_firmware(model: npu_mlir.Model, samples: NDArray[Any]) -> tuple[NDArray[Any], int]:
    """The outputs for some stacked inputs, and the instructions of the last run."""
    board, per_tick = BOARDS[model.target]
    macros = []
    for role, ends in (("input", model.inputs), ("output", model.outputs)):
        ((name, tensor),) = ends.items()
        macros.append(f"-DNET_{role.upper()}=net_{role}_{identifiers([name])[0]}")
        macros.append(f"-D{role.upper()}_BYTES={np.empty(tensor.shape, tensor.dtype).nbytes}")
    build = ["arm-none-eabi-gcc", f"-mcpu={model.target}", *FLAGS.split(), LAYOUT, *macros]
    emulate = f"qemu-system-arm -M {board} -nographic -nic none -semihosting -icount shift=0"
    with tempfile.TemporaryDirectory() as folder:
        model.emit("c", Path(folder, "net.c"))
        samples.tofile(Path(folder, "input.bin"))
        sources = [str(Path(__file__).with_name("main.c").resolve()), "net.c"]
        subprocess.run([*build, "-I.", *sources, "-o", "net.elf"], cwd=folder, check=True)
        command = [*emulate.split(), "-kernel", "net.elf"]
        ticks = subprocess.check_output(command, cwd=folder, stdin=subprocess.DEVNULL, timeout=300)
        outputs = np.fromfile(Path(folder, "output.bin"), tensor.dtype)
    return outputs.reshape(-1, *tensor.shape), round(int(ticks) * per_tick)


def main(path: str, *targets: str) -> int:
    failures = 0
    for target in targets or BOARDS:
        model = npu_mlir.compile(path, target)
        ((name, tensor),) = model.inputs.items()
        samples = (
            np.random.default_rng(0).integers(-128, 128, (3, *tensor.shape)).astype(tensor.dtype)
        )
        outputs, instructions = run_firmware(model, samples)
        expected = [next(iter(model.run({name: sample}).values())) for sample in samples]
        failures += (differs := not np.array_equal(expected, outputs))
        verdict = "OTHER BYTES" if differs else "the host's bytes"
        print(f"{target}: {instructions:,} instructions, {model.memory.ram:,} B of RAM, {verdict}")
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
