"""Elementwise npu ops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from npu_mlir.diagnostics import suggest
from npu_mlir.dialects.npu.compute import (
    Compute,
    alignment_field,
    alignment_of,
    centred,
    factor_of,
    is_activation,
    optional_factor,
    quant_of,
    require_plain_integers,
    require_same_kind,
)
from npu_mlir.dialects.npu.kernel_call import KernelCall
from npu_mlir.dialects.rules import broadcast_shape
from npu_mlir.ir.fields import Ints, ResultElement
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp, require
from npu_mlir.ir.types import (
    BOOL,
    I8,
    I16,
    I64,
    U32,
    U64,
    Element,
    Shape,
    Type,
    Value,
    shape_of,
    type_of,
)
from npu_mlir.numerics import fixed_point as fixed
from npu_mlir.numerics import integer_functions as integer
from npu_mlir.numerics import micro_activations as micro
from npu_mlir.numerics.functions import BINARY, UNARY, UNARY_ON_BITS, UNARY_ON_INTEGERS, cast
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.runtime.parameters import Bounds


class Convert(Compute):
    """Quantizes, dequantizes, rescales by `factor`, casts, or only clamps, as the types say."""

    name = "npu.convert"
    elementwise = True
    input: Value
    factor: Ints = ()
    ties_away: bool = False

    @property
    def source(self) -> Type:
        return type_of(self.input)

    @property
    def quantizes(self) -> bool:
        return self.source.is_float and self.type.quant is not None

    @property
    def dequantizes(self) -> bool:
        return self.source.quant is not None and self.type.is_float

    @property
    def casts_in_64_bits(self) -> bool:
        """Whether it casts plain integers to others, or those beyond int32 to or from floats."""
        if self.source.quant or self.type.quant or self.source.dtype == BOOL:
            return False
        if self.source.is_float or self.type.is_float:
            return not {I64, U32, U64}.isdisjoint((self.source.dtype, self.type.dtype))
        return not self.clamp and not self.factor

    @property
    def only_clamps(self) -> bool:
        return self.input.type == self.result.type and not self.factor

    @property
    def is_identity(self) -> bool:
        return self.only_clamps and not self.clamp

    @property
    def folds(self) -> bool:
        """Weights wait, dequantized, for the op that reads them to take its integer form."""
        return not self.dequantizes

    def output_shape(self) -> Shape:
        factor_of(self.factor)
        return self.source.shape

    def evaluate(self, *operands: Array) -> Array:
        if self.source.quant and self.source.quant.axis is not None:
            require(self.dequantizes, "can only dequantize per-channel scales")
            return np.clip(self.source.quant.dequantize(operands[0]), *self.bounds)
        return super().evaluate(*operands)

    def compute(self, *operands: Array) -> Array:
        (values,) = operands
        if self.quantizes:
            return fixed.round_real(
                values / np.float32(quant_of(self.result).scale), self.ties_away
            )
        if self.dequantizes:
            return values.astype(np.float32) * np.float32(quant_of(self.input).scale)
        if self.type.quant:
            values = values.astype(np.int64)
        elif self.source.is_float:
            return cast(values, self.type.dtype) if self.type.is_plain_integer else values
        return fixed.rescale(values, *self.factor) if self.factor else values

    def kernel_call(self) -> KernelCall:
        if self.source.quant and self.source.quant.axis is not None:
            raise error_at(self, "has per-channel scales, which only fuse-quant takes into a layer")
        kernel = {
            (True, False): "dequantize" if self.type.is_float else "requantize",
            (False, True): "quantize",
            (False, False): "convert_real",
        }.get((self.source.dtype.kind in "iu", self.type.quant is not None), "requantize")
        quant, is_test = self.source.quant or self.type.quant, self.type.dtype == BOOL
        return KernelCall.of(
            "convert_i64" if self.casts_in_64_bits else kernel,
            function=int(self.ties_away),
            scale=quant.scale if quant else 1.0,
            factor=optional_factor(self.factor),
            bounds=Bounds(-1, 1) if self.on_integers and is_test else self.kernel_bounds,
        )


class Unary(Compute):
    """A function of `numerics.functions.UNARY`. Once quantized, it becomes a `npu.lookup`."""

    name = "npu.unary"
    elementwise = True
    input: Value
    function: str
    alpha: float = 0.0

    def output_shape(self) -> Shape:
        if self.on_plain_integers:
            _require_function(self.function, UNARY_ON_INTEGERS)
            require_plain_integers(self)
        else:
            _require_function(self.function, [name for name in UNARY if name not in UNARY_ON_BITS])
            require(not self.on_integers, f"cannot take {type_of(self.input)} at run time")
            require_same_kind(type_of(self.input).element, self.element)
        return shape_of(self.input)

    def compute(self, *operands: Array) -> Array:
        return UNARY[self.function](operands[0], self.alpha)

    def kernel_call(self) -> KernelCall:
        function, bounds = list(UNARY).index(self.function), self.kernel_bounds
        return KernelCall.of(
            self.kernel_of("unary"), function=function, scale=self.alpha, bounds=bounds
        )


class Binary(Compute):
    """A function of `numerics.functions.BINARY`. Quantized operands meet through `alignment`."""

    name = "npu.binary"
    elementwise = True
    lhs: Value
    rhs: Value
    function: str
    alignment: Ints = ()

    def output_shape(self) -> Shape:
        _require_function(self.function, list(BINARY))
        shape = broadcast_shape(shape_of(self.lhs), shape_of(self.rhs))
        if self.on_plain_integers:
            require_plain_integers(self)
            return shape
        elements = [type_of(value).element for value in self.operands]
        compares = self.function in integer.COMPARISONS
        require_same_kind(*elements, *([] if compares else [self.element]))
        if self.on_integers:
            _require_function(self.function, integer.INTEGER_BINARY + integer.COMPARISONS)
            alignment_of(self.alignment)
        return shape

    def compute(self, *operands: Array) -> Array:
        if self.on_integers:
            lhs, rhs = operands
            return integer.binary(self.function, lhs, rhs, alignment_of(self.alignment))
        return BINARY[self.function](*operands)

    def integer_fields(self, operands: Sequence[Value], output: Element) -> dict[str, Any] | None:
        known = integer.INTEGER_BINARY if isinstance(output, Quant) else integer.COMPARISONS
        if self.function not in known:
            return None
        lhs, rhs = map(quant_of, operands)
        scale = output.scale if isinstance(output, Quant) else lhs.scale
        alignment = integer.binary_alignment(self.function, lhs, rhs, scale)
        return {"alignment": alignment_field(alignment)}

    def kernel_call(self) -> KernelCall:
        return KernelCall.of(
            self.kernel_of("binary"),
            function=list(BINARY).index(self.function),
            alignment=alignment_of(self.alignment) if self.on_integers else fixed.Alignment(),
            bounds=self.kernel_bounds,
        )


class Lookup(TensorOp):
    """Any function of one quantized tensor: a table entry for each int8, or lines for int16.

    The table alone decides the result. If it holds one function of `npu.unary`, `function` and
    `alpha` say which, so that an export can use that format's own operator.
    """

    name = "npu.lookup"
    elementwise = True
    input: Value
    table: Array
    element: ResultElement
    function: str = ""
    alpha: float = 0.0

    @property
    def rounds_as_micro(self) -> bool:
        """Whether TFLite Micro's kernel for `function` gives these very bytes."""
        steps = quant_of(self.input), quant_of(self.result)
        table = micro.micro_table(self.function, self.alpha, *steps)
        return table is not None and np.array_equal(table, self.table)

    @property
    def holds_function(self) -> bool:
        """False without a `function`, and once a pass has changed the table or the scales."""
        if not self.function or self.rounds_as_micro:
            return bool(self.function)
        steps, function = (quant_of(self.input), quant_of(self.result)), UNARY[self.function]
        with np.errstate(all="ignore"):
            table = integer.tabulate(lambda x: function(x, self.alpha), *steps)
        return np.array_equal(table, self.table)

    def infer(self) -> Type:
        if self.function:
            _require_function(self.function, list(UNARY))
        source = type_of(self.input)
        result = source.holding(self.element)
        require(
            is_activation(source.element) and is_activation(self.element), "takes int8 or int16"
        )
        if source.dtype == I8:
            fits = self.table.shape == (256,) and self.table.dtype == result.dtype
        else:
            fits = self.table.shape in [((1 << bits) + 1,) for bits in range(8, 17)]
            fits = fits and self.table.dtype == I16
        require(fits, f"the table does not take {source} to {result}")
        return result

    def evaluate(self, *operands: Array) -> Array:
        return integer.look_up(operands[0], self.table, self.type.dtype.itemsize)


