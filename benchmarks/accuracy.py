"""What each step of the quantizer adds, on real models, as a Markdown table.

Usage: python benchmarks/accuracy.py CORPUS [MODEL...]

A cell is the SQNR of the outputs against the fp32 model in dB, then the change in top-1.
"""

import argparse
import json
import logging
from pathlib import Path
from statistics import median

import numpy as np
from corpus_samples import load_samples

import npu_mlir

MODELS = [
    "mlperf_resnet8/pretrainedResnet.h5",
    "mlperf_kws_dscnn/kws_ref_model",
    "mlperf_vww_mobilenet/vww_96.h5",
    "mlperf_ad_autoencoder/ad01.h5",
    "mobilenet_v1_025_128/mbnet128_0.25.h5",
    "arm_kws_cnn_s/CNN_S.pb",
    "arm_kws_ds_cnn_s/DS_CNN_S.pb",
    "arm_kws_ds_cnn_l/DS_CNN_L.pb",
]
RECIPES = {
    "quick": {"effort": "quick"},
    "+ bias": {"effort": "quick", "weight_rounding": "bias"},
    "+ compensate": {"effort": "quick", "weight_rounding": "compensate"},
    "+ mse": {"equalize": False},
    "+ equalize (default)": {},
    "high": {"effort": "high"},
    "integer_io": {"integer_io": True},
}
CALIBRATION_SAMPLES = 128


def real_outputs(model, samples):
    """Each output on all the samples, in floats even if the model's ends are integers."""
    ((name, end),) = model.inputs.items()
    if end.scale:
        steps = np.rint(samples / end.scale) + end.zero_point
        samples = steps.clip(-128, 127).astype(np.int8)
    results = [model.run({name: sample}) for sample in samples]
    return [
        (np.array([result[key] for result in results], float) - (end.zero_point or 0))
        * (end.scale or 1)
        for key, end in model.outputs.items()
    ]


def sqnr(expected, actual):
    pairs = zip(expected, actual, strict=True)
    return np.mean([10 * np.log10(np.sum(a**2) / np.sum((a - b) ** 2)) for a, b in pairs])


def top1(outputs, labels):
    return 100 * np.mean(outputs[0].reshape(len(labels), -1).argmax(1) == labels)


def measure(corpus, record, file, count):
    """The SQNR and the cell's text for each recipe."""
    (end,) = file["inputs"]
    calibration, _ = load_samples(corpus, record, end["shape"], "calib", CALIBRATION_SAMPLES)
    samples, labels = load_samples(corpus, record, end["shape"], "eval", count)
    ends = {"inputs": {end["name"]: end["shape"]}, "outputs": [o["name"] for o in file["outputs"]]}
    path = corpus / file["path"]
    expected = real_outputs(npu_mlir.compile(path, **ends, precision="fp32"), samples)
    for options in RECIPES.values():
        model = npu_mlir.compile(path, **ends, calibration=calibration, **options)
        actual = real_outputs(model, samples)
        change = (
            "" if labels is None else f" ({top1(actual, labels) - top1(expected, labels):+.1f})"
        )
        yield (quality := sqnr(expected, actual)), f"{quality:.1f}{change}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="the folder with manifest.json")
    parser.add_argument("models", nargs="*", default=MODELS, help="float files below models/")
    parser.add_argument("--samples", type=int, default=500, help="how many to evaluate on")
    args = parser.parse_args()
    logging.getLogger("npu_mlir").setLevel(logging.ERROR)
    records = json.loads((args.corpus / "manifest.json").read_text())["models"]
    files = {f["path"].removeprefix("models/"): (r, f) for r in records for f in r["files"]}
    if unknown := set(args.models) - files.keys():
        parser.error(f"the corpus has no {', '.join(sorted(unknown))}")

    print("| Model |", " | ".join(RECIPES), "|\n|---|" + "--:|" * len(RECIPES))
    gains = []
    for name in args.models:
        qualities, cells = zip(*measure(args.corpus, *files[name], args.samples), strict=True)
        gains.append([quality - qualities[0] for quality in qualities])
        print(f"| {name.partition('/')[0]} |", " | ".join(cells), "|", flush=True)
    medians = (f"{median(column):+.1f}" for column in zip(*gains, strict=True))
    print("| median over quick |", " | ".join(medians), "|")


if __name__ == "__main__":
    main()
