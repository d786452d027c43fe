"""The base of an operator from outside: one class holds its importer, numpy rule and C kernel."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, ClassVar, Self

import numpy as np

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.ir.fields import REQUIRED, OperandField, ResultElement
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.op import TensorOp, require
from npu_mlir.ir.types import F16, F32, I8, I16, Type, Value, shape_of, type_of
from npu_mlir.numerics import fixed_point
from npu_mlir.numerics.fixed_point import Factor
from npu_mlir.numerics.quantization import Array, Quant
from npu_mlir.plugins import plugins

MOST_OPERANDS = 8
_FLOATS, _INTEGERS = {F32: "fp32", F16: "fp16"}, {I8: "int8", I16: "int16"}
_ENGINES = ("matrix", "vector", "host")


class CustomOp(TensorOp):
    """An op that is never lowered, since it brings its own C.

    In an integer form its signals and its result are all int8 or all int16, each with one scale.
    The quantizer chooses the result's, so `infer` need only get the shape right.
    """

    imports: ClassVar[tuple[str, ...]] = ()
    """The source ops that become this one: `domain.Type` in ONNX, or a TensorFlow op's name."""
    precisions: ClassVar[tuple[str, ...]] = ("fp32",)
    """Those of fp32, fp16, int16 and int8 that `c_kernel` has. `evaluate` always takes fp32."""
    weight_operands: ClassVar[tuple[str, ...]] = ()
    """The operands that are constant weights, which `weight_type` quantizes, and no signals."""
    runs_on: ClassVar[str | None] = None
    """On an NPU: matrix, vector or host. By default, matrix if it has `macs`, and else vector."""

    result_element: ResultElement = field(default=F32, kw_only=True)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        operands = [name for name, kind in cls.fields.items() if isinstance(kind, OperandField)]
        for name, given, choices in (
            ("precisions", cls.precisions, [*_FLOATS.values(), *_INTEGERS.values()]),
            ("weight_operands", cls.weight_operands, operands),
            ("runs_on", [cls.runs_on] if cls.runs_on else [], _ENGINES),
        ):
            if isinstance(given, str) or not cls.precisions:
                name = name if cls.precisions else "precisions"
                raise CompileError(f"{cls.__name__}.{name} must be a tuple of one or more names")
            for stray in (word for word in given if word not in choices):
                problem = f"{cls.__name__}.{name} cannot have {stray!r}"
                raise CompileError(f"{problem}; {suggest(stray, choices)}")

    @classmethod
    def from_source(cls, operands: Sequence[Value], attributes: Mapping[str, Any]) -> Self:
        """By default, the operands go in order, and attributes fill the fields of their names."""
        kinds = {name: isinstance(kind, OperandField) for name, kind in cls.fields.items()}
        given = {name: attributes[name] for name in kinds if name in attributes and not kinds[name]}
        rest = list(operands)
        for name, kind in cls.fields.items():
            if isinstance(kind, OperandField) and (rest or kind.variadic):
                given[name], rest = (tuple(rest), []) if kind.variadic else (rest[0], rest[1:])
        require(not rest, f"{cls.name} takes {sum(kinds.values())} operands, not {len(operands)}")
        for name, kind in cls.fields.items():
            what = "operand" if kinds[name] else "attribute"
            require(name in given or kind.default is not REQUIRED, f"needs the {what} '{name}'")
        return cls(**given)

    @abstractmethod
    def c_kernel(self) -> str:
        """C99 statements that fill `out` from `in0`, `in1`, ..., dense arrays of the op's types.

        An elementwise op gets `count` elements of each, already broadcast, and `out` may be an
        input. The functions of npu_fixed.h, npu_half.h and npu_math.h are at hand.
        """

    def weight_type(self, name: str, values: Array, input: Quant) -> Quant | None:
        """How the integer form stores the weights `name`. None keeps them in floats.

        `input` is the type of the first signal, from which a bias takes its scale.
        """
        return Quant.covering(values.min(initial=0), values.max(initial=0), I8, symmetric=True)

    def requantize(self, sums: Array, scale: float) -> Array:
        """Integers that count in steps of `scale`, as the stored integers of the result."""
        output, factor = self._rescaling(scale)
        rescale = fixed_point.rescale if output.dtype == I8 else fixed_point.rescale_wide
        steps = rescale(np.asarray(sums, np.int64), *factor)
        return np.asarray(np.clip(steps + output.zero_point, *output.limits))

    def c_requantize(self, sum: str, scale: float) -> str:
        """`requantize` as a C expression. A sum has 32 bits for int8, and 48 for int16."""
        output, (multiplier, shift) = self._rescaling(scale)
        rescale = "(int64_t)npu_rescale" if output.dtype == I8 else "npu_rescale_wide"
        steps, (low, high) = (
            f"{rescale}({sum}, (npu_factor){{{multiplier}, {shift}}})",
            output.limits,
        )
        return f"({output.dtype}_t)npu_clamp({steps} + {output.zero_point}, {low}, {high})"

    def _rescaling(self, scale: float) -> tuple[Quant, Factor]:
        if (output := self.type.quant) is None:
            raise error_at(self, "only an integer form can requantize; test on_integers first")
        return output, Factor.of(scale / output.scale)

    def weight_names(self) -> list[str | None]:
        """For each operand, its name if it is one of the `weight_operands`."""
        names = [name for name, kind in self.fields.items() if isinstance(kind, OperandField)]
        own = (names[min(index, len(names) - 1)] for index in range(len(self.operands)))
        return [name if name in self.weight_operands else None for name in own]

    @property
    def data_operands(self) -> Sequence[Value]:
        return [v for v, name in zip(self.operands, self.weight_names(), strict=True) if not name]

    @property
    def integer_bits(self) -> list[int]:
        """The widths of its integer forms, the least first."""
        return [8 * dtype.itemsize for dtype, name in _INTEGERS.items() if name in self.precisions]

    @property
    def on_integers(self) -> bool:
        """Whether this is an integer form."""
        return any(type_of(value).quant for value in self.data_operands)

    def infer_results(self) -> Sequence[Type]:
        type = self.infer()
        require(self.data_operands or not self.operands, "needs an operand that is no weight")
        if self.on_integers and isinstance(self.result_element, Quant):
            type = type.holding(self.result_element)
        for own in map(shape_of, self.operands) if self.elementwise else ():
            pairs = zip(reversed(own), reversed(type.shape), strict=False)
            fits = len(own) <= type.rank and all(length in (1, full) for length, full in pairs)
            require(
                fits, f"is elementwise, but {list(own)} does not broadcast to {list(type.shape)}"
            )
        return [type]

    def objection(self, in_c: bool = False) -> str | None:
        """Why it cannot run on these operands, and a way out. In numpy it always takes fp32."""
        if len(self.operands) > MOST_OPERANDS:
            return f"a kernel takes at most {MOST_OPERANDS} operands; concatenate some"
        if not self.elementwise and self.input_windows() is not None:
            return "only an elementwise custom operator works on parts; drop its input_windows"
        for type in map(type_of, self.operands if self.elementwise else self.data_operands):
            if type.quant and type.quant.axis is not None:
                return f"cannot tell the channels of {type} apart; give it one scale"
        signals = [type_of(value) for value in (*self.data_operands, self.result)]
        used = {
            (_INTEGERS if type.quant else _FLOATS).get(type.dtype, type.dtype.name)
            for type in signals
            if type.quant or type.is_float
        }
        if missing := sorted(used - {*self.precisions, *([] if in_c else ["fp32"])}):
            has = f"has a kernel for {', '.join(self.precisions)}, but none for {missing[0]}"
            if self.integer_bits and missing[0] in _FLOATS.values():
                return f"{has}; quantize it with calibration data, or add that to its precisions"
            return f"{has}; cast its operands, or add that to its precisions"
        if self.on_integers and len(used) > 1:
            return f"mixes {' and '.join(sorted(used))}; give its signals and result one precision"
        return None


def custom_operators() -> list[type[CustomOp]]:
    return [operator for plugin in plugins() for operator in plugin.operators]
