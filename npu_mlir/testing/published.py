"""Latencies that the vendors publish, and the same networks compiled for the same chips."""

from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.ir.function import Function
from npu_mlir.passes.pipeline.pipelines import Compile
from npu_mlir.testing.networks import network


def compile_network(
    name: str,
    target: str,
    precision: str = "int8",
    batch: int = 1,
    side: int = 224,
    **options: Any,
) -> ModuleOp:
    """Inputs and outputs take the precision too, since published times leave out their casts."""
    module = network(name, batch, side, options.get("sparsity") == "keep").to_module()
    if precision == "int8":
        images = np.random.default_rng(0).standard_normal((1, batch, side, side, 3), np.float32)
        options |= {"calibration": {"image": images}, "integer_io": True, "effort": "quick"}
    else:
        options |= {"precision": precision, "io_type": precision}
    Compile(target=target, **options).run(Function.main(module))
    return module


class Published(NamedTuple):
    """`ms` is for one batch of 224x224 images. If `is_fitted`, the target was fitted to it."""

    target: str
    network: str
    precision: str
    batch: int
    ms: float
    is_fitted: bool = False
    small_channel: bool = False
    cores: int | None = None

    def compile(self) -> ModuleOp:
        options: dict[str, Any] = {"small_channel": self.small_channel, "cores": self.cores}
        return compile_network(self.network, self.target, self.precision, self.batch, **options)


def _ms(batch: int, images_a_second: int) -> tuple[int, float]:
    return batch, 1000 * batch / images_a_second


# From D-Robotics/rdk_model_zoo and Ascend/ModelZoo-PyTorch, and Ascend's model cards.
PUBLISHED = (
    Published("bernoulli2", "ResNet-18", "int8", 1, 8.87, is_fitted=True, cores=1),
    Published("bernoulli2", "MobileNetV2", "int8", 1, 2.41, is_fitted=True, cores=1),
    Published("bernoulli2", "MobileNetV1", "int8", 1, 3.44, cores=1),
    Published("ascend310", "ResNet-18", "fp16", *_ms(1, 788), is_fitted=True),
    Published("ascend310", "ResNet-18", "fp16", *_ms(4, 1103), is_fitted=True),
    Published("ascend310", "ResNet-18", "fp16", *_ms(8, 1446)),
    Published("ascend310", "ResNet-18", "fp16", *_ms(16, 1510)),
    Published("ascend310", "ResNet-50", "fp16", 1, 2.78),
    Published("ascend310p", "ResNet-18", "fp16", *_ms(1, 2865), is_fitted=True, small_channel=True),
    Published("ascend310p", "ResNet-18", "fp16", *_ms(4, 6822), small_channel=True),
    Published("ascend310p", "ResNet-18", "fp16", *_ms(8, 9450), small_channel=True),
    Published("ascend310p", "ResNet-18", "fp16", *_ms(16, 9706), small_channel=True),
    Published("ascend310p", "ResNet-50", "fp16", *_ms(64, 4250), small_channel=True),
    Published("ascend310p", "ResNet-50", "int8", *_ms(1, 4089), is_fitted=True, small_channel=True),
    Published("ascend310p", "ResNet-50", "int8", *_ms(4, 9492), small_channel=True),
    Published("ascend310p", "ResNet-50", "int8", *_ms(64, 12141), small_channel=True),
    Published("ascend310p", "MobileNetV2", "fp16", *_ms(4, 7072), is_fitted=True),
    Published("ascend310b", "MobileNetV2", "fp16", *_ms(4, 1488), is_fitted=True),
)

# Of TPU-MLIR's own files with int8 ends, and so of its schedules: ms at 500 MHz.
CV181X_MS = {"ResNet-18": 18.26, "MobileNetV1": 7.18, "MobileNetV2": 7.07}
