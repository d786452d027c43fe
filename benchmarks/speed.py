"""Time npu-mlir beside XNNPACK (.tflite files) and ONNX Runtime (.onnx files), as Markdown.

An ONNX file is timed in fp32 and in int8. Inputs and calibration data are seeded noise.
If NPU_MLIR_ISA names an older x86 variant than the fastest, the peers are held to it too.
"""

import argparse
import os
import platform
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from accuracy_peers import quantize_onnx
from older_processor import HIDDEN, hold_peers_to
from speed_peers import Feed, Run, onnx_runtime, xnnpack

import npu_mlir
from npu_mlir.dialects import cmd
from npu_mlir.emitters.npum import StoredModel
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.program import Program
from npu_mlir.runtime.native import NativeEngine, chosen_variant, variants

ROUNDS, ROUND_SECONDS, PARKING_SECONDS = 7, 0.1, 0.05

Clock = Callable[[], float]


@dataclass(frozen=True)
class Contest:
    name: str
    model: npu_mlir.Model
    peer: str
    open_peer: Callable[[int], Run]

    @property
    def precision(self) -> str:
        """That of the layer with the most arithmetic."""
        return max(self.model.layers, key=lambda layer: layer.macs).precision


def noise(model: npu_mlir.Model, seed: int = 0) -> Feed:
    rng = np.random.default_rng(seed)
    return {
        name: (rng.random(port.shape) * (1 if port.dtype.kind == "f" else 127)).astype(port.dtype)
        for name, port in model.inputs.items()
    }


def contests(path: Path, folder: Path) -> Iterator[Contest]:
    model = npu_mlir.compile(path)
    if path.suffix == ".tflite":
        yield Contest(path.name, model, "XNNPACK", partial(xnnpack, path))
        return
    yield Contest(path.name, model, "ONNX Runtime", partial(onnx_runtime, path))
    feeds = [noise(model, seed) for seed in range(4)]
    # uint8 activations by int8 weights are ONNX Runtime's fastest form on x86.
    theirs = partial(onnx_runtime, quantize_onnx(path, feeds, folder, activations="QUInt8"))
    options = {"calibration": feeds, "effort": "quick", "check_accuracy": False}
    ours = npu_mlir.compile(path, precision="int8", **options)
    yield Contest(path.name, ours, "ONNX Runtime", theirs)


def median_seconds(run: Run, feed: Feed, clock: Clock) -> float:
    time.sleep(PARKING_SECONDS)  # for the other side's spinning threads
    times, end = list[float](), time.perf_counter() + ROUND_SECONDS
    while time.perf_counter() < end or len(times) < 3:
        start = clock()
        run(feed)
        times.append(clock() - start)
    return statistics.median(times)


def race(contest: Contest, threads: int, clock: Clock) -> tuple[float, float]:
    """Our seconds and the speed-up. The two take turns, so that a drift cancels in the ratio."""
    runs = partial(contest.model.run, threads=threads), contest.open_peer(threads)
    feed = noise(contest.model)
    ours, theirs = np.transpose(
        [[median_seconds(r, feed, clock) for r in runs] for _ in range(ROUNDS)]
    )
    return float(np.median(ours)), float(np.median(theirs / ours))


def in_file_order(program: Program) -> list[cmd.For | cmd.Call | cmd.Copy]:
    """The ops that are a command of the file, which for a CPU has each loop once."""
    ops = (op for top in program.run for op in top.walk())
    return [op for op in ops if isinstance(op, cmd.Call | cmd.Copy) or getattr(op, "count", 0) > 1]


def macs_of(op: cmd.Command) -> int:
    """Of its layer, which has no other call if it has any."""
    return op.layer.macs if op.layer else 0


