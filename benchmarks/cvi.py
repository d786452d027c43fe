"""The CV181x back end beside TPU-MLIR, whose commands must be on the PATH.

python benchmarks/cvi.py peer CORPUS [WORDS]
python benchmarks/cvi.py latency RESNET18.onnx MOBILENET_V1.onnx MOBILENET_V2.onnx

Both compilers' files run in Sophgo's simulator. Every latency is an estimate.
"""

import logging
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from accuracy_peers import float_outputs
from corpus_samples import sources
from resnet import resnet
from scores import sqnr
from tables import choose, print_header, print_row

import npu_mlir
from npu_mlir.cvi import container
from npu_mlir.cvi.simulator import simulate
from npu_mlir.testing.published import CV181X_MS

# The file, and how many samples the simulator runs.
MODELS = {
    "ResNet-18": ("resnet18", 4),
    "ST MobileNetV2": ("st_mobilenet_v2_person/mobilenet_v2_128_0.5.onnx", 48),
    "UltraFace": ("ultraface_rfb320/version-RFB-320.onnx", 8),
    "YuNet": ("yunet_n/yunet_n_320_320.onnx", 8),
    "FastestDet": ("fastestdet/FastestDet.onnx", 8),
}


def seconds_of(folder, *commands):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    for command in commands:
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compile_theirs(folder, model, samples, flags=""):
    """With TPU-MLIR's defaults, to theirs.cvimodel. It gives the CPU seconds."""
    (folder / "m.onnx").symlink_to(model.resolve())
    for index, sample in enumerate(samples):
        np.save(folder / f"{index}.npy", sample)
    (folder / "list.txt").write_text("".join(f"{folder}/{n}.npy\n" for n in range(len(samples))))
    shape, count = ",".join(map(str, samples.shape[1:])), len(samples)
    return seconds_of(
        folder,
        "model_transform --model_name m --model_def m.onnx --mlir m.mlir "
        f"--input_shapes [[{shape}]]",
        f"run_calibration m.mlir --data_list list.txt --input_num {count} --tune_num 5 -o table",
        "model_deploy --mlir m.mlir --processor cv181x --quantize INT8 --calibration_table table "
        f"--model theirs.cvimodel {flags}",
    )


def measure(path, source, samples, expected):
    """SQNR, bytes moved, bytes of activations, and estimated microseconds."""
    program = container.read(path.read_bytes())[0]["programs"][0]
    results = simulate(path, [{program["inputs"][0]: sample} for sample in samples])
    keys = [next(k for k in results[0] if k == n or k.startswith(f"{n}_")) for n in source.outputs]
    pairs = zip(keys, expected, strict=True)
    actual = [np.reshape([result[key] for result in results], x.shape) for key, x in pairs]
    estimate = npu_mlir.perf(path).estimate
    moved, held = (
        estimate.loaded_bytes + estimate.stored_bytes,
        program["shared"] + program["private"],
    )
    return np.array([sqnr(expected, actual), moved, held, estimate.latency_us])


def peer(corpus, *words):
    with tempfile.TemporaryDirectory() as folder:
        known = sources(Path(corpus)) | {"resnet18": resnet("resnet18", Path(corpus), Path(folder))}
        print_peers(known, words)


def print_peers(known, words):
    ratios = "Bytes moved", "Activations", "Estimated time", "CPU time to compile"
    print_header("Model", "TPU-MLIR, dB", "Gain", *ratios)
    for name, (file, count) in choose(MODELS, words).items():
        source, (samples, _) = known[file], known[file].evaluation(count)
        expected, shape = float_outputs(source, samples), ",".join(map(str, samples.shape[1:]))
        command = f"npuc compile m.onnx --input {source.input}={shape} --calibration list.txt"
        with tempfile.TemporaryDirectory() as scratch:
            their_time = compile_theirs(
                folder := Path(scratch), source.path, source.calibration(32)
            )
            our_time = seconds_of(folder, f"{command} --target cv181x -o ours.cvimodel")
            theirs, ours = (
                measure(folder / f"{who}.cvimodel", source, samples, expected)
                for who in ("theirs", "ours")
            )
        cells = (f"{ratio:.2f}" for ratio in (*(ours / theirs)[1:], our_time / their_time))
        print_row(name, f"{theirs[0]:.1f}", f"{ours[0] - theirs[0]:+.1f}", *cells)


def latency(*models):
    print_header("Network", "Published, ms", "Estimate of TPU-MLIR's file, ms", "Ratio")
    noise = np.random.default_rng(0).standard_normal((5, 1, 3, 224, 224), np.float32)
    for (name, published), model in zip(CV181X_MS.items(), models, strict=True):
        with tempfile.TemporaryDirectory() as scratch:
            compile_theirs(Path(scratch), Path(model), noise, "--quant_input --quant_output")
            ms = npu_mlir.perf(Path(scratch, "theirs.cvimodel")).latency_us / 1000
        print_row(name, published, f"{ms:.2f}", f"{ms / published:.2f}")


if __name__ == "__main__":
    tables = {"peer": peer, "latency": latency}
    if len(sys.argv) < 3 or sys.argv[1] not in tables:
        sys.exit(__doc__)
    logging.disable(logging.WARNING)
    tables[sys.argv[1]](*sys.argv[2:])
