"""The tf ops in PyTorch, for their gradients. Each tensor has a further first axis, of samples."""

from collections.abc import Callable
from functools import singledispatch

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from npu_mlir.dialects import tf
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.types import F32, shape_of, type_of
from npu_mlir.numerics import hadamard

_UNARY: dict[str, Callable[[Tensor], Tensor]] = {
    **{name: getattr(torch, name) for name in ("abs", "neg", "square", "exp", "log", "log1p")},
    **{name: getattr(torch, name) for name in ("sqrt", "rsqrt", "sin", "cos", "erf", "tanh")},
    **{name: getattr(functional, name) for name in ("sigmoid", "softplus", "softsign", "gelu")},
    "hard_swish": functional.hardswish,
    "swish": functional.silu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
}
_BINARY: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    **{name: getattr(torch, name) for name in ("add", "sub", "mul", "div")},
    "max": torch.maximum,
    "min": torch.minimum,
    "squared_difference": lambda a, b: (a - b).square(),
    "prelu": lambda x, slope: torch.where(x < 0, x * slope, x),
}


@singledispatch
def apply(op: TensorOp, *operands: Tensor) -> Tensor:
    raise NotImplementedError(op.name)


def has_gradient(op: TensorOp) -> bool:
    if op.type.dtype != F32 or not op.type.size:
        return False
    if type(op) not in (tf.LeakyRelu, tf.Elu) and isinstance(op, tf.Unary | tf.Binary):
        return op.function in _UNARY | _BINARY
    if isinstance(op, tf.GatherV2 | tf.Resize):
        return isinstance(op, tf.Resize) or constant_value(op.indices) is not None
    return apply.dispatch(type(op)) is not apply.dispatch(TensorOp)


def _aligned(op: TensorOp, operands: tuple[Tensor, ...]) -> list[Tensor]:
    """With the result's rank, so that they broadcast."""
    return [x.reshape(len(x), *[1] * (op.type.rank + 1 - x.ndim), *x.shape[1:]) for x in operands]


def _shifted(axes: tuple[int, ...]) -> list[int]:
    return [axis + 1 for axis in axes]


def _planes(images: Tensor, padding: tuple[int, ...] = (), value: float = 0) -> Tensor:
    """As PyTorch's NCHW, with the channels still last in memory."""
    planes = images.flatten(0, 1).permute(0, 3, 1, 2)
    return (
        functional.pad(planes, (*padding[2:], *padding[:2]), value=value)
        if any(padding)
        else planes
    )


def _images(op: TensorOp, planes: Tensor) -> Tensor:
    return planes.permute(0, 2, 3, 1).reshape(-1, *op.type.shape)


@apply.register
def _(op: tf.MatMul, x: Tensor, filter: Tensor, bias: Tensor | None = None) -> Tensor:
    return x @ filter[0] if bias is None else x @ filter[0] + bias[0]


@apply.register
def _(op: tf.Conv2D, x: Tensor, filter: Tensor, bias: Tensor | None = None) -> Tensor:
    is_even = op.padding[::2] == op.padding[1::2]
    planes, padding = (_planes(x), op.padding[::2]) if is_even else (_planes(x, op.padding), (0, 0))
    weights = filter[0].permute(3, 0, 1, 2).contiguous().permute(0, 3, 1, 2)
    row = None if bias is None else bias[0]
    geometry = op.strides, padding, op.dilations, op.groups
    return _images(op, functional.conv2d(planes, weights, row, *geometry))


@apply.register
def _(op: tf.BatchMatMulV2, *operands: Tensor) -> Tensor:
    return torch.matmul(*_aligned(op, operands))


@apply.register
def _(op: tf.MaxPool, x: Tensor) -> Tensor:
    planes = _planes(x, op.padding, -np.inf)
    return _images(op, functional.max_pool2d(planes, op.ksize, op.strides, 0, op.dilations))


