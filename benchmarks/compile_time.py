"""How long a compile takes: for a whole process, for NPUs, as a graph grows, and with its check.

Usage: python benchmarks/compile_time.py CORPUS [process | npu | scaling | check [WORD...]]
Words choose among the models, the targets and the graphs.
Pin it to one core of a quiet machine.
"""

import compileall
import gc
import logging
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from corpus_samples import sources
from quantizers import SMALL
from tables import choose, print_tables

import npu_mlir
from npu_mlir.cli.shell import OBJECTS_PER_COLLECTION
from npu_mlir.testing.networks import network

MODELS = {
    "anomaly detection": "mlperf_ad_autoencoder/ad01_int8.tflite",
    "keyword DS-CNN": "mlperf_kws_dscnn/kws_ref_model.tflite",
    "ResNet-8": "mlperf_resnet8/pretrainedResnet_quant.tflite",
    "visual wake words": "mlperf_vww_mobilenet/vww_96_int8.tflite",
    "MobileNetV2": "mobilenet_v2_224_int8/tf2_mobilenet_v2_1.0_224_ptq.tflite",
}
CHECKED = ("ResNet-8", "MLPerf DS-CNN", "MLPerf VWW", "MLPerf autoencoder", "Arm CNN-S")
NPU_BUILDS = (
    ("bernoulli2", "int8", 1),
    ("ascend310p", "int8", 1),
    ("ascend310p", "fp16", 1),
    ("ascend910", "fp16", 1),
    ("ascend310p", "fp16", 64),
)
RUNS, NPU_RUNS, CHECK_PAIRS = 5, 3, 5
SIZES = (1_000, 10_000)
IMAGE = (1, 8, 8, 4)
SAMPLES = {"x": np.random.default_rng(0).standard_normal((8, *IMAGE), np.float32)}
ON_NOISE = {"calibration": SAMPLES, "check_accuracy": False}
# Whether the source is the int8 TFLite file, and the options.
FLOWS = {
    "fp32": (False, {}),
    "calibrated int8": (False, ON_NOISE),
    "int8 TFLite": (True, {}),
    "int8 TFLite, `--opt size`": (True, {"opt": "size"}),
    "int8 TFLite, `ascend310b`": (True, {"target": "ascend310b"}),
}


def whole_process(corpus: Path, folder: Path, words: list[str]) -> Iterator[str]:
    compileall.compile_dir(Path(npu_mlir.__file__).parent, quiet=1)  # as pip does
    npuc = Path(sys.executable).with_name("npuc")
    yield "| Model | Seconds |\n|---|--:|"
    for name, file in choose(MODELS, words).items():
        command = [npuc, "compile", corpus / "models" / file, "-o", folder / "m.npum"]
        yield f"| {name} | {statistics.median(process_seconds(command) for _ in range(RUNS)):.2f} |"


def medians(pairs: list[tuple[float, float]]) -> str:
    """The cells for each side and for their ratio."""
    first, second = map(statistics.median, zip(*pairs, strict=True))
    return f"{first:.2f} | {second:.2f} | {statistics.median(a / b for a, b in pairs):.2f}"


