"""The ops that stand for padding while a model is imported. `mask_padding` removes them."""

from collections.abc import Iterator
from weakref import WeakSet

from xdsl.ir import Operation

from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import I32, Type, Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array


class Mark(TensorOp):
    """Says something of its input, and passes it on."""

    input: Value

    def infer(self) -> Type:
        return type_of(self.input)

    def evaluate(self, *operands: Array) -> Array:
        return operands[0]

    @property
    def folds(self) -> bool:
        return False


class Padded(Mark):
    """Only the first `count` slices exist. It is derived if that follows from other counts."""

    name = "import.padded"
    count: Value
    axis: int
    is_derived: bool = False


class Count(Mark):
    """A length that data decides."""

    name = "import.count"
    maximum: int


class LostCount(Count):
    """That of an axis of the input, which cannot be computed. Nothing that runs may read it."""

    name = "import.lost_count"

    def infer(self) -> Type:
        return Type((), I32)


class FromEnd(TensorOp):
    """Python's slice of an axis that may be padded, and that ends with its last real element."""

    name = "import.from_end"
    input: Value
    axis: int
    start: int
    stop: int
    step: int

    @property
    def part(self) -> slice:
        return slice(self.start, self.stop, self.step)

    def infer(self) -> Type:
        shape = list(shape_of(self.input))
        shape[self.axis] = len(range(shape[self.axis])[self.part])
        return type_of(self.input).reshaped(tuple(shape))

    def evaluate(self, *operands: Array) -> Array:
        return operands[0][(*[slice(None)] * self.axis, self.part)]


# Without this memory, each question would search the whole model again.
_UNMARKED = WeakSet[Value]()


def follows_padding(value: Value) -> bool:
    """Whether a padded result has any part in the value."""
    pending, seen = [value], set[Value]()
    while pending:
        if isinstance((source := pending.pop()).owner, Mark):
            return True
        if source not in seen and source not in _UNMARKED:
            seen.add(source)
            pending += sources_of(source)
    _UNMARKED.update(seen)
    return False


def sources_of(value: Value) -> Iterator[Value]:
    """What its op reads, also within a loop's body."""
    if isinstance(op := value.owner, Operation):
        yield from (source for inner in op.walk() for source in inner.operands)
