"""The `fold-normalization` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.files import StrPath
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.op import constant_value, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import I8, Value, shape_of
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.passes.camera.affine import channel_affine
from npu_mlir.passes.camera.inputs import CameraInput, InputSource, camera_inputs
from npu_mlir.passes.pipeline.per_layer import PerLayer, layer_bits


@dataclass(frozen=True)
class FoldNormalization(Pass):
    """Rescales the channels of a first convolution, so that a step of a pixel is the same in each.

    It runs before quantization and leaves the model's inputs as they are. `fuse-first-layer` can
    then keep the quantized weights, where it would otherwise have to round them a second time.
    With `rounds`, the rescaled image gets the type that spans all pixels, and needs no range.
    """

    name = "fold-normalization"
    changes_numbers = True
    config: str | StrPath | None = None
    input_source: InputSource = None
    layer_precision: PerLayer = None
    rounds: bool = False

    def run(self, function: Function) -> None:
        pinned = layer_bits(function, self.layer_precision)
        for camera in camera_inputs(function, self.config, self.input_source):
            found = _first_convolution(function.inputs[camera.name], camera)
            if found and camera.regions is None and pinned.get(found[0], 8) == 8:
                _fold(*found, camera.name, self.rounds)
        erase_dead(function.walk())


def _first_convolution(image: Value, camera: CameraInput) -> tuple[tf.Conv2D, Array] | None:
    """The convolution, and what pixels of 0 and of 255 are in each channel that it reads."""
    channels, axis = camera.shape[3], 1 if camera.channels_first else 3
    ends = (np.array([[0], [255]]) - camera.block.mean[:channels]) * camera.block.scale[:channels]
    while (user := sole_user(image)) is not None:
        if isinstance(user, tf.Conv2D) and user.groups == 1:
            return (user, ends) if shape_of(user.input) == camera.shape and axis == 3 else None
        if isinstance(user, tf.Transpose):
            axis = user.perm.index(axis)
        elif affine := channel_affine(user, image, axis):
            ends = ends * affine[0] + affine[1]
        else:
            break
        image = user.results[0]
    return None


def _fold(conv: tf.Conv2D, ends: Array, input_name: str, rounds: bool) -> None:
    steps, filter = (ends[1] - ends[0]) / 255, constant_value(conv.filter)
    if filter is None or not steps.all() or np.allclose(steps, steps[0], rtol=1e-6, atol=0):
        return
    ratios = steps / np.abs(steps).max()
    b = tf.Builder(conv, named(f"{input_name.removesuffix(':0')}/aipp"))
    image, reach = b.with_constant(tf.Mul, conv.input, 1 / ratios), ends / ratios
    element = Quant.covering(float(reach.min()), float(reach.max()), I8)
    conv.operands[0] = b.fake_quantize(image, element) if rounds else image
    conv.operands[1] = b.constant(filter * ratios[:, None])
