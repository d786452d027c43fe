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
    """A write under a mask becomes a selection or a scatter, and one at a position a scatter."""
    parts = list(index) if isinstance(index, tuple | list) else [index]
    masks = [n for n, p in enumerate(parts) if torch.is_tensor(p) and p.dtype == torch.bool]
    if len(masks) == 1 and sum(isinstance(p, slice) for p in parts) == len(parts) - 1 > 0:
        at, mask = masks[0], parts[masks[0]]
        x = x[(*parts[:at], *[slice(None)] * mask.ndim, *parts[at + 1 :])]
        index = tuple(parts := [*[slice(None)] * at, mask])
    chosen = [(axis, p) for axis, p in enumerate(parts) if not _is_whole(p, function)]
    if len(chosen) != 1 or any(rest) or not torch.is_tensor(chosen[0][1]):
        return function(x, index, value, *rest)
    ((axis, part),), value = chosen, torch.as_tensor(value).to(x.dtype)
    if part.dtype == torch.bool:
        return x.copy_(_under_mask(x, axis, part, value))
    if part.ndim:
        return function(x, index, value, *rest)
    row = value.expand(x.select(axis, 0).shape).unsqueeze(axis)  # export would read it as a number
    return x.index_copy_(axis, part.reshape(1).long(), row)


def _under_mask(x: Any, axis: int, mask: Any, value: Any) -> Any:
    """`x` with the slices of `value` in turn where the mask is set, from `axis` on."""
    rows, flags = x.reshape(*x.shape[:axis], -1, *x.shape[axis + mask.ndim :]), mask.reshape(-1)
    value = value[(None,) * (rows.ndim - value.ndim) + (0,) * (value.ndim - rows.ndim)]
    if isinstance(count := value.shape[axis], torch.SymInt):
        rows, value = rows.movedim(axis, 0), value.movedim(axis, 0)
        operands = rows, flags.nonzero(), value.expand(-1, *rows.shape[1:])
        rows = torch.onnx.ops.symbolic("ScatterND", operands, dtype=x.dtype, shape=rows.shape)
        return rows.movedim(0, axis).reshape(x.shape)
    if count > 1:
        value = value.index_select(axis, (flags.long().cumsum(0) - 1).clamp(0, count - 1))
    chosen = flags.reshape(-1, *[1] * (rows.ndim - axis - 1))
    return torch.where(chosen, value, rows).reshape(x.shape)


def spread(function: Any, input: Any, *rest: Any, **named: Any) -> Any:
    """`var` or `std`. The translation counts by the shape, which would include any padding."""
    if not any(isinstance(length, torch.SymInt) for length in input.shape):
        return function(input, *rest, **named)
    names = ["dim", "unbiased", "keepdim"][bool(rest) and isinstance(rest[0], bool) :]
    given = dict(zip(names, rest, strict=False)) | named
    dim = given.get("dim", given.get("axis"))
    dim = list(range(input.ndim)) if dim is None else dim
    correction = given.get("correction")
    correction = int(given.get("unbiased", True)) if correction is None else correction
    squares, keepdim = (input - input.mean(dim, True)).square(), given.get("keepdim", False)
    count = (squares >= 0).to(input.dtype).sum(dim, keepdim)
    variance = squares.sum(dim, keepdim) / (count - correction)
    return variance.sqrt() if function is torch.std else variance


def sort(
    input: Any, dim: int = -1, descending: bool = False, *, stable: bool | None = None, **named: Any
) -> Any:
    """Every sort is stable here, but the translation knows none that asks for it."""
    return torch.sort(input, named.get("axis", dim), descending)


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