def process_seconds(command: list) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def chain(graph: npu_mlir.Graph, x, layer: Callable, ops: int):
    for _ in range(ops // 2):
        x = graph.relu(layer(x))
    return x


def residual(graph: npu_mlir.Graph, x, layer: Callable, ops: int):
    for _ in range(ops // 4):
        x = graph.add(x, layer(graph.relu(layer(x)), gain=0.02))
    return x


def fan_out(graph: npu_mlir.Graph, x, layer: Callable, ops: int):
    """Every branch reads the input, and is live until one concatenation."""
    return graph.concat([graph.relu(layer(x)) for _ in range(ops // 2)], 3)


SHAPES = {"chain": chain, "residual": residual, "fan-out": fan_out}


def make_graph(shape: Callable, ops: int) -> npu_mlir.Graph:
    graph, rng = npu_mlir.Graph(), np.random.default_rng(0)

    def layer(x, gain=1.0):
        weights = gain * rng.standard_normal((3, 3, 4, 4), np.float32) / 8
        return graph.conv2d(x, weights, gain * rng.random(4, np.float32), padding="same")

    graph.output("y", shape(graph, graph.input("x", IMAGE), layer, ops))
    return graph


def write_tflite(graph: npu_mlir.Graph, path: Path) -> Path:
    options = {**ON_NOISE, "integer_io": True, "effort": "quick", "opt": "O0"}
    npu_mlir.compile(graph, **options).emit("tflite", path)
    return path


def cpu_seconds(function: Callable, *arguments, **options) -> float:
    gc.collect()
    start = time.process_time()
    function(*arguments, **options)
    return time.process_time() - start


def for_npus(words: list[str]) -> Iterator[str]:
    yield "| Target | Precision | Batch | Seconds |\n|---|---|--:|--:|"
    builds = {" ".join(map(str, build)): build for build in NPU_BUILDS}
    for target, precision, batch in choose(builds, words).values():
        options: dict[str, object] = {"precision": precision}
        if precision == "int8":
            noise = np.random.default_rng(0).standard_normal((1, batch, 224, 224, 3), np.float32)
            options |= {"calibration": {"image": noise}, "check_accuracy": False}
            options |= {"effort": "quick", "integer_io": True}
        module = network("ResNet-50", batch, 224).to_module()
        runs = (cpu_seconds(npu_mlir.compile, module, target, **options) for _ in range(NPU_RUNS))
        yield f"| {target} | {precision} | {batch} | {statistics.median(runs):.1f} |"


def scaling(folder: Path, words: list[str]) -> Iterator[str]:
    small, large = SIZES
    yield f"| Graph | Flow | {small:,} ops, s | {large:,} ops, s | Ratio |\n|---|---|--:|--:|--:|"
    for _, options in FLOWS.values():  # for the imports
        npu_mlir.compile(make_graph(chain, 2), **options)
    for name, shape in choose(SHAPES, words).items():
        graphs = [make_graph(shape, ops) for ops in SIZES]
        files = [write_tflite(graph, folder / f"{i}.tflite") for i, graph in enumerate(graphs)]
        for flow, (is_file, options) in FLOWS.items():
            pair = files if is_file else graphs
            # The small one runs before and after, so that a drift in the machine's speed cancels.
            before, long, after = (
                cpu_seconds(npu_mlir.compile, pair[i], **options) for i in (0, 1, 0)
            )
            short = (before + after) / 2
            yield f"| {name} | {flow} | {short:.2f} | {long:.1f} | {long / short:.1f} |"


def check(corpus: Path, words: list[str]) -> Iterator[str]:
    yield "| Model | Effort | Checked, s | Unchecked, s | Ratio |\n|---|---|--:|--:|--:|"
    for name, file in choose({name: SMALL[name] for name in CHECKED}, words).items():
        source = sources(corpus)[file]
        timed = partial(cpu_seconds, source.compile, calibration=source.calibration())
        timed()  # for the imports
        for effort in ("normal", "quick"):
            pairs = [
                (timed(effort=effort), timed(effort=effort, check_accuracy=False))
                for _ in range(CHECK_PAIRS)
            ]
            yield f"| {name} | {effort} | {medians(pairs)} |"


def main() -> None:
    if len(sys.argv) < 2 or not (corpus := Path(sys.argv[1])).is_dir():
        sys.exit(__doc__)
    logging.disable(logging.WARNING)
    gc.set_threshold(OBJECTS_PER_COLLECTION)  # as in npuc
    with tempfile.TemporaryDirectory() as folder:
        tables = {
            "process": partial(whole_process, corpus, Path(folder)),
            "npu": for_npus,
            "scaling": partial(scaling, Path(folder)),
            "check": partial(check, corpus),
        }
        print_tables(tables, sys.argv[2:])


if __name__ == "__main__":
    main()
