"""Fake and real quantization, as casts that keep their ranges."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx.traceback import annotate

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.torch.grids import NARROWS
from npu_mlir.frontends.torch.operators.folding import folding

_STORAGE = (torch.uint8, torch.int8, torch.int16)


def observed_fake_quantize(
    x: Any,
    observer_on: Any,
    fake_quant_on: Any,
    running_min: Any,
    running_max: Any,
    scale: Any,
    zero_point: Any,
    averaging_const: float,
    quant_min: int,
    quant_max: int,
    ch_axis: int,
    per_row_fake_quant: bool = False,
    symmetric_quant: bool = False,
) -> Any:
    """The fused operator of quantization-aware training, without its observer."""
    if not fake_quant_on:
        return x
    if symmetric_quant and quant_min < 0:
        # It shifts the zero of weights that have one sign, which `convert` undoes.
        with folding(scale, zero_point):
            reach = torch.maximum(zero_point - quant_min, quant_max - zero_point) * scale
            scale = torch.where(zero_point == 0, scale, 2 * reach / (quant_max - quant_min))
            zero_point = torch.zeros_like(zero_point)
    if per_row_fake_quant:
        grid = scale, zero_point, ch_axis
        return torch.fake_quantize_per_channel_affine(x, *grid, quant_min, quant_max)
    return torch.fake_quantize_per_tensor_affine(x, scale, zero_point, quant_min, quant_max)


def quantize(
    x: Any, scale: Any, zero_point: Any, axis: int | None, low: int, high: int, dtype: Any
) -> Any:
    """Where the steps are fewer than the storage type has, a clamp comes first."""
    scale, zero_point = _grid(scale, zero_point, dtype, axis)
    if (low, high) != (torch.iinfo(dtype).min, torch.iinfo(dtype).max) and dtype in _STORAGE:
        shape = () if axis is None else [-1] + [1] * (x.ndim - 1 - axis % x.ndim)
        with folding(scale, zero_point):
            least, most = (((n - zero_point.float()) * scale).reshape(shape) for n in (low, high))
        if axis is None:
            with annotate({NARROWS: True}):
                x = _onnx("Clip", [x, least, most], x.dtype)
        else:
            x = x.maximum(least).minimum(most)
    return _onnx("QuantizeLinear", [x, scale, zero_point], dtype, axis=axis or 0)


def dequantize(x: Any, scale: Any, zero_point: Any, axis: int | None, *_: Any, **__: Any) -> Any:
    grid = _grid(scale, zero_point, x.dtype, axis)
    return _onnx("DequantizeLinear", [x, *grid], torch.float32, axis=axis or 0)


def fake_quantize(
    x: Any, scale: Any, zero_point: Any, axis: int | None, quant_min: int, quant_max: int, *_: Any
) -> Any:
    if quant_max > torch.iinfo(torch.int16).max and quant_min >= 0:  # there is no uint16
        zero_point, quant_min, quant_max = (n - 2**15 for n in (zero_point, quant_min, quant_max))
    for dtype in _STORAGE:
        if torch.iinfo(dtype).min <= quant_min and quant_max <= torch.iinfo(dtype).max:
            integers = quantize(x, scale, zero_point, axis, quant_min, quant_max, dtype)
            return dequantize(integers, scale, zero_point, axis)
    raise CompileError(f"cannot quantize to {quant_min}..{quant_max}; use 16 bits or fewer")


def per_tensor(function: Callable[..., Any]) -> Callable[..., Any]:
    def without_axis(x: Any, scale: Any, zero_point: Any, *rest: Any, **named: Any) -> Any:
        return function(x, scale, zero_point, None, *rest, **named)

    return without_axis


def _grid(scale: Any, zero_point: Any, dtype: Any, axis: int | None) -> list[Any]:
    shape = () if axis is None else (-1,)
    with folding(scale, zero_point):
        scale = torch.as_tensor(scale).float().reshape(shape)
        zero_point = torch.zeros_like(scale) if zero_point is None else torch.as_tensor(zero_point)
        return [scale, zero_point.double().round().to(dtype).reshape(shape)]


def _onnx(kind: str, inputs: Sequence[Any], dtype: Any, **attributes: Any) -> Any:
    """An elementwise node."""
    shape = inputs[0].shape
    return torch.onnx.ops.symbolic(kind, inputs, attributes, dtype=dtype, shape=shape)
