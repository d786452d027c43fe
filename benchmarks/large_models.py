"""The peak memory of a whole process, for large weights and for calibration on large frames.

Usage: python benchmarks/large_models.py [--megabytes N] [weights | frames [WORD...]]
Words choose among the rows. The models are written to TMPDIR. It needs Linux.
"""

import argparse
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from tables import choose, print_tables

import npu_mlir

LAYERS = (1, 64)
SAMPLES = 16
FRAME = (1, 1080, 1920, 3)
FRAMES = 40

# ru_maxrss would start from the size of this process.
PEAK = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
"""
NPUC = "from npu_mlir.cli.npuc import main; sys.exit(main())"
RUN = """
model.run({name: numpy.ones(t.shape, t.dtype) for name, t in model.inputs.items()})
"""
LOAD = "import numpy, npu_mlir; model = npu_mlir.load('m.npum')"
SAVE = "import numpy, npu_mlir; model = npu_mlir.compile(sys.argv[1]); model.save('m.npum')"
TORCH = """
import npu_mlir, torch
width, layers = map(int, sys.argv[1:])
pairs = ((torch.nn.Linear(width, width), torch.nn.ReLU()) for _ in range(layers))
module = torch.nn.Sequential(*(layer for pair in pairs for layer in pair))
npu_mlir.compile(module, example_inputs=torch.ones(1, width)).save('m.npum')
"""


def peak(folder: Path, code: str, *arguments: object) -> int:
    command = [sys.executable, "-c", PEAK + code, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return 1024 * int(done.stdout.split()[-1])


def dense_layers(width: int, layers: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(0)
    for _ in range(layers):
        weights = rng.standard_normal((width, width), np.float32)
        weights *= math.sqrt(2 / width)
        yield weights, rng.standard_normal(width, np.float32) / 10


def write_onnx(
    folder: Path, width: int, layers: int, external: bool = False, normed: bool = False
) -> Path:
    """MatMul, whose weights the lowering transposes, or else a transposed Gemm and a batch norm."""
    nodes, arrays, x = [], {}, "x"
    for i, (weights, bias) in enumerate(dense_layers(width, layers)):
        arrays |= {f"w{i}": weights, f"b{i}": bias}
        if normed:
            arrays[f"s{i}"] = 1 + bias * bias
            statistics = [f"s{i}", f"b{i}", f"b{i}", f"s{i}"]
            nodes.append(helper.make_node("Gemm", [x, f"w{i}"], [f"p{i}"], transB=1))
            nodes.append(helper.make_node("BatchNormalization", [f"p{i}", *statistics], [f"q{i}"]))
        else:
            nodes.append(helper.make_node("MatMul", [x, f"w{i}"], [f"p{i}"]))
            nodes.append(helper.make_node("Add", [f"p{i}", f"b{i}"], [f"q{i}"]))
        nodes.append(helper.make_node("Relu", [f"q{i}"], [x := f"y{i}"]))
    ends = ([helper.make_tensor_value_info(name, 1, (1, width))] for name in ("x", x))
    tensors = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "dense", *ends, tensors),
        opset_imports=[helper.make_opsetid("", 17)],
    )
    onnx.save(model, path := folder / "m.onnx", save_as_external_data=external, location="m.data")
    return path


def dense_graph(width: int, layers: int) -> npu_mlir.Graph:
    graph = npu_mlir.Graph()
    x = graph.input("x", (1, width))
    for weights, bias in dense_layers(width, layers):
        x = graph.relu(graph.dense(x, weights, bias))
    graph.output("y", x)
    return graph


def write_int8_tflite(folder: Path, width: int, layers: int) -> Path:
    """The layers are twice as wide, for the same bytes."""
    options = {"effort": "quick", "integer_io": True, "check_accuracy": False}
    sample = np.ones((1, 2 * width), np.float32)
    model = npu_mlir.compile(dense_graph(2 * width, layers), calibration=sample, **options)
    return model.emit("tflite", folder / "m.tflite")[0]


def write_graph_def(folder: Path, width: int, layers: int) -> Path:
    npu_mlir.compile(dense_graph(width, layers)).emit("ascend-pb", folder / "m.pb")
    return folder / "m.pb"


def write_keras(name: str, folder: Path, width: int, layers: int) -> Path:
    """A Keras file, a TFLite file or a SavedModel, by its name."""
    import keras
    import tensorflow

    dense = (keras.layers.Dense(width, "relu", bias_initializer="ones") for _ in range(layers))
    model, path = keras.Sequential([keras.Input((width,), 1), *dense]), folder / name
    if path.suffix == ".keras":
        model.save(path)
        return path
    model.export(saved := folder / "saved", verbose=False)
    if path.suffix == ".tflite":
        path.write_bytes(tensorflow.lite.TFLiteConverter.from_saved_model(str(saved)).convert())
    return path


def compiled(write: Callable, flags: str, folder: Path, width: int, layers: int) -> int:
    np.save(folder / "x.npy", np.random.default_rng(1).random((SAMPLES, 1, width), np.float32))
    return peak(folder, NPUC, "compile", write(folder, width, layers), *flags.split())


def scripted(code: str, folder: Path, width: int, layers: int) -> int:
    source = write_onnx(folder, width, layers)
    if code.startswith(LOAD):
        npu_mlir.compile(source).save(folder / "m.npum")
    return peak(folder, code, source)


NORMED = partial(write_onnx, normed=True)
FLOWS = {
    "ONNX": partial(compiled, write_onnx, ""),
    "ONNX, external data": partial(compiled, partial(write_onnx, external=True), ""),
    "ONNX, batch norm": partial(compiled, NORMED, ""),
    "ONNX, fp16": partial(compiled, write_onnx, "--precision fp16"),
    "ONNX, 4-bit weights": partial(compiled, write_onnx, "--weight-bits 4"),
    "ONNX, calibrated": partial(compiled, write_onnx, "--calibration x.npy"),
    "ONNX, batch norm, calibrated": partial(compiled, NORMED, "--calibration x.npy"),
    "TFLite, fp32": partial(compiled, partial(write_keras, "m.tflite"), ""),
    "TFLite, int8": partial(compiled, write_int8_tflite, ""),
    "GraphDef": partial(compiled, write_graph_def, ""),
    "SavedModel": partial(compiled, partial(write_keras, "saved"), ""),
    "Keras": partial(compiled, partial(write_keras, "m.keras"), ""),
    "PyTorch module": lambda folder, width, layers: peak(folder, TORCH, width, layers),
    "C for `portable`, fp32": partial(compiled, write_onnx, "--target portable -o m.c"),
    "C for `host`, fp32": partial(compiled, write_onnx, "-o m.c"),
    "C for `host`, int8": partial(compiled, write_int8_tflite, "-o m.c"),
    "`compile`, `save` and `run`": partial(scripted, SAVE + RUN),
    "`load`": partial(scripted, LOAD),
    "`load` and `run`": partial(scripted, LOAD + RUN),
}


def measured(flow: Callable, *arguments: object) -> int:
    with tempfile.TemporaryDirectory() as folder:
        return flow(Path(folder), *arguments)


def weights(megabytes: int, words: list[str]) -> Iterator[str]:
    """The ratio leaves out what the same flow takes for a tiny model."""
    yield "| Flow | Tiny model, MB | One layer, MB | Ratio | 64 layers, MB | Ratio |"
    yield "|---|--:|--:|--:|--:|--:|"
    for name, flow in choose(FLOWS, words).items():
        least = measured(flow, 64, 1)
        row = f"| {name} | {least / 1e6:,.0f} |"
        for layers in LAYERS:
            width = round(math.sqrt(megabytes * 1e6 / 4 / layers))
            most = measured(flow, width, layers)
            row += f" {most / 1e6:,.0f} | {(most - least) / (4 * layers * width**2):.2f} |"
        yield row


# The channels and the stride of each 3x3 convolution.
NETWORKS = {
    "backbone": ((16, 2), (32, 2), (32, 1), (64, 2), (64, 2), (8, 2)),
    "denoiser": ((8, 1), (8, 1), (3, 1)),
}


def write_network(folder: Path, layers: tuple) -> int:
    """Gives the bytes of one frame's tensors: the input, and the result of each layer."""
    graph, rng, (_, *size, depth) = npu_mlir.Graph(), np.random.default_rng(0), FRAME
    x, elements = graph.input("x", FRAME), math.prod(FRAME)
    for channels, stride in layers:
        filter = rng.standard_normal((3, 3, depth, channels), np.float32) / math.sqrt(4.5 * depth)
        x = graph.relu(graph.conv2d(x, filter, strides=(stride, stride), padding="same"))
        size, depth = [math.ceil(length / stride) for length in size], channels
        elements += math.prod(size) * channels
    graph.output("y", x)
    npu_mlir.emit(graph.to_module(), "mlir", folder / "m.mlir")
    return 4 * elements


def frames(words: list[str]) -> Iterator[str]:
    yield "| Network | A frame's tensors, MB | Peak, MB | Ratio |\n|---|--:|--:|--:|"
    rows = {name: (layers, 1) for name, layers in NETWORKS.items()}
    rows["backbone, `--jobs 2`"] = NETWORKS["backbone"], 2
    with tempfile.TemporaryDirectory() as temporary:
        folder, rng = Path(temporary), np.random.default_rng(0)
        np.save(folder / "x.npy", rng.random((FRAMES, *FRAME), np.float32))
        for name, (layers, jobs) in choose(rows, words).items():
            size = write_network(folder, layers)
            most = peak(folder, NPUC, "compile", "m.mlir", "--calibration", "x.npy", "--jobs", jobs)
            yield f"| {name} | {size / 1e6:,.0f} | {most / 1e6:,.0f} | {most / size:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=256, help="the size of the weights")
    parser.add_argument("words", nargs="*", help="a table, and words that choose among its rows")
    args = parser.parse_args()
    print_tables({"weights": partial(weights, args.megabytes), "frames": frames}, args.words)


if __name__ == "__main__":
    main()
