"""TensorFlow's volumes, crops, patches and pooling indices."""

import numpy as np
import pytest
from support import need
from tensorflow_support import check_graph, noise

tf = need("tensorflow")


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_volumes(padding, tmp_path):
    def build(x):
        filter, strides = noise(3, 2, 3, 3, 4), [1, 2, 1, 3, 1]
        y = tf.nn.conv3d(x, filter, strides, padding)
        return [
            y,
            tf.nn.conv3d_transpose(y, filter, [2, 6, 5, 7, 3], strides, padding),
            tf.nn.convolution(x, filter, padding=padding, dilations=[2, 1, 2]),
            tf.nn.max_pool3d(x, [3, 2, 2], [2, 1, 3], padding),
            tf.nn.avg_pool3d(x, [3, 2, 2], [2, 1, 3], padding),
            tf.extract_volume_patches(x, [1, 2, 3, 2, 1], strides, padding),
        ]

    check_graph(tmp_path, build, (2, 6, 5, 7, 3))


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_patches_and_indices(padding, tmp_path):
    def build(x):
        pool = tf.function(tf.nn.max_pool_with_argmax, autograph=False)
        return [
            tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 1, 1], [1, 1, 3, 1], padding),
            pool(tf.nn.relu(x), [3, 2], [2, 1], padding),
            pool(x, 2, 2, padding, include_batch_in_index=True)[1],
        ]

    check_graph(tmp_path, build, (2, 5, 7, 3), decibels=150)


@pytest.mark.parametrize(("method", "size"), [("bilinear", (3, 4)), ("nearest", (1, 5))])
def test_crop_and_resize(method, size, tmp_path):
    def build(x):
        moving = tf.reshape(x, (-1, 4))[:6] * 0.4 + [0.2, 0.2, 0.8, 0.8]
        boxes = tf.concat([moving, np.float32([[0, 0, 1, 1], [0.1, 1, 1, 0.3]])], 0)
        return tf.image.crop_and_resize(x, boxes, [1, 0] * 4, size, method, -3.0)

    check_graph(tmp_path, build, (2, 6, 7, 2))
