"""Inserts ops, naming them after the current layer and folding those that are constant."""

import math
from collections.abc import Callable, Sequence
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import UNKNOWN_LOC, LocationAttr
from xdsl.ir import Block, Operation

from npu_mlir.ir.limits import check_folded, check_op_count
from npu_mlir.ir.locations import fused
from npu_mlir.ir.loop import Loop, Yield
from npu_mlir.ir.op import Constant, TensorOp, constant_value
from npu_mlir.ir.types import Element, Value, type_of
from npu_mlir.numerics.frozen import frozen


class BaseBuilder:
    """`builder(op)` inserts an op and gives its value. A dialect supplies the classes below."""

    constant_op: ClassVar[type[Constant]]
    loop_op: ClassVar[type[Loop]]
    yield_op: ClassVar[type[Yield]]

    def __init__(self, place: Block | Operation, location: LocationAttr = UNKNOWN_LOC) -> None:
        """Ops go at the end of a block, or before an op."""
        self.place = place
        self.location = location
        self.created: list[Operation] = []
        self._grown = 0

    @classmethod
    def before(cls, op: Operation) -> Self:
        """A builder for the ops that will replace `op`, and so bear its name."""
        return cls(op, op.location)

    @classmethod
    def after(cls, value: Value, location: LocationAttr = UNKNOWN_LOC) -> Self:
        """A builder for ops that follow a value, named like its op, or else by `location`."""
        owner = value.owner
        following = owner.first_op if isinstance(owner, Block) else owner.next_op
        assert following is not None
        return cls(following, location if isinstance(owner, Block) else owner.location)

    def __call__(self, op: TensorOp) -> Value:
        if (value := self.fold(op)) is not None:
            op.drop_all_references()
            return value
        self.insert(op)
        return op.result

    def fold(self, op: TensorOp) -> Value | None:
        """A simpler value for the op's result: its own operand, or a constant."""
        if op.is_identity:
            return op.operands[0]
        arrays = [array for array in map(constant_value, op.operands) if array is not None]
        if op.folds and len(arrays) == len(op.operands):
            self.reserve(op.type.size - sum(type_of(value).size for value in set(op.operands)))
            return self.constant(op.run(arrays), op.type.element)
        return None

    def reserve(self, *lengths: int) -> None:
        """Count the elements of a constant that is about to be computed against their limit."""
        self._grown += max(math.prod(map(int, lengths)), 0)
        check_folded(self._grown)

    def insert(self, op: Operation) -> None:
        check_op_count(len(self.created))
        if not isinstance(op, Constant | Yield):
            op.location = self.location
        if isinstance(self.place, Block):
            self.place.add_op(op)
        else:
            assert self.place.parent is not None
            self.place.parent.insert_op_before(op, self.place)
        self.created.append(op)

    def absorb(self, *producers: Operation) -> None:
        """Give the new ops the names of these earlier ops too, whose work they take over."""
        self.location = fused([*(op.location for op in producers), self.location])

    def constant(self, values: ArrayLike, element: Element | None = None) -> Value:
        """Doubles, such as Python's floats, become float32."""
        array = np.asarray(values)
        if element is None:
            element = np.dtype("float32") if array.dtype == np.float64 else array.dtype
        stored = element if isinstance(element, np.dtype) else element.dtype
        self.insert(op := self.constant_op(frozen(array, stored), element))
        return op.result

    def loop(
        self,
        count: int,
        initial: Sequence[Value],
        sequences: Sequence[Value],
        step: Callable[[Sequence[Value], Sequence[Value]], Sequence[Value]],
    ) -> Sequence[Value]:
        """`step(carried, rows)` builds the body, with this builder, and gives what it yields."""
        types = Loop.argument_types(initial, sequences)
        body = Block(arg_types=[type.to_attribute() for type in types])
        outside = self.place, self.location
        self.place = body
        try:
            yielded = step(body.args[: len(initial)], body.args[len(initial) :])
            self.insert(self.yield_op(tuple(yielded)))
        finally:
            self.place, self.location = outside
        self.insert(loop := self.loop_op.around(body, initial, sequences, count))
        loop.verify_()
        return loop.results