def layer_table(contest: Contest, peaks: dict[str, float], folder: Path) -> Iterator[str]:
    model, file = contest.model, folder / "model.npum"
    model.save(file)
    stored = StoredModel.read(file.read_bytes(), contest.name)
    inputs = {name: (port.shape, port.dtype) for name, port in model.inputs.items()}
    seconds = NativeEngine(stored.content, inputs, {}).profile(noise(model))
    commands = in_file_order(Program(Function.main(model.commands)))
    yield f"\n{contest.name}, {contest.precision}\n"
    yield "| Layer | Kernel | Output | µs | GMAC/s | Of peak |"
    yield "|---|---|---|--:|--:|--:|"
    for op, taken in zip(commands, seconds, strict=True):
        if isinstance(op, cmd.Command):
            call, macs, name = op.call, macs_of(op), layer_name(op.layer or op)
            shape = "x".join(map(str, call.output.tensor[1:4]))
            rate, peak = macs / taken / 1e9, peaks["fp32" if "real" in call.kernel else "int8"]
            rates = f"{rate:.0f} | {rate / peak:.0%}" if macs else " | "
            yield f"| {name[-40:]} | {call.kernel} | {shape} | {taken * 1e6:.1f} | {rates} |"


def measure_peak(precision: str) -> float:
    """The GMAC/s of a deep layer that stays in the cache, and so is all inner loop."""
    is_real, pixels, outputs = precision == "fp32", 192, 256
    side, depth = 8, 8 if is_real else 32  # the weights are many, but the input is small
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)
    x = graph.input("x", shape := (1, side, pixels + side - 1, depth))
    graph.output("y", graph.conv2d(x, rng.normal(size=(side, side, depth, outputs))))
    options = {"calibration": rng.normal(size=(2, *shape)), "integer_io": True, "effort": "quick"}
    model = npu_mlir.compile(graph, **{} if is_real else options)
    (seconds,) = NativeEngine(model.to_bytes(), {}, {}).profile({}, runs=4000)
    return float(model.layers[0].macs / seconds / 1e9)


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    found = re.search(r"family\s*: (\d+)\nmodel\s*: (\d+)\nmodel name\s*: (.*)", info)
    return "{2} (family {0}, model {1})".format(*found.groups()) if found else platform.machine()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--layers", action="store_true", help="also time each layer, on one thread")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; one thread")
    arguments = parser.parse_args()
    clock = time.thread_time if arguments.cpu_time else time.perf_counter
    arguments.threads = [1] if arguments.cpu_time else arguments.threads
    if (variant := chosen_variant()) != variants()[0] and variant in HIDDEN:
        hold_peers_to(variant)
    print(f"`{variant}` on {processor()}. Load before the run: {os.getloadavg()[0]:.1f}.\n")
    print("| Model | Precision | Peer |", *(f"ms on {n} | Speed-up |" for n in arguments.threads))
    print("|---|---|---|" + "--:|--:|" * len(arguments.threads))
    details, ratios = list[str](), dict[str, list[list[float]]]()
    peaks = {precision: measure_peak(precision) for precision in ("int8", "fp32")}
    with tempfile.TemporaryDirectory() as folder:
        for path in arguments.models:
            for contest in contests(path, Path(folder)):
                results = [race(contest, threads, clock) for threads in arguments.threads]
                cells = (f"{seconds * 1e3:.3g} | {ratio:.2f}x |" for seconds, ratio in results)
                row = f"| {contest.name} | {contest.precision} | {contest.peer} |"
                print(row, *cells, flush=True)
                ratios.setdefault(contest.precision, []).append([ratio for _, ratio in results])
                details += layer_table(contest, peaks, Path(folder)) if arguments.layers else ()
    for precision, rows in ratios.items():
        means = (f" | {statistics.geometric_mean(c):.2f}x |" for c in zip(*rows, strict=True))
        print(f"| Geometric mean | {precision} | |", *means, sep="")
    print(
        f"\nPeak: {peaks['int8']:.0f} GMAC/s in int8, {peaks['fp32']:.0f} in fp32.",
        *details,
        sep="\n",
    )


if __name__ == "__main__":
    main()
