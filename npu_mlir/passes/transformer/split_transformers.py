"""The `split-transformers` pass."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import BOOL, F32, Element, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Quant
from npu_mlir.numerics.strided import Strided

LEAST_PEAK = 1e-20  # of shares that a guard has zeroed


@dataclass(frozen=True)
class SplitTransformers(Pass):
    """Spells out the ops of `fuse-attention` and `fuse-tokens`, for other formats and targets."""

    name = "split-transformers"

    def run(self, function: Function) -> None:
        rounded = cache(_rounded_tokens)

        def split_layer(op: npu.TokenConv, b: npu.Builder) -> Value:
            if not isinstance(tokens := op.input.owner, npu.Tokenwise):
                raise error_at(op, "can be split only if an npu.tokenwise gives its input")
            return _layer(op, b, *rounded(tokens))

        rewrite(function, _split_attention, split_layer, _split_floats)


def _binary(b: npu.Builder, function: str, lhs: Value, rhs: Any, element: Element = F32) -> Value:
    """An array or a number becomes a constant, and None leaves the lhs as it is."""
    if rhs is None:
        return lhs
    rhs = b.constant(rhs, F32) if isinstance(rhs, np.ndarray | float) else rhs
    return b(npu.Binary(lhs, rhs, function, element=element))


def _by_peaks(b: npu.Builder, x: Value, sizes: Value, least: float, to: Quant) -> list[Value]:
    """The steps, and the peaks."""
    last = (len(shape_of(x)) - 1,)
    peaks = b(npu.Reduce(sizes, last, "max", element=F32, clamp=(least, np.inf) * (least > 0)))
    return [b(npu.Convert(_binary(b, "div", x, peaks), element=to)), peaks]


def _split_floats(op: npu.Tokenwise, b: npu.Builder) -> Value | None:
    return None if op.type.quant else _tokens(op, b)


def _tokens(op: npu.Tokenwise, b: npu.Builder) -> Value:
    x, last = op.input, (op.type.rank - 1,)
    if op.function == "layer_norm":
        x = b(npu.Normalize(x, last, op.epsilon, element=F32))
    elif op.function == "rms_norm":
        mean = b(npu.Reduce(b(npu.Unary(x, "square", element=F32)), last, "mean", element=F32))
        gain = b(npu.Unary(_binary(b, "add", mean, op.epsilon), "rsqrt", element=F32))
        x = _binary(b, "mul", x, gain)
    elif op.function != "none":
        x = b(npu.Unary(x, op.function, element=F32))
    x = _binary(b, "mul", x, op.gate)
    if op.block > 1 and op.offsets is None and op.gains is not None:
        return b(npu.Hadamard(x, op.gains, op.block))
    x = _binary(b, "add", _binary(b, "mul", x, op.gains), op.offsets)
    return b(npu.Hadamard(x, np.ones(op.depth, F32), op.block)) if op.block > 1 else x


def _rounded_tokens(op: npu.Tokenwise) -> list[Value]:
    assert op.type.quant
    x = _tokens(op, b := npu.Builder.before(op))
    return _by_peaks(b, x, b(npu.Unary(x, "abs", element=F32)), op.least_peak, op.type.quant)


def _layer(op: npu.TokenConv, b: npu.Builder, steps: Value, peaks: Value) -> Value:
    unit = np.float32(op.type.quant.scale if op.type.quant else 1)
    rows = b.reshape(steps, (1, -1, 1, op.depth))
    product = op.product_of(rows, op.weights, op.bias, multiplier=op.multiplier * unit)
    x = _binary(b, "mul", b.reshape(b(product), op.type.shape), peaks)
    x = _binary(b, "add", x, None if op.offsets is None else op.offsets * unit)
    return b(npu.Convert(_binary(b, "add", x, op.residual), element=op.element, clamp=op.clamp))


def _split_attention(op: npu.Attention, b: npu.Builder) -> Value:
    pairs = zip(op.data_operands, op.views, strict=True)
    queries, keys, values = (_heads(b, value, view, op.sizes[1]) for value, view in pairs)
    scores = b(npu.Matmul(queries, b.transpose(keys, (0, 1, 3, 2)), element=F32))
    scores = _binary(b, "mul", scores, None if op.scale == 1 else op.scale)
    if op.replaces and op.mask is not None:
        scores = b(npu.Select(_binary(b, "equal", op.mask, 0.0, element=BOOL), scores, op.mask))
    else:
        scores = _binary(b, "add", scores, op.mask)
    shares, peaks = b(npu.Softmax(scores, (3,), element=F32)), None
    if op.guarded:
        is_nan = _binary(b, "not_equal", shares, shares, element=BOOL)
        shares = b(npu.Select(is_nan, b.constant(0.0), shares))
    if op.on_integers:
        steps = Quant.of("int8", op.share_scale, -128)
        shares, peaks = _by_peaks(b, shares, shares, LEAST_PEAK, steps)
    result = _binary(b, "mul", b(npu.Matmul(shares, values, element=F32)), peaks)
    return result if op.heads_first else b.transpose(result, (0, 2, 1, 3))


def _heads(b: npu.Builder, value: Value, view: Strided, heads: int) -> Value:
    cut, (batch, shared, *matrix) = view.cut(type_of(value).size), view.shape
    assert cut is not None
    part = b.slice(b.reshape(value, cut.shape), cut.slices)
    part = b.transpose(b.reshape(part, shape_of(part)[:-1]), cut.order[:-1])
    own = b.reshape(part, (*view.unrepeated[:2], 1, *view.unrepeated[2:]))
    repeated = b.broadcast(own, (batch, shared, heads // shared, *matrix))
    return b.reshape(repeated, (batch, heads, *matrix))
