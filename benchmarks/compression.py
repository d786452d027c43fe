"""Size and accuracy of a classifier under each kind of compression, as Markdown.

The test file holds the inputs, one a row, and their classes. By default it is the example model.
"""

import argparse
from pathlib import Path

import numpy as np

import npu_mlir

EXAMPLE = Path(__file__).parent.parent / "examples" / "fashion_mnist"

SETTINGS = {
    "fp32": {},
    "fp16": {"precision": "fp16"},
    **{
        f"fp16, {bits} bits, {coding}": {
            "precision": "fp16",
            "weight_bits": bits,
            "weight_coding": coding,
        }
        for bits in (8, 6, 4)
        for coding in ("linear", "gaussian")
    },
    "int8": {"precision": "int8"},
    "int8, pruned": {"precision": "int8", "sparsity": "prune"},
}


def scores(model: npu_mlir.Model, samples: np.ndarray) -> np.ndarray:
    ((name, tensor),), (output,) = model.inputs.items(), model.outputs
    return np.stack([model.run({name: x.reshape(tensor.shape)})[output].ravel() for x in samples])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=EXAMPLE / "model.pb")
    parser.add_argument("--calibration", default=EXAMPLE / "calibration.npz")
    parser.add_argument("--test", default=EXAMPLE / "test.npz", help="with `image` and `label`")
    args = parser.parse_args()
    test = dict(np.load(args.test))
    exact = scores(npu_mlir.compile(args.model, "portable"), test["image"])
    print("| Setting | Weights (B) | RAM (B) | Top-1 (%) | SQNR (dB) |\n|---|--:|--:|--:|--:|")
    for name, options in SETTINGS.items():
        data = args.calibration if options.get("precision") == "int8" else None
        model = npu_mlir.compile(args.model, "portable", calibration=data, **options)
        found = scores(model, test["image"])
        noise = np.square(found - exact).sum()
        sqnr = f"{10 * np.log10(np.square(exact).sum() / noise):.1f}" if noise else ""
        top1 = 100 * np.mean(found.argmax(1) == test["label"])
        sizes = f"{model.memory.weights:,} | {model.memory.ram:,}"
        print(f"| {name} | {sizes} | {top1:.1f} | {sqnr} |", flush=True)


if __name__ == "__main__":
    main()
