"""A transformer's work on each token, and its dense layers on tokens that have their own scales.

A rounded token is int8 steps, and then the four bytes of its float32 peak, by which they count.
"""

from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import Any, ClassVar, Literal, get_args

import numpy as np
from xdsl.ir import Block

from npu_mlir.dialects.npu.compute import Compute, quant_of
from npu_mlir.dialects.npu.kernel_call import KernelCall
from npu_mlir.dialects.npu.packed import Int4Conv, SparseConv
from npu_mlir.dialects.npu.products import Conv
from npu_mlir.dialects.npu.routines import Routine
from npu_mlir.ir.fields import ResultElement
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F32, I8, I16, Element, Shape, Type, Value, shape_of, type_of
from npu_mlir.numerics import functions, hadamard
from npu_mlir.numerics.fixed_point import round_real
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.runtime.parameters import Product

# As in kernels/tokens.h.
PEAK_BYTES, LONGEST_TOKEN, _TABLE_GRAIN = 4, 16384, 16
Function = Literal["none", "layer_norm", "rms_norm", "gelu", "gelu_tanh", "swish"]


class Tokenwise(Routine):
    """Along the last axis: `function`, times `gate` and `gains`, plus `offsets`, and then the
    Hadamard transform of each `block`.

    An int8 result is rounded tokens, whose peak is their largest magnitude, or `least_peak`.
    """

    name = "npu.tokenwise"
    overwrites = (0,)
    input: Value
    gate: Value | None = None
    function: Function = "none"
    epsilon: float = 0.0
    gains: Array | None = None
    offsets: Array | None = None
    block: int = 1
    least_peak: float = 0.0
    element: ResultElement = field(kw_only=True)

    @property
    def depth(self) -> int:
        return shape_of(self.input)[-1]

    def infer(self) -> Type:
        source = type_of(self.input)
        fits = source.dtype == F32 and source.rank and source.size and self.depth <= LONGEST_TOKEN
        require(fits, f"takes float32 tokens of up to {LONGEST_TOKEN} channels, not {source}")
        require(self.gate is None or self.gate.type == self.input.type, "the gate does not fit")
        for table in (self.gains, self.offsets):
            require(table is None or _are_floats(table, self.depth), "a table does not fit")
        fits = self.block.bit_count() == 1 and 0 < self.block <= hadamard.block_for(self.depth)
        require(fits, f"block must be a power of two up to 128 that divides {self.depth}")
        require(_is_one_of(self.element, I8), "gives float32, or int8 with one scale")
        length = self.depth + PEAK_BYTES * isinstance(self.element, Quant)
        return Type((*source.shape[:-1], length), self.element)

    def evaluate(self, *operands: Array) -> Array:
        x = self._applied(operands[0]).astype(F32, copy=False)
        for factor in (*operands[1:], self.gains):
            x = x if factor is None else x * factor
        x = hadamard.transform(x if self.offsets is None else x + self.offsets, self.block)
        if (quant := self.type.quant) is None:
            return x
        peaks = np.maximum(np.abs(x).max(-1, keepdims=True), np.float32(self.least_peak))
        steps = round_real(x * (1 / (peaks * np.float32(self._step)))) + quant.zero_point
        return np.concatenate([steps.clip(-128, 127).astype(I8), peaks.view(I8)], -1)

    def kernel_call(self) -> KernelCall:
        filling = 0, -self.depth % _TABLE_GRAIN
        tables = [
            np.pad(np.full(self.depth, usual, F32) if table is None else table, filling)
            for table, usual in ((self.gains, 1), (self.offsets, 0))
        ]
        return KernelCall.of(
            "tokenwise",
            tables,
            function=get_args(Function).index(self.function),
            block=self.block,
            epsilon=self.epsilon,
            least_peak=self.least_peak,
            scale=self._step,
        )

    @property
    def _step(self) -> float:
        """A peak is commonly 127.5 steps. A hair more, and every engine rounds it toward zero."""
        return self.type.quant.scale * (1 + 2**-22) if self.type.quant else 1.0

    def _applied(self, x: Array) -> Array:
        if self.function == "layer_norm":
            return functions.normalize(x, (-1,), self.epsilon)
        if self.function == "rms_norm":
            squares = np.square(x, dtype=np.float64).mean(-1, keepdims=True)
            return np.asarray(x / np.sqrt(squares + self.epsilon))
        return x if self.function == "none" else functions.UNARY[self.function](x, 0)


