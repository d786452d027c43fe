"""The base of an operator from outside: one class holds its importer, numpy rule and C kernel."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from npu_mlir.ir.fields import OperandField
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value, type_of
from npu_mlir.plugins import plugins


class CustomOp(TensorOp):
    """Works on float32 tensors, and passes through the whole pipeline as it is."""

    imports: ClassVar[tuple[str, ...]] = ()
    """The source ops that become this one: `domain.Type` in ONNX, or a TensorFlow op's name."""

    @classmethod
    def from_source(cls, operands: Sequence[Value], attributes: Mapping[str, Any]) -> Self:
        """By default, the operands go in order, and attributes fill the fields of their names."""
        fields = [name for name, kind in cls.fields.items() if not isinstance(kind, OperandField)]
        arguments: Any = operands
        return cls(*arguments, **{name: attributes[name] for name in fields if name in attributes})

    def operand_bytes(self) -> list[int]:
        """Those of the operands, and last of the result."""
        return [type_of(value).nbytes for value in (*self.operands, self.result)]

    @abstractmethod
    def c_kernel(self) -> str:
        """C99 statements that fill `out` from `in0`, `in1`, ..., all dense arrays of floats.

        The functions of runtime/c/npu_math.h are at hand.
        """


def custom_operators() -> list[type[CustomOp]]:
    return [operator for plugin in plugins() for operator in plugin.operators]
