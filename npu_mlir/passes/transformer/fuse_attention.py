"""The `fuse-attention` pass."""

import math
from dataclasses import dataclass
from functools import reduce

from npu_mlir.dialects import npu
from npu_mlir.dialects.movement import unshaped
from npu_mlir.dialects.npu.attention import LARGEST_SHARE, fits_kernel, scratch_bytes, takes_types
from npu_mlir.dialects.npu.compute import quant_of
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import TensorOp, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import F32, Shape, shape_of, type_of
from npu_mlir.passes.transformer.heads import Heads, as_view, sharing, sources, with_queries_first
from npu_mlir.passes.transformer.matching import (
    binary,
    builder_for,
    feeds_only,
    rounded_by_peaks,
    swaps_last_axes,
)
from npu_mlir.passes.transformer.scores import Scores, as_four_axes


@dataclass(frozen=True)
class FuseAttention(Pass):
    """Makes one op of attention's two products, with the scaling, masks and softmax between them.

    It reads the heads where they lie, before any slices, transposes and repeats, and writes them
    in the order of its readers. The products must be float32, or int8 with shares that
    `scale-tokens` has scaled. Attention whose scores or shares have other readers stays as it is.
    With `saves_ram`, so does any whose scores are smaller than the kernel's scratch.
    """

    name = "fuse-attention"
    saves_ram: bool = False

    def run(self, function: Function) -> None:
        for op in [op for op in function.walk() if isinstance(op, npu.Matmul)]:
            if op.parent is not None and op.type.dtype == F32 and op.type.size and not op.clamp:
                _fuse(op, self.saves_ram)


def _fuse(mix: npu.Matmul, saves_ram: bool) -> None:
    shares, last = (_rounded_shares(mix) if mix.on_integers else None) or (Scores(mix.lhs), mix)
    scores = shares.traced() if feeds_only(shares.value, *shares.ops, mix) else None
    if scores is None or not isinstance(product := scores.value.owner, npu.Matmul):
        return
    lead, (queries, keys) = product.type.shape[:-2], shape_of(mix.lhs)[-2:]
    heads = (lead[0], math.prod(lead[1:])) if len(lead) > 1 else (1, math.prod(lead))
    depth, channels = shape_of(product.lhs)[-1], mix.type.shape[-1]
    types = [type_of(value) for value in (*product.operands, mix.rhs)]
    if not (depth and takes_types(types) and fits_kernel(keys, max(depth, channels), types[0])):
        return
    scratch = scratch_bytes(keys, depth, channels, mix.on_integers)
    if saves_ram and scratch > product.type.size * F32.itemsize:
        return
    if shape_of(mix.lhs)[:-1] != mix.type.shape[:-1]:
        return
    if not (found := _find_heads(product, mix, scores.turned, heads)):
        return
    q, k, v = found
    later = with_queries_first(last.result, (*heads, queries, channels))
    b = builder_for([product, *scores.ops, mix, last], last)
    masks = [as_four_axes(b, mask, (*heads, queries, keys)) for mask in scores.masks]
    total = reduce(lambda x, y: b(npu.Binary(x, y, "add", element=F32)), masks) if masks else None
    attention = npu.Attention(
        q.value,
        k.value,
        v.value,
        total,
        sizes=(*heads, k.view.shape[1], queries, keys, depth, channels),
        query_view=q.field,
        key_view=k.field,
        value_view=v.field,
        heads_first=later is None,
        scale=(scores.factor or 0) * q.factor * k.factor,
        share_scale=quant_of(mix.lhs).scale if mix.on_integers else 1 / LARGEST_SHARE,
        replaces=any(mask.choices for mask in scores.masks),
        guarded=scores.guarded,
    )
    b.insert(attention)
    old = later or last
    old.result.replace_all_uses_with(b.reshape(attention.result, old.type.shape))
    erase_dead([old])


def _rounded_shares(mix: npu.Matmul) -> tuple[Scores, TensorOp] | None:
    """The shares before they were divided by their peaks, and the op that undoes that."""
    turns = [op] if swaps_last_axes(op := mix.lhs.owner) else []
    steps, undoing = turns[0].input if turns else mix.lhs, sole_user(mix.result)
    if not (found := rounded_by_peaks(steps, -1 - len(turns))):
        return None
    (shares, peaks), rounding = found, steps.owner
    assert isinstance(rounding, npu.Convert) and isinstance(rounding.input.owner, npu.Binary)
    if peaks.input is not shares or quant_of(steps).zero_point != -128:
        return None
    if not isinstance(undoing, npu.Binary) or not binary(undoing.result, "mul"):
        return None
    factors = undoing.rhs if undoing.lhs is mix.result else undoing.lhs
    is_undone = unshaped(factors) is peaks.result and shape_of(factors) == (*mix.type.shape[:-1], 1)
    # The largest share is never below the floor of the peaks.
    if not is_undone or peaks.bounds[0] * shape_of(mix.lhs)[-1] >= 1:
        return None
    ops = (peaks, rounding.input.owner, rounding, *turns)
    is_own = all(feeds_only(op.result, *ops, mix, undoing, factors.owner) for op in ops)
    return (Scores(shares, ops, turned=bool(turns)), undoing) if is_own else None


def _find_heads(product: npu.Matmul, mix: npu.Matmul, turned: bool, heads: Shape) -> list[Heads]:
    """Of the queries, the keys and the values."""
    lead = product.type.shape[:-2]
    rows = sources(product.lhs, lead, heads, turned=False, scales=True)
    columns = sources(product.rhs, lead, heads, turned=True, scales=True)
    queries, keys = (columns, rows) if turned else (rows, columns)
    values = sources(mix.rhs, mix.type.shape[:-2], heads, turned=False, scales=False)
    for group in (math.gcd(sharing(keys[0]), sharing(values[0]), heads[1]), 1):
        found = as_view(queries), as_view(keys, group), as_view(values, group)
        if all(found):
            return list(filter(None, found))
    return []
