"""An ImageNet classifier from NV12 frames, with its first layer fused and apart.

python benchmarks/aipp.py resnet18.onnx photos.zip

The model takes 1x3x224x224 RGB with torchvision's normalization. The archive has the folders calib
and eval. ONNX Runtime judges on the photos themselves, which never become NV12.
"""

import argparse
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image
from xdsl.dialects.builtin import ModuleOp

import npu_mlir
from npu_mlir.dialects.npu import schedule
from npu_mlir.dialects.registry import read_module
from npu_mlir.emitters.npum import StoredModel, serialize
from npu_mlir.ir.function import Function
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.memory.plan_memory import PlanMemory
from npu_mlir.reports.estimate import estimate

SIDE = 224
MEAN, STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
JPEG_TO_RGB = ((256, 0, 359), (256, -88, -183), (256, 454, 0))
BUILDS = {
    "apart": {"small_channel": True},
    "fused": {"small_channel": True, "enable_first_layer_quantization": True},
}
LEAST_AGREEMENT = 0.97
TILED_RUNS = 2


def config() -> str:
    lines = ["aipp_mode: static", "input_format: YUV420SP_U8", "csc_switch: true"]
    for i, row in enumerate(JPEG_TO_RGB):
        lines += [f"matrix_r{i}c{j}: {value}" for j, value in enumerate(row)]
        lines += [f"min_chn_{i}: {MEAN[i]}", f"var_reci_chn_{i}: {1 / STD[i]}"]
    return "\n".join(["aipp_op {", *lines, "input_bias_0: 0", "}"])


def photos(path: Path, folder: str, count: int | None) -> list[Image.Image]:
    def centre(image: Image.Image) -> Image.Image:
        left, top = (image.width - SIDE) // 2, (image.height - SIDE) // 2
        return image.convert("RGB").crop((left, top, left + SIDE, top + SIDE))

    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.startswith(f"{folder}/")]
        return [centre(Image.open(archive.open(name))) for name in names[:count]]


def normalized(photo: Image.Image) -> Array:
    return ((np.asarray(photo) - MEAN) / STD).astype(np.float32).transpose(2, 0, 1)[None]


def nv12(photo: Image.Image) -> Array:
    luma, *chroma = photo.convert("YCbCr").split()
    pairs = np.stack([np.asarray(plane.reduce(2)) for plane in chroma], -1)
    return np.concatenate([np.asarray(luma), pairs.reshape(-1, SIDE)])[None, ..., None]


def untiled(module: ModuleOp) -> npu_mlir.Model:
    """The same ops in whole calls, which the host's vector kernels run far sooner than tiles."""
    function = Function.main(whole := module.clone())
    function.op.attributes.pop(schedule.ON_CHIP, None)
    for op in function.walk():
        op.attributes.clear()
    PlanMemory("host").run(function)
    return npu_mlir.Model(StoredModel.read(serialize(whole), "the model"))


def first_layer(module: ModuleOp) -> tuple[float, float]:
    """Estimated microseconds to the end of the first convolution, and of the model."""
    found = estimate(module)
    last = next(index for index, layer in enumerate(found.layers) if layer.macs)
    return sum(layer.latency_us for layer in found.layers[: last + 1]), found.latency_us


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("photos", type=Path)
    parser.add_argument("--target", default="ascend310b")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--calibration", type=int, default=32, help="photos to calibrate on")
    parser.add_argument("--count", type=int, help="photos to evaluate on (default: all)")
    args = parser.parse_args()

    calibration = [normalized(photo) for photo in photos(args.photos, "calib", args.calibration)]
    evaluation = photos(args.photos, "eval", args.count)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(args.model, settings)
    name = session.get_inputs()[0].name
    floats = np.array([session.run(None, {name: normalized(p)})[0].argmax() for p in evaluation])
    classes, frames = {}, [{name: nv12(photo)} for photo in evaluation]
    print(f"{len(evaluation)} photos on {args.target}; times are estimates")
    print("| build | first layer, us | model, us | top-1 as in float |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        (aipp := Path(scratch) / "nv12.cfg").write_text(config())
        shared = {"aipp": aipp, "calibration": calibration, "effort": args.effort}
        for build, options in BUILDS.items():
            model = npu_mlir.compile(args.model, args.target, **shared, **options)
            model.emit("mlir", Path(scratch) / "model.mlir")
            quick = untiled(module := read_module(Path(scratch) / "model.mlir"))
            logits = [quick.run(frame).popitem()[1] for frame in frames]
            for frame, expected in zip(frames[:TILED_RUNS], logits, strict=False):
                np.testing.assert_array_equal(model.run(frame).popitem()[1], expected)
            classes[build] = np.argmax(logits, -1).ravel()
            first, whole = first_layer(module)
            same = np.mean(classes[build] == floats)
            print(f"| {build} | {first:.0f} | {whole:.0f} | {same:.1%} |", flush=True)
    agreement = np.mean(classes["fused"] == classes["apart"])
    print(f"fused and apart agree on top-1 for {agreement:.1%}")
    raise SystemExit(int(agreement < LEAST_AGREEMENT))


if __name__ == "__main__":
    main()
