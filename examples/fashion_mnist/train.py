"""Train the example's CNN, and write it and its sample images beside this script.

Needs the `tensorflow` extra and Debian's `dataset-fashion-mnist`, or a folder with the same files.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras as keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

HERE = Path(__file__).parent
EPOCHS, BATCH = 4, 64
CALIBRATION_IMAGES, TEST_IMAGES = 128, 500


def read_split(folder, split):
    def read(kind, header_bytes):
        content = gzip.decompress((folder / f"{split}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return read("images-idx3", 16).reshape(-1, 28, 28, 1), read("labels-idx1", 8)


def build_model():
    """It takes raw pixels, 0 to 255: the first batch norm learns their scale."""
    layers = keras.layers
    x = image = keras.Input((28, 28, 1))
    for i, (filters, stride) in enumerate([(16, 2), (32, 2), (32, 1)], 1):
        x = layers.Conv2D(filters, 3, stride, "same", use_bias=False, name=f"conv{i}")(x)
        x = layers.BatchNormalization(momentum=0.9, name=f"norm{i}")(x)
        x = layers.ReLU(name=f"relu{i}")(x)
    x = layers.MaxPool2D(2, padding="same", name="pool")(x)
    x = layers.Flatten(name="flatten")(x)
    return keras.Model(image, layers.Dense(10, name="dense")(x), name="cnn")


def train(model, images, labels):
    rate = keras.optimizers.schedules.CosineDecay(5e-3, EPOCHS * len(images) // BATCH)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(rate), loss, ["accuracy"])
    model.fit(images, labels, BATCH, EPOCHS, verbose=2)


def freeze(model):
    """A GraphDef from `image` to `logits`, with its batch norms left for the compiler to fold."""

    @tf.function(input_signature=[tf.TensorSpec((1, 28, 28, 1), name="image")])
    def infer(image):
        return model(image, training=False)

    frozen = convert_variables_to_constants_v2(infer.get_concrete_function())
    graph = frozen.graph.as_graph_def()
    next(node for node in graph.node if node.name == frozen.outputs[0].op.name).name = "logits"
    return graph.SerializeToString(deterministic=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    folder = parser.parse_args().data
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    keras.utils.set_random_seed(0)

    train_images, train_labels = read_split(folder, "train")
    test_images, test_labels = read_split(folder, "t10k")
    model = build_model()
    train(model, train_images, train_labels)
    predicted = model.predict(test_images, 500, verbose=0).argmax(-1)
    print(f"top-1 on all {len(test_labels)} test images: {np.mean(predicted == test_labels):.2%}")

    (HERE / "model.pb").write_bytes(freeze(model))
    np.savez_compressed(HERE / "calibration.npz", image=train_images[:CALIBRATION_IMAGES])
    np.savez_compressed(
        HERE / "test.npz",
        image=test_images[:TEST_IMAGES],
        label=test_labels[:TEST_IMAGES],
        keras_prediction=predicted[:TEST_IMAGES].astype(np.uint8),
    )


if __name__ == "__main__":
    main()