class TokenConv(Compute, Routine):
    """A dense layer on rounded tokens. Weights are (outputs, 1, 1, inputs).

    Each sum is multiplied by its channel's `multiplier` and its token's peak, and gains its
    channel's `offsets` and any float `residual`. For a quantized result, these count its steps.
    """

    name = "npu.token_conv"
    overwrites = (3,)
    product_class: ClassVar[type[Conv]] = Conv
    """The op that stores its weights in the same way."""

    input: Value
    weights: Value
    bias: Value
    residual: Value | None = None
    multiplier: Array = field(kw_only=True)
    offsets: Array | None = field(default=None, kw_only=True)

    @property
    def depth(self) -> int:
        return shape_of(self.input)[-1] - PEAK_BYTES

    @property
    def storage_fields(self) -> dict[str, Any]:
        """What `product_class` needs to read the weights."""
        return {}

    @cached_property
    def product(self) -> Conv:
        """The convolution of the steps alone, apart from any function."""
        source = type_of(self.input)
        steps = source.reshaped((1, source.size // source.shape[-1], 1, self.depth))
        types = [steps.to_attribute(), self.weights.type, self.bias.type]
        rows, weights, bias = Block(arg_types=types).args
        return self.product_of(rows, weights, bias, self.multiplier)

    def product_of(self, steps: Value, weights: Value, bias: Value, multiplier: Array) -> Conv:
        fields = self.storage_fields
        return self.product_class(
            steps, weights, bias, multiplier=multiplier, element=F32, **fields
        )

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.input] if self.residual is None else [self.input, self.residual]

    @property
    def macs(self) -> int:
        return self.type.size * self.depth

    def output_shape(self) -> Shape:
        source = type_of(self.input)
        fits = source.quant and source.dtype == I8 and source.rank and source.size
        require(fits and 0 < self.depth <= LONGEST_TOKEN, f"takes rounded tokens, not {source}")
        *window, depth, channels = self.product.filter_shape
        fits = (*window, depth, self.product.weight_zero_point) == (1, 1, self.depth, 0)
        require(fits, f"takes symmetric weights for {self.depth} inputs")
        require(self.offsets is None or _are_floats(self.offsets, channels), "offsets do not fit")
        require(_is_one_of(self.element, I8, I16), "gives float32, or int8 or int16 with one scale")
        result = Type((*source.shape[:-1], channels), self.element)
        fits = self.residual is None or self.residual.type == result.to_attribute()
        require(fits and not (self.residual and result.quant), "takes only a float residual")
        return result.shape

    def compute(self, *operands: Array) -> Array:
        tokens, weights, bias, *residual = operands
        stored = (tokens + quant_of(self.input).zero_point).astype(I8)
        steps, peaks = stored[..., : self.depth], stored[..., self.depth :].copy().view(F32)
        sums = self.product.run([steps.reshape(1, -1, 1, self.depth), weights, bias])
        results = sums.reshape(self.type.shape) * peaks + self._offsets
        return round_real(results) if self.type.quant else sum(residual, results)

    def kernel_call(self) -> KernelCall:
        """The tables are the multipliers, the offsets and any of the weights' own."""
        own = [] if (table := self.product.weight_table) is None else [table]
        return KernelCall.of(
            "token_conv",
            [self.multiplier, self._offsets, *own],
            product=Product(rounding=1, bounds=self.kernel_bounds),
            storage=[*TOKEN_CONVS].index(self.product_class),
        )

    @property
    def _offsets(self) -> Array:
        return np.zeros_like(self.multiplier) if self.offsets is None else self.offsets


class TokenInt4Conv(TokenConv):
    """As `npu.token_conv`, with the weights of an `npu.int4_conv`."""

    name = "npu.token_int4_conv"
    product_class = Int4Conv
    factors: Array | None = field(default=None, kw_only=True)

    @property
    def storage_fields(self) -> dict[str, Any]:
        return {"depth": self.depth, "factors": self.factors}


class TokenSparseConv(TokenConv):
    """As `npu.token_conv`, with the weights of an `npu.sparse_conv`."""

    name = "npu.token_sparse_conv"
    product_class = SparseConv
    indices: Array = field(kw_only=True)

    @property
    def storage_fields(self) -> dict[str, Any]:
        return {"depth": self.depth, "indices": self.indices}


# In the order of kernels/token_product.h.
TOKEN_CONVS = {kind.product_class: kind for kind in (TokenConv, TokenInt4Conv, TokenSparseConv)}


def _are_floats(table: Array, length: int) -> bool:
    return (table.dtype, table.shape) == (F32, (length,))


def _is_one_of(element: Element, *quantized: np.dtype[Any]) -> bool:
    """Whether it is float32, or one of these with a single scale."""
    if isinstance(element, Quant):
        return element.axis is None and element.dtype in quantized and not element.is_narrow
    return element == F32
