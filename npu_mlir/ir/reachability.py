"""The searches that passes make through the values of a function."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Value

T = TypeVar("T", bound=Hashable)


def reachable(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> set[T]:
    """The starts, and all that `following` leads to from them, in any number of steps."""
    pending, found = list(starts), set[T]()
    while pending:
        if (item := pending.pop()) not in found:
            found.add(item)
            pending += following(item)
    return found


def precedes_products(value: Value) -> bool:
    """Whether no convolution or matrix product has a part in the value."""

    def is_product(source: Value) -> bool:
        return isinstance(source.owner, TensorOp) and source.owner.macs > 0

    def operands(source: Value) -> Iterable[Value]:
        return () if is_product(source) else getattr(source.owner, "operands", ())

    return not any(map(is_product, reachable([value], operands)))
