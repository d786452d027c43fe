"""Choices that data makes, as selections between tensors of one shape."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_map


def both_sides(condition: Any, then: Any, otherwise: Any, operands: Sequence[Any]) -> Any:
    if not torch.is_tensor(condition):
        return (then if condition else otherwise)(*operands)
    chosen = partial(torch.where, condition.reshape(()).bool())
    return tree_map(chosen, then(*operands), otherwise(*operands))


def put(function: Any, x: Any, index: Any, value: Any, *rest: Any) -> Any:
    """Writes under a mask, or at one position that data chooses, become selections."""
    parts = list(index) if isinstance(index, tuple | list) else [index]
    chosen = [(axis, p) for axis, p in enumerate(parts) if not _is_whole(p, function)]
    if len(chosen) != 1 or any(rest) or not torch.is_tensor(chosen[0][1]):
        return function(x, index, value, *rest)
    ((axis, part),), value = chosen, torch.as_tensor(value).to(x.dtype)
    if part.dtype == torch.bool and value.numel() == 1:
        mask, value = part, value.reshape(())
    elif part.dtype in (torch.int32, torch.int64) and part.numel() == 1 and part.ndim < 2:
        positions, length = torch.arange(x.size(axis)), x.size(axis)
        mask = (positions == part) | (positions - length == part)
        if part.ndim == 0 and value.ndim >= x.ndim - axis:
            value = value.unsqueeze(axis - x.ndim)
    else:
        return function(x, index, value, *rest)
    mask = mask.reshape(*mask.shape, *[1] * (x.ndim - axis - mask.ndim))
    return x.copy_(torch.where(mask, value, x).reshape(x.shape))


def index_copy(x: Any, dim: int, index: Any, source: Any) -> Any:
    return put(torch.ops.aten.index_put_, x, [*[None] * (dim % x.ndim), index.flatten()], source)


def _is_whole(part: Any, function: Any) -> bool:
    if function is torch.Tensor.__setitem__:
        return isinstance(part, slice) and part == slice(None)
    return part is None
