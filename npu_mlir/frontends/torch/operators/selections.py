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
    """A write of one number under a mask becomes a selection, and one at a position a scatter."""
    parts = list(index) if isinstance(index, tuple | list) else [index]
    chosen = [(axis, p) for axis, p in enumerate(parts) if not _is_whole(p, function)]
    if len(chosen) != 1 or any(rest) or not torch.is_tensor(chosen[0][1]):
        return function(x, index, value, *rest)
    ((axis, part),), value = chosen, torch.as_tensor(value).to(x.dtype)
    if part.dtype == torch.bool and value.numel() == 1:
        mask = part.reshape(*part.shape, *[1] * (x.ndim - axis - part.ndim))
        return x.copy_(torch.where(mask, value.reshape(()), x))
    if part.dtype == torch.bool or part.ndim:
        return function(x, index, value, *rest)
    row = value.expand(x.select(axis, 0).shape).unsqueeze(axis)  # export would read it as a number
    return x.index_copy_(axis, part.reshape(1).long(), row)


def scatter_reduce(
    input: Any, dim: int, index: Any, src: Any, reduce: str, *, include_self: bool = True
) -> Any:
    """The translation takes a mean for a plain scatter."""
    if reduce != "mean":
        return input.scatter_reduce(dim, index, src, reduce, include_self=include_self)
    total = input.scatter_reduce(dim, index, src, "sum", include_self=include_self)
    count = torch.full_like(input, include_self).scatter_add(dim, index, torch.ones_like(src))
    rounding = None if input.is_floating_point() else "floor"
    return torch.div(total, count.clamp(min=1), rounding_mode=rounding)


def _is_whole(part: Any, function: Any) -> bool:
    if function is torch.Tensor.__setitem__:
        return isinstance(part, slice) and part == slice(None)
    return part is None
