"""Well-known image classifiers with seeded random weights and batch norm already folded."""

import math
from collections.abc import Callable

import numpy as np

from npu_mlir.frontends.graph import Graph, Tensor
from npu_mlir.numerics.quantization import Array

CLASSES = 1000


class _Network:
    def __init__(self, batch: int, side: int, two_of_four: bool) -> None:
        self.graph, self._rng, self._two_of_four = Graph(), np.random.default_rng(0), two_of_four
        self.image = self.graph.input("image", (batch, side, side, 3))

    def weights(self, *shape: int) -> Array:
        values = self._rng.standard_normal(shape, np.float32) / math.sqrt(math.prod(shape[:-1]))
        if self._two_of_four and shape[-2] % 4 == 0:
            values[..., 1::2, :] = 0
        return values

    def conv(self, x: Tensor, channels: int | None, side: int = 1, stride: int = 1) -> Tensor:
        """Without `channels`, it is depthwise."""
        filter = self.weights(side, side, x.shape[3] if channels else 1, channels or x.shape[3])
        bias, half = self._rng.normal(0, 0.1, filter.shape[3]), side // 2
        return self.graph.conv2d(x, filter, bias, strides=stride, padding=(half, half, half, half))

    def conv_relu(self, x: Tensor, channels: int | None, side: int = 1, stride: int = 1) -> Tensor:
        return self.graph.relu(self.conv(x, channels, side, stride))

    def classify(self, x: Tensor) -> Graph:
        features = self.graph.reshape(self.graph.mean(x, (1, 2)), (x.shape[0], x.shape[3]))
        self.graph.output("logits", self.graph.dense(features, self.weights(x.shape[3], CLASSES)))
        return self.graph


def _resnet(net: _Network, blocks: tuple[int, ...], bottlenecks: bool) -> Graph:
    x = net.conv_relu(net.image, 64, 7, 2)
    x = net.graph.pool("max", x, 3, strides=2, padding=(1, 1, 1, 1))
    for stage, count in enumerate(blocks):
        width = 64 << stage
        outputs = 4 * width if bottlenecks else width
        for stride in [2 if stage else 1, *[1] * (count - 1)]:
            is_alike = stride == 1 and x.shape[3] == outputs
            shortcut = x if is_alike else net.conv(x, outputs, 1, stride)
            x = net.conv_relu(net.conv_relu(x, width) if bottlenecks else x, width, 3, stride)
            x = net.graph.relu(
                net.graph.add(net.conv(x, outputs, 1 if bottlenecks else 3), shortcut)
            )
    return net.classify(x)


def _mobilenet_v1(net: _Network) -> Graph:
    x = net.conv_relu(net.image, 32, 3, 2)
    for channels in (64, 128, 128, 256, 256, *[512] * 6, 1024, 1024):
        stride = 2 if channels > max(x.shape[3], 64) else 1
        x = net.conv_relu(net.conv_relu(x, None, 3, stride), channels)
    return net.classify(x)


def _mobilenet_v2(net: _Network) -> Graph:
    x = net.conv(net.conv_relu(net.conv_relu(net.image, 32, 3, 2), None, 3), 16)
    stages = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
    for channels, count, first_stride in stages:
        for stride in [first_stride, *[1] * (count - 1)]:
            y = net.conv(net.conv_relu(net.conv_relu(x, 6 * x.shape[3]), None, 3, stride), channels)
            x = net.graph.add(x, y) if y.shape == x.shape else y
    return net.classify(net.conv_relu(x, 1280))


NETWORKS: dict[str, Callable[[_Network], Graph]] = {
    "ResNet-18": lambda net: _resnet(net, (2, 2, 2, 2), bottlenecks=False),
    "ResNet-50": lambda net: _resnet(net, (3, 4, 6, 3), bottlenecks=True),
    "MobileNetV1": _mobilenet_v1,
    "MobileNetV2": _mobilenet_v2,
}


def network(name: str, batch: int = 1, side: int = 224, two_of_four: bool = False) -> Graph:
    """One of `NETWORKS`, from `image` to `logits`. `two_of_four` zeroes every second input."""
    return NETWORKS[name](_Network(batch, side, two_of_four))
