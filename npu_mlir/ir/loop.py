"""A counted loop with carried values, which keeps recurrences rolled."""

from collections.abc import Sequence
from typing import Self

from xdsl.ir import Block, OpTraits, Region
from xdsl.traits import IsTerminator, Pure

from npu_mlir.ir.fields import Values
from npu_mlir.ir.op import Op, require
from npu_mlir.ir.types import Type, Value, type_of


class Yield(Op):
    """Ends a loop body with the next carried values, then this step's part of each sequence."""

    traits = OpTraits(lambda: (IsTerminator(), Pure()))
    values: Values

    def infer_results(self) -> Sequence[Type]:
        return []


class Loop(Op):
    """Runs its body `count` times.

    The first `carried` operands start the carried values. The others are sequences, of which each
    step sees one row. The results are the last carried values, then the stacked sequences that the
    body yields. The body may read values from outside.
    """

    inputs: Values
    count: int
    carried: int

    @classmethod
    def around(
        cls, body: Block, initial: Sequence[Value], sequences: Sequence[Value], count: int
    ) -> Self:
        """Wrap a finished body, whose arguments have the types that `argument_types` gives."""
        properties = cls((), count, len(initial)).properties
        return cls.create(
            operands=[*initial, *sequences],
            result_types=[t.to_attribute() for t in _result_types(body, count, len(initial))],
            properties=properties,
            regions=[Region(body)],
        )

    @staticmethod
    def argument_types(initial: Sequence[Value], sequences: Sequence[Value]) -> list[Type]:
        rows = [type.reshaped(type.shape[1:]) for type in map(type_of, sequences)]
        return [*map(type_of, initial), *rows]

    @property
    def body(self) -> Block:
        return self.regions[0].block

    @property
    def yielded(self) -> Sequence[Value]:
        return _yielded(self.body)

    def infer_results(self) -> Sequence[Type]:
        require(self.count > 0, f"must run at least once, not {self.count} times")
        if self.parent is None and not self.regions:
            return []
        require([len(region.blocks) for region in self.regions] == [1], "needs one body")
        initial, sequences = self.inputs[: self.carried], self.inputs[self.carried :]
        require(len(initial) == self.carried, f"needs {self.carried} initial values")
        for type in map(type_of, sequences):
            require(type.shape[:1] == (self.count,), f"cannot take {self.count} steps from {type}")
        expected = [type.to_attribute() for type in self.argument_types(initial, sequences)]
        require(
            list(self.body.arg_types) == expected, "the body's arguments do not fit the operands"
        )
        following = [value.type for value in self.yielded[: self.carried]]
        require(following == expected[: self.carried], "a carried value changes its type")
        return _result_types(self.body, self.count, self.carried)


def _yielded(body: Block) -> Sequence[Value]:
    require(isinstance(body.last_op, Yield), "the body must end with a yield")
    return body.last_op.operands if body.last_op else ()


def _result_types(body: Block, count: int, carried: int) -> list[Type]:
    types = [type_of(value) for value in _yielded(body)]
    return [*types[:carried], *(type.reshaped((count, *type.shape)) for type in types[carried:])]
