"""RAM, instructions and stack of emitted C at the default level and at `size`, as Markdown.

Usage: python benchmarks/ram.py CORPUS [models] [allocator] [plot]
Needs gcc and valgrind, and matplotlib for the plot.
"""

import argparse
import csv
import json
import logging
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import npu_mlir
from npu_mlir.memory.allocator import allocate, peak
from npu_mlir.memory.problem import Buffer, find_overlap

# Vela 5.2.0's SRAM in bytes: ethos-u55-128, Shared_Sram, --optimise Size.
MODELS = {
    "ResNet-8": ("mlperf_resnet8/pretrainedResnet_quant.tflite", 35_840),
    "keyword DS-CNN": ("mlperf_kws_dscnn/kws_ref_model.tflite", 16_000),
    "visual wake words": ("mlperf_vww_mobilenet/vww_96_int8.tflite", 49_152),
    "MobileNetV1 0.25": ("mobilenet_v1_025_128/mbnet128_0.25_q.tflite", 81_920),
    "MobileNetV2": ("mobilenet_v2_224_int8/tf2_mobilenet_v2_1.0_224_ptq.tflite", 361_984),
}
# Runs on a painted stack of its own, and prints how much of the paint is gone.
MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include "net.h"
static net_model *model;
static unsigned char stack[1 << 16];
static void run(void) { net_run(model); }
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
        if sanitize:
            shell(*build, "-O1", "-fsanitize=address")
            shell("./net", ram)
        shell(*build, "-O2")
        report = shell("valgrind", "--tool=callgrind", "--toggle-collect=net_run", "./net", ram)
        return int(re.findall(r"Collected : (\d+)", report)[0]), int(shell("./net", ram, "stack"))


def models(corpus: Path) -> Iterator[str]:
    yield "| Model | Default, B | `size`, B | Vela, B | Of Vela | Instructions | Stack, B |"
    yield "|---|---|---|---|---|---|---|"
    ratios = []
    for name, (file, vela) in MODELS.items():
        plain, small = (
            npu_mlir.compile(corpus / "models" / file, "portable", opt=opt)
            for opt in ("O2", "size")
        )
        (before, _), (after, stack) = measure_c(plain, False), measure_c(small, True)
        ratios.append(small.memory.ram / vela)
        sizes = f"{plain.memory.ram:,} | {small.memory.ram:,} | {vela:,}"
        yield f"| {name} | {sizes} | {ratios[-1]:.2f} | {after / before:.2f}x | {stack:,} |"
    yield f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f} of Vela."


def allocator(corpus: Path) -> Iterator[str]:
    for path in sorted((corpus / "allocation").glob("?.*.csv")):
        rows = csv.DictReader(path.read_text().splitlines())
        buffers = [Buffer(int(row["lower"]), int(row["upper"]), int(row["size"])) for row in rows]
        start, offsets = time.process_time(), allocate(buffers)
        seconds, capacity = time.process_time() - start, int(path.suffixes[0][1:])
        assert find_overlap(buffers, offsets) is None
        yield f"{path.name}: {peak(buffers, offsets) / capacity:.3f} of capacity, {seconds:.1f} s"
    reached = []
    for entry in json.loads((corpus / "manifest.json").read_text())["models"]:
        for file in entry["files"]:
            ends = {tensor["name"]: tensor["shape"] for tensor in file["inputs"]}
            states = {pair["input"]: pair["output"] for pair in file.get("state_pairs") or []}
            outputs = [tensor["name"] for tensor in file["outputs"]]
            try:
                memory = npu_mlir.compile(
                    corpus / file["path"], "portable", inputs=ends, outputs=outputs, states=states
                ).memory
            except npu_mlir.CompileError:
                continue
            reached.append(memory.ram == memory.ram_bound)
    yield f"The lower bound is reached on {sum(reached)} of {len(reached)} model files."


def plot(corpus: Path) -> Iterator[str]:
    import matplotlib.pyplot as pyplot

    path, points = corpus / "models" / MODELS["MobileNetV2"][0], []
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
    suites = {suite.__name__: suite for suite in (models, allocator, plot)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder with manifest.json")
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(suites)} (default: all)")
    args = parser.parse_args()
    for name in set(args.suites) - suites.keys():
        parser.error(f"there is no suite '{name}'")
    logging.getLogger("npu_mlir").setLevel(logging.ERROR)
    for name in args.suites or suites:
        for line in suites[name](args.corpus):
            print(line, flush=True)


if __name__ == "__main__":
    main()
