"""RAM, instructions and stack of emitted C at the default level and at `size`, as Markdown.

Usage: python benchmarks/ram.py CORPUS [TABLE [WORD...]]
The tables are models, streamed, inputs, dead, bound, minimalloc and plot.
Words choose rows. Needs gcc, valgrind and vela, matplotlib for the plot, and Arm's gcc and QEMU
for streamed.
"""

import csv
import logging
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from corpus_samples import sources
from scores import outputs_of, sqnr
from tables import choose, print_tables

import npu_mlir
from npu_mlir import firmware
from npu_mlir.memory.allocator import allocate, peak
from npu_mlir.memory.problem import Buffer, find_overlap

MODELS = {
    "ResNet-8": "mlperf_resnet8/pretrainedResnet_quant.tflite",
    "keyword DS-CNN": "mlperf_kws_dscnn/kws_ref_model.tflite",
    "visual wake words": "mlperf_vww_mobilenet/vww_96_int8.tflite",
    "MobileNetV1 0.25": "mobilenet_v1_025_128/mbnet128_0.25_q.tflite",
    "MobileNetV2": "mobilenet_v2_224_int8/tf2_mobilenet_v2_1.0_224_ptq.tflite",
}
FLOAT_MODELS = {
    "visual wake words": "mlperf_vww_mobilenet/vww_96.h5",
    "Arm DS-CNN-S": "arm_kws_ds_cnn_s/DS_CNN_S.pb",
}
VELA_FLAGS = (
    "--accelerator-config ethos-u55-128 --optimise Size --config Arm/vela.ini"
    " --system-config Ethos_U55_High_End_Embedded --memory-mode Shared_Sram"
)
# Runs on a painted stack of its own, and prints how much of the paint is gone.
MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include "net.h"
static net_model *model;
static unsigned char stack[1 << 16];
#ifdef STREAMED /* the bytes of a row */
static void pull(void *context, int32_t row, ELEMENT *values) { memset(values, row, STREAMED); }
static void run(void) { net_run(model, pull, NULL); }
#else
static void run(void) { net_run(model); }
#endif
int main(int count, char **words) {
    ucontext_t outer, inner;
    size_t clean = 0;
    model = calloc(atoi(words[1]), 1);
    net_reset(model);
    if (count == 2) return run(), free(model), 0;
    memset(stack, 0xA5, sizeof stack);
    getcontext(&inner);
    inner.uc_stack.ss_sp = stack, inner.uc_stack.ss_size = sizeof stack, inner.uc_link = &outer;
    makecontext(&inner, run, 0);
    swapcontext(&outer, &inner);
    while (stack[clean] == 0xA5) clean++;
    return printf("%zu", sizeof stack - clean) < 0;
}
"""


def measure_c(model: npu_mlir.Model, sanitize: bool) -> tuple[int, int]:
    """Instructions and stack bytes, in a block of exactly the reported RAM."""
    with tempfile.TemporaryDirectory() as folder:

        def shell(*command: str) -> str:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
            return done.stdout + done.stderr

        model.emit("c", Path(folder, "net.c"))
        Path(folder, "main.c").write_text(MAIN)
        ram, build = str(model.memory.ram), ("gcc", "net.c", "main.c", "-o", "net", "-Wl,-z,now")
        for end in (end for end in model.inputs.values() if end.rows):
            build += (f"-DSTREAMED={math.prod(end.shape) // end.rows}", f"-DELEMENT={end.dtype}_t")
        if sanitize:
            shell(*build, "-O1", "-fsanitize=address")
            shell("./net", ram)
        shell(*build, "-O2")
        report = shell("valgrind", "--tool=callgrind", "--toggle-collect=net_run", "./net", ram)
        return int(re.findall(r"Collected : (\d+)", report)[0]), int(shell("./net", ram, "stack"))


def vela_sram(path: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        vela = Path(sys.executable).with_name("vela")
        command = [vela, path, *VELA_FLAGS.split(), "--output-dir", folder]
        subprocess.run(command, check=True, capture_output=True)
        (summary,) = csv.DictReader(next(Path(folder).glob("*.csv")).read_text().splitlines())
    return round(1024 * float(summary["sram_memory_used"]))


def models(corpus: Path, words: list[str]) -> Iterator[str]:
    yield "| Model | Default, B | `size`, B | Vela, B | Of Vela | Instructions | Stack, B |"
    yield "|---|---|---|---|---|---|---|"
    ratios = []
    for name, file in choose(MODELS, words).items():
        path = corpus / "models" / file
        plain, small = (npu_mlir.compile(path, "portable", opt=opt) for opt in ("O2", "size"))
        (before, _), (after, stack) = measure_c(plain, False), measure_c(small, True)
        ratios.append(small.memory.ram / (vela := vela_sram(path)))
        sizes = f"{plain.memory.ram:,} | {small.memory.ram:,} | {vela:,}"
        yield f"| {name} | {sizes} | {ratios[-1]:.2f} | {after / before:.2f}x | {stack:,} |"
    yield f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f} of Vela."


def streamed(corpus: Path, words: list[str]) -> Iterator[str]:
    yield "| Model | Frame, B | Streamed, B | Of `size` | Instructions | On `cortex-m4`, B |"
    yield "|---|---|---|---|---|---|"
    images = {name: file for name, file in MODELS.items() if "keyword" not in name}
    for name, file in choose(images, words).items():
        build = partial(npu_mlir.compile, corpus / "models" / file, opt="size")
        whole, rows = (build("portable", stream_rows=on) for on in (False, True))
        (before, _), (after, _) = measure_c(whole, False), measure_c(rows, True)
        ((input, end),), arm = rows.inputs.items(), build("cortex-m4", stream_rows=True)
        feed = {input: np.random.default_rng(0).integers(0, 256, end.shape).astype(end.dtype)}
        (outputs,) = firmware.run(arm, [feed]).outputs
        assert all((outputs[key] == array).all() for key, array in whole.run(feed).items())
        ram = f"{rows.memory.ram:,} | {rows.memory.ram / whole.memory.ram:.2f}"
        rest = f"{after / before:.2f}x | {arm.memory.ram:,}"
        yield f"| {name} | {feed[input].nbytes:,} | {ram} | {rest} |"


def inputs(corpus: Path, words: list[str]) -> Iterator[str]:
    yield "| Model | `fp32` | `int16` | `uint8` |\n|---|---|---|---|"
    for name, file in choose(FLOAT_MODELS, words).items():
        source, cells = sources(corpus)[file], []
        options = {"target": "portable", "opt": "size", "calibration": source.calibration()}
        samples, _ = source.evaluation(300)
        expected = outputs_of(source.compile(precision="fp32"), samples)
        for type in ("fp32", "int16", "uint8"):
            model = source.compile(io_type=f"inputs={type}", **options)
            decibels = sqnr(expected, outputs_of(model, samples))
            cells.append(f"{model.memory.ram:,} B, {decibels:.1f} dB")
        yield f"| {name} | {' | '.join(cells)} |"


def dead(corpus: Path, words: list[str]) -> Iterator[str]:
    for name, file in choose(MODELS, words).items():
        build = partial(npu_mlir.compile, corpus / "models" / file, "portable")
        both = [build(skip=skip) for skip in ("drop-dead-channels", "")]
        macs = [sum(layer.macs for layer in model.layers) for model in both]
        weights = [model.memory.weights for model in both]
        yield "{}: {:,} to {:,} MACs, {:,} to {:,} B of weights".format(name, *macs, *weights)


def bound(corpus: Path, words: list[str]) -> Iterator[str]:
    reached = []
    for name, source in choose(sources(corpus), words).items():
        try:
            memory = source.compile(target="portable").memory
        except npu_mlir.CompileError:
            yield f"{name}: refused"
            continue
        reached.append(memory.ram == memory.ram_bound)
        yield f"{name}: {memory.ram:,} B for a bound of {memory.ram_bound:,}"
    yield f"The lower bound is reached on {sum(reached)} of {len(reached)} model files."


def minimalloc(corpus: Path, words: list[str]) -> Iterator[str]:
    problems = {path.name: path for path in sorted((corpus / "allocation").glob("?.*.csv"))}
    for name, path in choose(problems, words).items():
        rows = csv.DictReader(path.read_text().splitlines())
        buffers = [Buffer(int(row["lower"]), int(row["upper"]), int(row["size"])) for row in rows]
        start, offsets = time.process_time(), allocate(buffers)
        seconds, capacity = time.process_time() - start, int(path.suffixes[0][1:])
        assert find_overlap(buffers, offsets) is None
        yield f"{name}: {peak(buffers, offsets) / capacity:.3f} of capacity, {seconds:.1f} s"


def plot(corpus: Path, words: list[str]) -> Iterator[str]:
    import matplotlib.pyplot as pyplot

    if words:
        sys.exit("the plot has no rows to choose")
    path, points = corpus / "models" / MODELS["MobileNetV2"], []
    for limit in (None, 1200_000, 800_000, 600_000, 400_000, 300_000, 250_000, 215_000):
        model = npu_mlir.compile(path, "portable", ram_limit=limit)
        feed = {name: np.zeros(t.shape, t.dtype) for name, t in model.inputs.items()}
        points.append((model, feed, []))
    for _ in range(7):  # in turn, so that a drift in the machine's speed cancels
        for model, feed, times in points:
            start = time.thread_time()
            model.run(feed)
            times.append(time.thread_time() - start)
    figure, axes = pyplot.subplots(figsize=(6, 3), layout="constrained")
    ram, times = [p[0].memory.ram / 1024 for p in points], [min(p[2]) for p in points]
    axes.plot(ram, np.divide(times, times[0]), "o-")
    axes.set(xlabel="RAM, KiB", ylabel="time, relative to the default", ylim=(0, 1.5), xlim=0)
    axes.set_title("MobileNetV2, int8, portable")
    figure.savefig(output := Path(__file__).parent.parent / "docs" / "ram.png", dpi=110)
    yield f"wrote docs/{output.name}"


def main() -> None:
    if len(sys.argv) < 2 or not (corpus := Path(sys.argv[1])).is_dir():
        sys.exit(__doc__)
    logging.disable(logging.WARNING)
    parts = models, streamed, inputs, dead, bound, minimalloc, plot
    tables = {part.__name__: partial(part, corpus) for part in parts}
    print_tables(tables, sys.argv[2:])


if __name__ == "__main__":
    main()
