"""Modules that eager quantization has converted, whose quantized tensors export cannot hold.

Each such tensor is stood in for by the floats that it means, and each operator is its float form
followed by fake quantization.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.ao.quantization.fx._decomposed  # defines quantized_decomposed
from torch.nn import functional
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.weak import WeakIdKeyDictionary

from npu_mlir.diagnostics import CompileError

_RANGES = {torch.quint8: (0, 255), torch.qint8: (-128, 127)}
_TORCHSCRIPT_DTYPES = {12: torch.qint8, 13: torch.quint8}
_FIXED = {"sigmoid": (1 / 256, 0), "hardsigmoid": (1 / 256, 0), "tanh": (2 / 256, 128)}
"""Scales of results, with their zero points above the lowest step."""
_FLOAT_FORMS: dict[str, Callable[..., Any]] = {
    "add": torch.add,
    "mul": torch.mul,
    "matmul": torch.matmul,
    "cat": torch.cat,
    "hardswish": functional.hardswish,
    "sigmoid": torch.sigmoid,
    "softmax": torch.softmax,
    "leaky_relu": lambda x, slope, _: functional.leaky_relu(x, slope),
    "layer_norm": functional.layer_norm,
    "group_norm": functional.group_norm,
    "batch_norm2d": lambda x, scale, shift, mean, variance, epsilon: functional.batch_norm(
        x, mean, variance, scale, shift, eps=epsilon
    ),
}
_PRODUCTS = ("linear", "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d")


class Grid(NamedTuple):
    scale: Any
    zero_point: Any
    low: int
    high: int


class Int8:
    def __init__(self) -> None:
        self._grids = WeakIdKeyDictionary()

    def call(self, run: Any, name: str, function: Any, args: Any, kwargs: Any) -> Any:
        """Any operator, by way of `run`."""

        def rounded(x: Any, grid: Grid) -> Any:
            self._grids[x := run(torch.fake_quantize_per_tensor_affine, x, *grid)] = grid
            return x

        keys = sorted(kwargs, key=lambda key: key.endswith(("scale", "zero_point", "dtype")))
        operands = [*args, *map(kwargs.get, keys)]
        if name in ("quantize_per_tensor", "quantize_per_channel"):
            x, *steps, dtype = operands
            if (dtype := _TORCHSCRIPT_DTYPES.get(dtype, dtype)) not in _RANGES:
                raise CompileError(f"cannot quantize to {dtype}; use quint8 or qint8")
            if name == "quantize_per_channel":
                steps = [steps[0].float(), steps[1].int(), steps[2]]
                return run(torch.fake_quantize_per_channel_affine, x, *steps, *_RANGES[dtype])
            return rounded(x, Grid._make((*steps, *_RANGES[dtype])))
        if name == "dequantize":
            return args[0].clone()
        grid = next(filter(None, map(self._grid, tree_leaves(args))), None)
        if name.startswith("quantized::") and name != "quantized::relu6":
            kind = name.removeprefix("quantized::").removesuffix("_relu")
            if grid is None or kind not in (*_FLOAT_FORMS, *_PRODUCTS):
                raise CompileError(
                    f"{name} is not supported; compile the module from before convert, "
                    "or the float one with calibration data"
                )
            *operands, scale, zero_point = operands
            form = _product(run, kind, operands.pop()) if kind in _PRODUCTS else _FLOAT_FORMS[kind]
            result = form(*operands).relu() if name.endswith("_relu") else form(*operands)
            return rounded(result, grid._replace(scale=scale, zero_point=zero_point))
        if grid is None:
            return run(function, *args, **kwargs)
        facts = {"is_quantized.__get__": True, "is_quantized": True, "prim::is_quantized": True}
        facts |= {"q_scale": grid.scale, "q_zero_point": grid.zero_point}
        if name in facts:
            return facts[name]
        if name in _FIXED:
            grid = grid._replace(scale=_FIXED[name][0], zero_point=grid.low + _FIXED[name][1])
        result = run(functional.relu6 if name == "quantized::relu6" else function, *args, **kwargs)
        if result is args[0]:
            return result.copy_(rounded(result, grid))
        return tree_map_only(
            torch.Tensor, lambda x: rounded(x, grid) if x.is_floating_point() else x, result
        )

    def _grid(self, value: Any) -> Grid | None:
        return self._grids.get(value) if torch.is_tensor(value) else None


def _product(run: Any, kind: str, packed: Any) -> Callable[[Any], Any]:
    is_transposed = "transpose" in kind
    with _disable_current_modes():
        weights, bias = getattr(torch.ops.quantized, f"{kind}_unpack")(packed)
        integers = weights.int_repr().contiguous()
        if weights.qscheme() == torch.per_tensor_affine:
            dequantize = torch.ops.quantized_decomposed.dequantize_per_tensor
            grid = [weights.q_scale(), weights.q_zero_point()]
        else:
            dequantize = torch.ops.quantized_decomposed.dequantize_per_channel
            grid = [weights.q_per_channel_scales(), weights.q_per_channel_zero_points()]
            grid.append(weights.q_per_channel_axis())
    real = run(dequantize, integers, *grid, -128, 127, torch.int8)
    options = {}
    if kind != "linear":
        names = ["stride", "padding", "dilation", *["output_padding"] * is_transposed]
        options = {name: getattr(packed, name)()[2 - integers.ndim :] for name in names}
        options["groups"] = packed.groups()
    return lambda x: getattr(functional, kind)(x, real, bias, **options)
