"""Compile the Fashion-MNIST example for a CV181x, and run the file in Sophgo's simulator.

Usage: python run.py [OUTPUT.cvimodel]
The first run downloads the simulator, which needs x86-64 Linux. main.c runs the file on a board.
"""

import sys
from pathlib import Path

import numpy as np

import npu_mlir
from npu_mlir.cvi.simulator import simulate

SOURCE = Path(__file__).parents[1] / "fashion_mnist"


def main(path: str = "fashion.cvimodel") -> None:
    model = npu_mlir.compile(SOURCE / "model.pb", "cv181x", calibration=SOURCE / "calibration.npz")
    model.emit("cvimodel", path)
    test = np.load(SOURCE / "test.npz")
    feeds = [{"image": image[np.newaxis]} for image in test["image"].astype(np.float32)]
    simulated = np.array([result["logits"] for result in simulate(path, feeds)])
    ours = np.concatenate([model.run(feed)["logits"] for feed in feeds])
    print(f"{path}: {len(feeds)} test images in Sophgo's simulator")
    print(f"top-1 {np.mean(simulated.argmax(1) == test['label']):.1%}")
    print(f"the same bytes as model.run for {np.mean((simulated == ours).all(1)):.1%}")
    print(f"an estimated {npu_mlir.perf(model).latency_us:.0f} us an image")


if __name__ == "__main__":
    main(*sys.argv[1:])
