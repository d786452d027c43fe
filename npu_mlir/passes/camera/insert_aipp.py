"""The `insert-aipp` pass."""

from dataclasses import dataclass, replace

import numpy as np
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr

from npu_mlir.diagnostics import CompileError, note, warn
from npu_mlir.dialects import npu, quant, tf
from npu_mlir.files import StrPath
from npu_mlir.ir.function import NAME, Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.op import TensorOp, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import F32, Value, type_of
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.camera.affine import channel_affine
from npu_mlir.passes.camera.inputs import CameraInput, InputSource, camera_inputs
from npu_mlir.passes.pipeline.set_target import use_target
from npu_mlir.passes.simplify.canonicalize import Canonicalize
from npu_mlir.passes.simplify.sink_transposes import SinkTransposes
from npu_mlir.targets import Target, TargetLike

MISMATCH = 4  # ranges that differ by this factor come from different normalizations


@dataclass(frozen=True)
class InsertAipp(Pass):
    """Turns inputs into a camera's bytes, as the AIPP file `config` and `input_source` say.

    Arithmetic on each channel that follows joins the new op. With no config, the pyramid and the
    resizer give YUV less 128, in steps of 1/128 or, with `own_scales`, of the model's input scale.
    """

    name = "insert-aipp"
    changes_numbers = True
    config: str | StrPath | None = None
    input_source: InputSource = None
    target: TargetLike | None = None
    own_scales: bool = True

    def run(self, function: Function) -> None:
        cameras = self.cameras(function)
        target = use_target(function, self.target)
        for camera in cameras:
            self._check(camera, target)
            _insert(function, camera)
        if any(camera.channels_first for camera in cameras):
            SinkTransposes().run(function)
            Canonicalize().run(function)
        rewrite(function, _absorb_arithmetic)
        for op in function.walk():
            if isinstance(op, npu.Aipp):
                _check_range(op, function)

    def cameras(self, function: Function) -> list[CameraInput]:
        """As `run` would insert them, with the means and scales that it would give them."""
        found = camera_inputs(function, self.config, self.input_source)
        return [self._scaled(camera, function.inputs[camera.name]) for camera in found]

    def _check(self, camera: CameraInput, target: Target) -> None:
        block = camera.block
        if target.npu and camera.source not in target.input_sources:
            block.refuse(f"{target.name} has no {camera.source}; drop input_source, and use aipp")
        if block.idle_keys:
            note(f"{block.where}: with these switches, {', '.join(block.idle_keys)} have no effect")
        if camera.shape[3] == 1 and "rgb" in block.format and not block.colours.matrix:
            warn(f"{block.where}: input '{camera.name}' gets one colour; for gray, set csc_switch")

    def _scaled(self, camera: CameraInput, argument: Value) -> CameraInput:
        if camera.is_configured:
            return camera
        type, own = type_of(argument), _quant_of_input(argument) if self.own_scales else None
        is_real = type.is_float or type.quant is not None
        step = own.scale if own else camera.block.scale[0] if is_real else 1.0
        mean = 0.0 if type.dtype.kind == "u" and not is_real else camera.block.mean[0]
        note(f"input '{camera.name}' gets (YUV - {mean:g}) * {step:g}; an aipp config changes that")
        return replace(camera, block=replace(camera.block, mean=(mean,) * 4, scale=(step,) * 4))


def _quant_of_input(value: Value) -> Quant | None:
    """The type that an input has, or is rounded to before anything is computed from it."""
    while not (found := type_of(value).quant):
        user = sole_user(value)
        if not isinstance(user, TensorOp) or not (user.moves_data or isinstance(user, quant.QCast)):
            return None
        value = user.result
    return found


def _insert(function: Function, camera: CameraInput) -> None:
    old, body = function.inputs[camera.name], function.body
    wanted, first = type_of(old), body.first_op
    assert first is not None
    regions = _add_regions(function, camera)
    frames = body.insert_arg(camera.frames.to_attribute(), function.arguments.index(old))
    frames.name_hint = old.name_hint
    b = tf.Builder(first, named(f"{camera.name.removesuffix(':0')}/aipp"))
    image = b(camera.aipp(frames, regions, F32 if wanted.quant else wanted.dtype))
    if wanted.quant:
        image = b.quantize(image, wanted.quant)
    old.replace_all_uses_with(b.transpose(image, (0, 3, 1, 2)) if camera.channels_first else image)
    body.erase_arg(body.args[frames.index + 1])
    function.update_type()


def _add_regions(function: Function, camera: CameraInput) -> Value | None:
    if camera.regions is None:
        return None
    if camera.region_name in (names := function.argument_names):
        raise CompileError(f"the resizer needs the name '{camera.region_name}'; rename that input")
    known = function.op.arg_attrs or [DictionaryAttr({NAME: StringAttr(name)}) for name in names]
    added = DictionaryAttr({NAME: StringAttr(camera.region_name)})
    function.op.arg_attrs = ArrayAttr([*known, added])
    return function.body.insert_arg(camera.regions.to_attribute(), len(names))


def _absorb_arithmetic(op: tf.Binary, b: tf.Builder) -> Value | None:
    for image in op.operands:
        if (aipp := _sole_source(image)) and (affine := channel_affine(op, image, 3)):
            factor, offset = affine
            scale = np.array(aipp.scale) * factor
            if scale.all():
                mean, fill = aipp.mean - offset / scale, aipp.fills * factor + offset
                b.location = aipp.location
                fills = fill.tolist() if any(aipp.margins) and fill.any() else ()
                return b(aipp.with_(mean=mean.tolist(), scale=scale.tolist(), fill=fills))
    return None


def _sole_source(value: Value) -> npu.Aipp | None:
    """Rounding the image only stood for an integer input, which the pixels now are."""
    while sole_user(value) and isinstance(value.owner, quant.QCast | quant.DCast):
        if value.owner.quant.is_narrow:
            return None
        value = value.owner.input
    is_float = sole_user(value) and type_of(value).is_float
    return value.owner if is_float and isinstance(value.owner, npu.Aipp) else None


def _check_range(op: npu.Aipp, function: Function) -> None:
    if (element := _quant_of_input(op.result)) is None or element.dtype.itemsize > 1:
        return
    ends = (np.array([[0], [255]]) - op.mean) * op.scale
    low, high = element.dequantize(np.array(element.limits))
    if not 1 / MISMATCH < np.ptp(ends) / (high - low) < MISMATCH:
        name = function.argument_names[function.arguments.index(op.input)]
        warn(
            f"input '{name}' is quantized for {low:.3g} to {high:.3g}, but its pixels become "
            f"{ends.min():.3g} to {ends.max():.3g}; check that the config normalizes as the "
            "calibration data was"
        )
