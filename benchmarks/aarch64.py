"""The instructions of one run on each AArch64 variant, under QEMU, and that all give equal bytes.

Needs aarch64-linux-gnu-gcc and qemu-aarch64. QEMU logs each block of code as it translates it and
as it runs it, from which the count is exact. It says nothing of cycles.
"""

import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from tables import command_line, print_header, print_row

import npu_mlir
from npu_mlir.runtime.build import FLAGS
from npu_mlir.runtime.sources import FOLDER

VARIANTS = ("neon", "neon_dot", "neon_i8mm")
MODELS = {
    "keyword DS-CNN": "mlperf_kws_dscnn/kws_ref_model.tflite",
    "ResNet-8": "mlperf_resnet8/pretrainedResnet_quant.tflite",
    "wake words": "mlperf_vww_mobilenet/vww_96_int8.tflite",
}
MAIN = """
#include "npu_runtime.h"
#include <stdio.h>
int main(int count, char **words) {
    static uint64_t file[1 << 20];
    const size_t size = fread(file, 1, sizeof file, fopen(words[1], "rb"));
    npu_model *model;
    size_t bytes;
    if (npu_model_open_variant(file, size, 0, words[2], &model)) return 1;
    void *at = npu_model_input(model, 0, &bytes);
    if (!fread(at, bytes, 1, stdin)) return 1;
    npu_model_run(model);
    at = npu_model_output(model, 0, &bytes);
    return !fwrite(at, bytes, 1, stdout);
}
"""


def count_run(log: Iterable[bytes]) -> int:
    """From the entry to npu_model_run up to that to npu_model_output."""
    lengths: dict[int, int] = {}
    total, block, is_running = 0, 0, False
    for line in log:
        if line.startswith(b"Trace"):
            is_running |= line.endswith(b" npu_model_run\n")
            is_running &= not line.endswith(b" npu_model_output\n")
            total += lengths[int(line.split(b"/")[1], 16)] if is_running else 0
        elif line.startswith(b"IN:"):
            block = 0
        elif line.startswith(b"0x"):
            if not block:
                lengths[block := int(line.split(b":")[0], 16)] = 0
            lengths[block] += 1
    return total


def instructions(model: npu_mlir.Model, variant: str, folder: Path) -> int:
    ((name, end),) = model.inputs.items()
    sample = np.random.default_rng(0).integers(-128, 128, end.shape, np.int8)
    model.save(folder / "model.npum")
    sample.tofile(folder / "input")
    command = (
        f"qemu-aarch64 -cpu max -d in_asm,exec,nochain run model.npum {variant} <input >output"
    )
    with subprocess.Popen(command, shell=True, cwd=folder, stderr=subprocess.PIPE) as emulator:
        count = count_run(emulator.stderr or ())
    (expected,) = model.run({name: sample}).values()
    if (folder / "output").read_bytes() != expected.tobytes():
        raise SystemExit(f"{variant} does not give the bytes of this machine")
    return count


def main() -> None:
    corpus, rows = command_line(__doc__, MODELS)
    with tempfile.TemporaryDirectory() as name:
        sources = [f"-I{FOLDER}", *map(str, FOLDER.glob("*.c")), "-xc", "-"]
        command = ["aarch64-linux-gnu-gcc", *FLAGS, "-static", *sources, "-o", f"{name}/run"]
        subprocess.run(command, input=MAIN, text=True, check=True)
        print_header("Model", *(f"`{variant}`" for variant in VARIANTS))
        for title, file in rows.items():
            model = npu_mlir.compile(corpus / "models" / file)
            counts = (instructions(model, variant, Path(name)) for variant in VARIANTS)
            print_row(title, *(f"{count / 1e6:.2f} M" for count in counts))


if __name__ == "__main__":
    main()
