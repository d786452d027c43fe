"""The `fuse-first-layer` pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from npu_mlir.diagnostics import warn
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.dialects.npu.products import accumulator_scales
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, remark
from npu_mlir.ir.op import constant_value, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import I8, I32, Value, type_of
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics.camera import FRACTION_BITS
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.numerics.weights import weight_type
from npu_mlir.passes.pipeline.set_target import use_target
from npu_mlir.targets import Target, TargetLike


@dataclass(frozen=True)
class FuseFirstLayer(Pass):
    """Makes AIPP, the quantize and the first convolution one op that reads pixels.

    A chip with an AIPP unit needs `enable`, `small_channel` and first-layer quantization among its
    features. Elsewhere `enable` is on by default, except beside vector kernels. Where the
    convolution stays apart, AIPP still takes over the quantize, unless the chip rules that out
    and `integer_io` does not insist. With `byte_padding`, an image stays apart unless a pixel can
    stand for its padding.
    """

    name = "fuse-first-layer"
    changes_numbers = True
    target: TargetLike | None = None
    enable: bool | None = None
    small_channel: bool = False
    integer_io: bool = False
    byte_padding: bool = False

    def missing_conditions(self, target: Target) -> list[str]:
        if not _has_aipp_unit(target) and self.enable is None:
            reason = "its vector kernels are faster apart"
            needed = f"enable_first_layer_quantization is off on {target.name}, since {reason}"
            return [needed] if target.is_vector and not target.npu else []
        conditions = {"enable_first_layer_quantization is off": self.enable}
        if _has_aipp_unit(target):
            conditions["small_channel is off"] = self.small_channel
            is_offered = "first_layer_quantization" in target.features
            conditions[f"{target.name} has no first-layer quantization"] = is_offered
        return [condition for condition, holds in conditions.items() if not holds]

    def run(self, function: Function) -> None:
        missing = self.missing_conditions(target := use_target(function, self.target))
        keeps_floats = missing and _has_aipp_unit(target) and not self.integer_io
        for aipp in [op for op in function.walk() if isinstance(op, npu.Aipp)]:
            reasons = missing or _fuse(aipp, self.byte_padding)
            for reason in reasons:
                remark(aipp, f"is not fused with the first convolution: {reason}")
            if reasons and self.enable:
                cause = f"layer '{layer_name(aipp)}': {'; '.join(reasons)}"
                warn(f"enable_first_layer_quantization has no effect on {cause}")
            if reasons and not keeps_floats:
                _absorb_quantize(aipp)
        erase_dead(function.walk())


def _has_aipp_unit(target: Target) -> bool:
    return target.npu is not None and "aipp" in target.features


def _absorb_quantize(aipp: npu.Aipp) -> None:
    cast = sole_user(aipp.result)
    if isinstance(cast, npu.Convert) and cast.quantizes and not aipp.clamp:
        merged = aipp.with_(element=cast.element, clamp=cast.clamp, ties_away=cast.ties_away)
        cast.result.replace_all_uses_with(npu.Builder.before(aipp)(merged))


def _fuse(aipp: npu.Aipp, byte_padding: bool) -> list[str]:
    """Fuses, or says what stands in the way."""
    image = aipp.result
    while isinstance(conv := sole_user(image), npu.Convert) and _only_rounds(conv):
        image = conv.result
    if aipp.region is not None:
        return ["the resizer has to make its image first"]
    if conv is None:
        return ["the image has several readers"]
    if type(conv) is not npu.Conv or conv.groups > 1 or conv.residual is not None or aipp.clamp:
        return [f"the image goes to {conv.name}, not straight to a plain convolution"]
    if not type_of(image).quant or type_of(image).dtype != I8 or not aipp.type.is_float:
        return ["the convolution does not read int8"]
    stored, bias = constant_value(conv.weights), constant_value(conv.bias)
    if stored is None or bias is None or not all(aipp.scale):
        return ["the weights are not constant, or a channel's scale is zero"]
    seen = _borders(aipp)[[any(aipp.margins), any(conv.padding)]].round()
    if byte_padding and (seen != seen.clip(0, 255)).any():
        return ["no pixel from 0 to 255 stands for its padding"]
    b = npu.Builder.before(conv)
    if (fields := _folded(aipp, conv, stored, bias, b)) is None:
        return ["with the mean or the padding value folded in, the sums would overflow"]
    geometry = {name: getattr(conv, name) for name in ("strides", "dilations", "padding")}
    fields |= aipp.camera_fields() | geometry
    conv.result.replace_all_uses_with(
        b(npu.AippConv(**fields, element=conv.element, clamp=conv.clamp))
    )
    remark(conv, "reads the camera's bytes itself")
    return []


def _only_rounds(cast: npu.Convert) -> bool:
    return not cast.clamp and (cast.type.is_float or cast.type.quant is not None)


def _borders(aipp: npu.Aipp) -> Array:
    """The pixels that stand for the margins, and for the convolution's padding."""
    return np.array([aipp.mean + np.divide(aipp.fills, aipp.scale), aipp.mean])


def _folded(
    aipp: npu.Aipp, conv: npu.Conv, stored: Array, stored_bias: Array, b: npu.Builder
) -> dict[str, Any] | None:
    """w * (pixel - mean) * scale is (w * scale) * pixel, less a constant that joins the bias."""
    bias = stored_bias * accumulator_scales(conv.input, conv.weights, len(stored))
    stored, element, step = _scaled_weights(conv, stored, bias, np.array(aipp.scale))
    steps = stored.astype(np.int64) - element.zero_points[0]
    sum_scales = step * np.broadcast_to(element.scales, len(stored))
    bias = np.rint(bias / sum_scales - (steps * aipp.mean).sum((1, 2, 3)))
    borders = _borders(aipp)
    largest = np.abs(bias) + np.abs(steps).sum((1, 2, 3)) * max(255, np.abs(borders).max())
    if largest.max() >= 1 << 31 or np.abs(borders).max() >= 1 << 22:
        return None
    margin, padding = np.rint(np.ldexp(borders, FRACTION_BITS)).astype(np.int64).tolist()
    operands = {"weights": b.constant(stored, element), "bias": b.constant(bias, I32)}
    borders_seen = {"margin_pixel": margin, "padding_pixel": padding}
    return operands | borders_seen | _rescale(conv.result, sum_scales, conv.shift is None)


def _scaled_weights(
    conv: npu.Conv, stored: Array, bias: Array, scale: Array
) -> tuple[Array, Quant, float]:
    """The weights for pixels, their type, and the real value that a step of a pixel then has."""
    element, step = quant_of(conv.weights), float(np.abs(scale).max())
    if np.allclose(scale, step, rtol=1e-5, atol=0):
        return stored, element, step
    remark(conv, "has its weights rounded again, since the image's channels differ in scale")
    real = element.dequantize(stored) * (scale / step)
    element = weight_type(np.moveaxis(real, 0, -1), bias, Quant.of(I8, step)).along(0)
    return element.quantize(real), element, step


def _rescale(result: Value, sum_scales: Array, by_floats: bool) -> dict[str, Array]:
    output = type_of(result).quant
    ratios = sum_scales / (output.scale if output else 1.0)
    if by_floats:
        return {"multiplier": ratios.astype(np.float32)}
    return dict(zip(("multiplier", "shift"), fixed.split(ratios), strict=True))
