"""Compiles networks of keras.applications from .keras files, and compares them with Keras in fp32.

    python benchmarks/keras_applications.py [NAME ...]

The weights are seeded. Batch norms take their statistics from noise, since with those of a fresh
network the signal dies out, and any output would match.
"""

import sys
import tempfile
from pathlib import Path

import keras
import numpy as np

import npu_mlir

NAMES = ("MobileNetV3Small", "EfficientNetB0", "DenseNet121", "Xception")
SHAPE = (96, 96, 3)
LEAST_DECIBELS = 60


def seeded(name, images):
    keras.utils.set_random_seed(0)
    build = getattr(keras.applications, name)
    network = build(weights=None, input_shape=SHAPE, classifier_activation=None)
    for layer in network.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    network(images, training=True)
    return network


def decibels(name):
    """The error against the part of the output that depends on the image."""
    images = np.random.default_rng(0).uniform(0, 255, (4, *SHAPE)).astype(np.float32)
    network = seeded(name, images)
    with tempfile.TemporaryDirectory() as folder:
        network.save(path := Path(folder, "network.keras"))
        model = npu_mlir.compile(path)
    (input,), (output,) = model.inputs, model.outputs
    expected = np.asarray(network(images), np.float64)
    actual = np.concatenate([model.run({input: image[None]})[output] for image in images])
    return 10 * np.log10(expected.var(0).mean() / np.square(actual - expected).mean())


def main():
    failed = False
    for name in sys.argv[1:] or NAMES:
        ratio = decibels(name)
        failed |= not ratio >= LEAST_DECIBELS
        print(f"{name}: {ratio:.0f} dB", flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
