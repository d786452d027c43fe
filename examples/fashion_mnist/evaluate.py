"""Compile a small CNN in float and in int8, and compare their accuracy, memory and speed."""

import statistics
import time
from pathlib import Path

import numpy as np

import npu_mlir

HERE = Path(__file__).parent


def classify(model, images):
    """The class of each image, and the median seconds that one took."""
    classes, seconds = [], []
    for image in images.astype(np.float32):
        start = time.perf_counter()
        outputs = model.run({"image": image[np.newaxis]})
        seconds.append(time.perf_counter() - start)
        classes.append(outputs["logits"].argmax())
    return np.array(classes), statistics.median(seconds)


def main():
    models = {
        "fp32": npu_mlir.compile(HERE / "model.pb"),
        "int8": npu_mlir.compile(HERE / "model.pb", calibration=HERE / "calibration.npz"),
    }
    test = np.load(HERE / "test.npz")
    print(f"Fashion-MNIST, {len(test['label'])} test images, one thread, timed from Python\n")
    print(f"{'':4} {'top-1':>7} {'as Keras':>9} {'RAM':>10} {'weights':>10} {'per image':>10}")
    for precision, model in models.items():
        classes, seconds = classify(model, test["image"])
        accuracy = np.mean(classes == test["label"])
        agreement = np.mean(classes == test["keras_prediction"])
        print(
            f"{precision} {accuracy:7.1%} {agreement:9.1%} {model.memory.ram:8,} B "
            f"{model.memory.weights:8,} B {seconds * 1e6:7.0f} us"
        )


if __name__ == "__main__":
    main()
