"""Attention as one op, whose scores are never a tensor."""

import math
from collections.abc import Sequence

import numpy as np

from npu_mlir.dialects.npu.compute import centred
from npu_mlir.dialects.npu.kernel_call import KernelCall
from npu_mlir.dialects.npu.routines import Routine
from npu_mlir.ir.fields import Ints
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I8, Type, Value, type_of
from npu_mlir.numerics.fixed_point import round_real
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.strided import Strided

# As in kernels/attention.h.
MOST_INT_TERMS, MOST_KEYS, LARGEST_SHARE = 1 << 15, 1 << 20, 255


class Attention(Routine):
    """The softmax of `scale` times the queries' products with the keys weighs the values.

    The three are all float32 or all int8. Each is read where it lies, as (batch, heads, tokens,
    channels) by its view: an offset and four strides. `sizes` has the batch, the heads, the heads
    of the keys, the queries, the keys, and the channels of a key and of a value. The result is
    (batch, queries, heads, channels), or has its `heads_first`.

    The `mask` is added to the scores or, if it `replaces`, stands in for them where it is not zero.
    With int8, each query's shares are rounded to bytes, in steps of `share_scale` times the
    largest. A `guarded` query whose shares are NaN gives zeros.
    """

    name = "npu.attention"
    queries: Value
    keys: Value
    values: Value
    mask: Value | None = None
    sizes: Ints = ()
    query_view: Ints = ()
    key_view: Ints = ()
    value_view: Ints = ()
    heads_first: bool = False
    scale: float = 1.0
    share_scale: float = 1 / LARGEST_SHARE
    replaces: bool = False
    guarded: bool = False

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.queries, self.keys, self.values]

    @property
    def views(self) -> list[Strided]:
        """Of the `data_operands`."""
        batch, heads, shared, queries, keys, depth, channels = self.sizes
        shapes = (heads, queries, depth), (shared, keys, depth), (shared, keys, channels)
        views = zip(shapes, (self.query_view, self.key_view, self.value_view), strict=True)
        return [Strided((batch, *shape), view[0], view[1:]) for shape, view in views]

    @property
    def score_shape(self) -> Ints:
        return (*self.sizes[:2], *self.sizes[3:5])

    @property
    def on_integers(self) -> bool:
        return type_of(self.queries).quant is not None

    @property
    def macs(self) -> int:
        return math.prod(self.score_shape) * sum(self.sizes[5:])

    @property
    def scratch_bytes(self) -> int:
        keys, depth, channels = self.sizes[4:]
        return scratch_bytes(keys, depth, channels, self.on_integers)

    def infer(self) -> Type:
        require(len(self.sizes) == 7 and min(self.sizes) > 0, "needs seven positive sizes")
        batch, heads, shared, queries, keys, depth, channels = self.sizes
        require(heads % shared == 0, f"{heads} heads cannot share {shared} of keys")
        types = [type_of(value) for value in self.data_operands]
        require(takes_types(types), "takes all float32, or all int8 with one scale each")
        require(fits_kernel(keys, max(depth, channels), types[0]), "is too long for its kernel")
        given = self.query_view, self.key_view, self.value_view
        require({*map(len, given)} == {5}, "needs views of an offset and four strides")
        for view, type in zip(self.views, types, strict=True):
            require(view.cut(type.size), f"strides {list(view.strides)} do not fit {type}")
        if self.mask is not None:
            mask, scores = type_of(self.mask), self.score_shape
            fits = mask.dtype == F32 and mask.rank == 4 and mask.shape[3] == keys
            fits = fits and all(n in (1, m) for n, m in zip(mask.shape, scores, strict=True))
            require(fits, f"{mask} is no float mask for scores of {list(scores)}")
        require(self.share_scale > 0, "share_scale must be positive")
        middle = (heads, queries) if self.heads_first else (queries, heads)
        return Type((batch, *middle, channels), F32)

    def evaluate(self, *operands: Array) -> Array:
        parts = zip(self.views, operands, self.data_operands, strict=False)
        queries, keys, values = (centred(view.take(a), type_of(v)) for view, a, v in parts)
        keys, values = (x.repeat(self.sizes[1] // self.sizes[2], 1) for x in (keys, values))
        score_scale, share_steps, result_scale = map(np.float32, self._factors)
        scores = _product(queries, keys.swapaxes(2, 3)) * score_scale
        for mask in operands[3:]:
            scores = np.where(self.replaces & (mask != 0), mask, scores + mask)
        shares = np.exp(scores - scores.max(3, keepdims=True))
        totals = shares.sum(3, keepdims=True)
        if self.on_integers:
            shares = round_real(shares * share_steps).clip(0, LARGEST_SHARE)
        results = _product(shares, values) * (result_scale / totals)
        results = np.where(self.guarded & np.isnan(totals), 0, results)
        return results if self.heads_first else results.swapaxes(1, 2)

    def kernel_call(self) -> KernelCall:
        names = ("score_scale", "share_steps", "result_scale")
        factors: dict[str, float] = dict(zip(names, self._factors, strict=True))
        flags = {"replaces": int(self.replaces), "guarded": int(self.guarded)}
        return KernelCall.of("attention", (), **flags, **factors)

    @property
    def _factors(self) -> tuple[float, float, float]:
        """From sums to scores, from shares to bytes, and from sums to results."""
        if not self.on_integers:
            return self.scale, 1.0, 1.0
        queries, keys, values = (q.scale for v in self.data_operands if (q := type_of(v).quant))
        return self.scale * queries * keys, 1 / self.share_scale, self.share_scale * values


def takes_types(types: Sequence[Type]) -> bool:
    are_bytes = all(type.quant and type.quant.axis is None and type.dtype == I8 for type in types)
    return are_bytes or all(type.dtype == F32 for type in types)


def fits_kernel(keys: int, channels: int, type: Type) -> bool:
    """Its sums of bytes have 32 bits."""
    return channels <= MOST_INT_TERMS and keys <= (MOST_INT_TERMS if type.quant else MOST_KEYS)


def scratch_bytes(keys: int, depth: int, channels: int, on_integers: bool) -> int:
    """As in kernels/attention.h: one head's keys and values, and a few queries' scores."""
    both = sum(length + -length % 16 for length in (depth, channels))
    return (keys + -keys % 64) * ((2 if on_integers else 4) * both + 28) + 24 * both + 512


def _product(lhs: Array, rhs: Array) -> Array:
    """Doubles hold the sums of integers exactly, and unlike those they go through BLAS."""
    kind = F32 if rhs.dtype == F32 else np.float64
    return np.asarray(lhs.astype(kind, copy=False) @ rhs.astype(kind, copy=False), F32)