class Sigmoid(TensorOp):
    """TFLite Micro's int16 sigmoid or tanh, in Q15. `factor` finds the input among its knots."""

    name = "npu.sigmoid"
    elementwise = True
    input: Value
    factor: Ints
    tanh: bool = False

    def infer(self) -> Type:
        source = type_of(self.input)
        require(is_activation(source.element) and source.dtype == I16, "takes quantized int16")
        multiplier, shift = factor_of(self.factor)
        require(
            multiplier < 1 << 15 and 0 <= shift <= 30, "needs a 15-bit multiplier and a right shift"
        )
        return source.holding(micro.Q15)

    def evaluate(self, *operands: Array) -> Array:
        steps = centred(operands[0], type_of(self.input))
        return micro.sigmoid16(steps, factor_of(self.factor), self.tanh)


class Select(TensorOp):
    """`chosen` where the condition holds, `otherwise` elsewhere."""

    name = "npu.select"
    elementwise = True
    moves_data = True
    condition: Value
    chosen: Value
    otherwise: Value

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.chosen, self.otherwise]

    def infer(self) -> Type:
        require(type_of(self.condition).dtype == BOOL, "the condition must be boolean")
        shape = broadcast_shape(*map(shape_of, self.operands))
        first, second = (type_of(value).reshaped(shape) for value in self.data_operands)
        require(first.to_attribute() == second.to_attribute(), "the choices differ in type")
        return first

    def evaluate(self, *operands: Array) -> Array:
        return np.where(operands[0], operands[1], operands[2])


def _require_function(name: str, known: Sequence[str]) -> None:
    if name not in known:
        require(False, f"has no function '{name}' for these types; {suggest(name, known)}")
