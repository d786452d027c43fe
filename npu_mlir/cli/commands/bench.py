"""Time a model on this machine, or measure it as a microcontroller's firmware.

The inputs are seeded and random. Here, each run is timed whole, from Python, with its inputs and
outputs copied. Firmware is built with the core's cross compiler and run under QEMU, which gives its
flash, its stack and its instructions by layer.
"""

import argparse
import json
import time
from collections.abc import Callable

import numpy as np

from npu_mlir.cli.firmware_bench import bench_firmware
from npu_mlir.cli.flags import positive_int
from npu_mlir.cli.models import add_model_flags, open_model
from npu_mlir.data import progress
from npu_mlir.diagnostics import warn
from npu_mlir.firmware.cores import CORES
from npu_mlir.numerics.quantization import Array
from npu_mlir.program.summary import TensorInfo

SECONDS = 1.0
FEWEST_RUNS = 5
FIRMWARE_RUNS = 2  # the second starts from the states of the first
HOST = "host"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_flags(parser)
    add = parser.add_argument
    add("--runs", type=positive_int, metavar="N", help="default: a second's worth, or 2 on a core")
    add("--json", action="store_true", help="print the figures as JSON")
    add = parser.add_argument_group("firmware").add_argument
    add("--core", choices=(*CORES, HOST), help="default: the target's, or else host")
    add("--cc", default="", metavar="PROGRAM", help="the cross compiler for the model's C")
    add("--cflags", default="", metavar="FLAGS", help="they follow -O2, as in --cflags=-Os")
    add("--weights", choices=("linked", "blob"), help="as for package; default: linked")


def main(args: argparse.Namespace) -> None:
    model = open_model(args)
    generator = np.random.default_rng(0)

    def sample() -> dict[str, Array]:
        return {name: _random(generator, tensor) for name, tensor in model.inputs.items()}

    if (core := args.core or model.core or HOST) != HOST:
        bench_firmware(model, core, [sample() for _ in range(args.runs or FIRMWARE_RUNS)], args)
        return
    if args.cc or args.cflags or args.weights:
        warn("--cc, --cflags and --weights have no effect on the host; name a --core")
    feed = sample()
    seconds = _time(lambda: model.run(feed, args.engine, args.threads), args.runs)
    least, median, slow = np.percentile(seconds, (0, 50, 90)) * 1e3
    macs = sum(layer.macs for layer in model.layers)
    is_native = args.engine == "native" and model.plans[0]._native is not None
    engine, threads = ("native", args.threads) if is_native else ("reference", 1)
    if args.json:
        settings = {"engine": engine, "threads": threads, "runs": len(seconds)}
        times = {"median_ms": median, "min_ms": least, "p90_ms": slow}
        print(json.dumps(settings | times | {"macs": macs}))
        return
    print(f"{median:.3f} ms a run, {macs / median / 1e6:.2f} GMAC/s")
    print(
        f"median of {len(seconds):,} runs (least {least:.3f} ms, 90th percentile {slow:.3f} ms); "
        f"engine {engine}, threads {threads}"
    )


def _time(run: Callable[[], object], count: int | None) -> list[float]:
    def timed() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    run()  # builds the runtime and packs the weights
    count = count or max(FEWEST_RUNS, int(SECONDS / min(timed(), timed())))
    return [timed() for _ in progress(range(count), "timing")]


def _random(generator: np.random.Generator, tensor: TensorInfo) -> Array:
    """Plain integers may be indices, so they are 0 or 1."""
    if tensor.dtype.kind == "f":
        return generator.uniform(-1, 1, tensor.shape).astype(tensor.dtype)
    if tensor.scale is None:
        return generator.integers(0, 2, tensor.shape).astype(tensor.dtype)
    limits = np.iinfo(tensor.dtype)
    return generator.integers(limits.min, limits.max, tensor.shape).astype(tensor.dtype)