@apply.register
def _(op: tf.AvgPool, x: Tensor) -> Tensor:
    def summed(images: Tensor) -> Tensor:
        planes, channels = _planes(images, op.padding), images.shape[-1]
        ones = torch.ones(channels, 1, *op.ksize)
        return functional.conv2d(planes, ones, None, op.strides, 0, op.dilations, channels)

    return _images(op, summed(x) / summed(torch.ones_like(x[:1, :1, ..., :1])))


@apply.register
def _(op: tf.Resize, x: Tensor) -> Tensor:
    """It is linear along each axis, so its matrices are what it makes of the identity."""
    _, height, width, _ = shape_of(op.input)
    rows, columns = np.eye(height, dtype=F32), np.eye(width, dtype=F32)
    down = op.evaluate(rows[None, :, None].repeat(width, 2))[0, :, 0]
    across = op.evaluate(columns[None, None].repeat(height, 1))[0, 0]
    return torch.einsum("snhwc,yh,xw->snyxc", x, torch.tensor(down), torch.tensor(across))


@apply.register
def _(op: tf.Unary, x: Tensor) -> Tensor:
    if isinstance(op, tf.LeakyRelu | tf.Elu):
        function = functional.elu if isinstance(op, tf.Elu) else functional.leaky_relu
        return function(x, op.parameter)
    return _UNARY[op.function](x)


@apply.register
def _(op: tf.Binary, *operands: Tensor) -> Tensor:
    return _BINARY[op.function](*_aligned(op, operands))


@apply.register
def _(op: tf.Clamp, x: Tensor) -> Tensor:
    return x.relu() if op.bounds == (0, np.inf) else x.clamp(*op.bounds)


@apply.register
def _(op: tf.SelectV2, *operands: Tensor) -> Tensor:
    return torch.where(*_aligned(op, operands))


@apply.register
def _(op: tf.Sum | tf.Mean | tf.Max | tf.Min, x: Tensor) -> Tensor:
    function = {"sum": x.sum, "mean": x.mean, "max": x.amax, "min": x.amin}[op.function]
    return function(_shifted(op.axes), keepdim=True) if op.axes else x


@apply.register
def _(op: tf.Softmax, x: Tensor) -> Tensor:
    scores = x * op.beta
    logs = scores - scores.logsumexp(_shifted(op.axes), keepdim=True)
    return logs if op.log else logs.exp()


@apply.register
def _(op: tf.LayerNorm, x: Tensor) -> Tensor:
    variance, mean = torch.var_mean(x, _shifted(op.axes), correction=0, keepdim=True)
    return (x - mean) * (variance + op.epsilon).rsqrt()


@apply.register
def _(op: tf.Hadamard, x: Tensor) -> Tensor:
    matrix = torch.tensor(hadamard.matrix(op.block))
    return ((x * torch.tensor(op.factors)).reshape(-1, op.block) @ matrix).reshape(x.shape)


@apply.register
def _(op: tf.Reshape, x: Tensor) -> Tensor:
    return x.reshape(len(x), *op.type.shape)


@apply.register
def _(op: tf.Transpose, x: Tensor) -> Tensor:
    return x.permute(0, *_shifted(op.perm))


@apply.register
def _(op: tf.ConcatV2, *operands: Tensor) -> Tensor:
    count = max(map(len, operands))
    return torch.cat([x.expand(count, *x.shape[1:]) for x in operands], op.axis + 1)


@apply.register
def _(op: tf.PadV2, x: Tensor) -> Tensor:
    widths = [n for pair in zip(op.before[::-1], op.after[::-1], strict=True) for n in pair]
    return functional.pad(x, widths, value=op.value)


@apply.register
def _(op: tf.StridedSlice | tf.BroadcastTo | tf.GatherV2, x: Tensor, *_: Tensor) -> Tensor:
    source = type_of(op.input)
    known = [array for array in map(constant_value, op.operands[1:]) if array is not None]
    places = op.evaluate(np.arange(source.size).reshape(source.shape), *known)
    return x.reshape(len(x), -1)[:, torch.tensor(places.ravel())].reshape(-1, *op.type.shape)
