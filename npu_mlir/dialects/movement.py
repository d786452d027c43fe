"""Ops that only move elements. The tf and npu dialects each have them, under their own names."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.ir.builder import BaseBuilder
from npu_mlir.ir.fields import Ints, ResultShape, Values
from npu_mlir.ir.op import TensorOp, constant_value, require
from npu_mlir.ir.types import Shape, Type, Value, same_element, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.reach import InputWindow, Reach

T = TypeVar("T")


def scatter(items: Sequence[T], order: Sequence[int]) -> tuple[T, ...]:
    """Put item `a` at position `order[a]`."""
    return tuple(items[list(order).index(position)] for position in range(len(order)))


def require_axis(axis: int, type: Type) -> None:
    require(0 <= axis < type.rank, f"{type} has no axis {axis}")


class Movement(TensorOp):
    moves_data = True
    input: Value

    @property
    def source(self) -> Type:
        source = type_of(self.input)
        require(not source.quant or source.quant.axis is None, "cannot move per-channel scales")
        return source

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.input]

    @property
    def is_identity(self) -> bool:
        return self.type.shape == self.source.shape


class Reshape(Movement):
    """The same elements in the same order, under another shape."""

    shape: ResultShape

    def infer(self) -> Type:
        fits = math.prod(self.shape) == self.source.size and min(self.shape, default=0) >= 0
        require(fits, f"cannot reshape {list(self.source.shape)} to {list(self.shape)}")
        return self.source.reshaped(self.shape)

    def evaluate(self, *operands: Array) -> Array:
        return operands[0].reshape(self.shape)


class Transpose(Movement):
    """Axis `i` of the result is axis `perm[i]` of the input."""

    perm: Ints

    def infer(self) -> Type:
        is_permutation = sorted(self.perm) == list(range(self.source.rank))
        require(is_permutation, f"{list(self.perm)} does not permute the axes of {self.source}")
        return self.source.reshaped(tuple(self.source.shape[axis] for axis in self.perm))

    def evaluate(self, *operands: Array) -> Array:
        return operands[0].transpose(self.perm)

    @property
    def is_identity(self) -> bool:
        return list(self.perm) == sorted(self.perm)

    def input_windows(self) -> Sequence[InputWindow]:
        return [tuple(Reach() if old == new else None for new, old in enumerate(self.perm))]

    @property
    def keeps_order(self) -> bool:
        """Whether only axes of length one move, which a reshape does for nothing."""
        long_axes = [axis for axis in self.perm if self.source.shape[axis] != 1]
        return long_axes == sorted(long_axes)


def unshaped(value: Value, transposes: bool = False) -> Value:
    """The value before any reshapes, and any `transposes` among them."""
    while isinstance(op := value.owner, (Reshape, Transpose) if transposes else Reshape):
        value = op.input
    return value


class Slice(Movement):
    """Along each axis, as many elements as the result has, from `begin` in steps of `strides`."""

    begin: Ints
    strides: Ints
    shape: ResultShape

    def infer(self) -> Type:
        ranks = {len(self.begin), len(self.strides), len(self.shape), self.source.rank}
        require(len(ranks) == 1, f"needs a begin and a stride for each axis of {self.source}")
        for axis, indices in enumerate(self.ranges):
            ends = (indices[0], indices[-1]) if indices else ()
            inside = all(0 <= end < self.source.shape[axis] for end in ends)
            require(inside, f"reads outside axis {axis} of {self.source}")
        return self.source.reshaped(self.shape)

    @property
    def ranges(self) -> list[range]:
        require(all(self.strides), "a stride cannot be zero")
        triples = zip(self.begin, self.strides, self.shape, strict=True)
        return [range(begin, begin + stride * count, stride) for begin, stride, count in triples]

    def evaluate(self, *operands: Array) -> Array:
        if 0 in self.shape:
            return np.empty(self.shape, operands[0].dtype)
        slices = (slice(r.start, r.stop if r.stop >= 0 else None, r.step) for r in self.ranges)
        return operands[0][(*slices, ...)]

    @property
    def is_identity(self) -> bool:
        return self.shape == self.source.shape and not any(self.begin)

    def input_windows(self) -> Sequence[InputWindow]:
        axes = zip(self.begin, self.strides, strict=True)
        return [tuple(Reach(stride=step, padding=-at) if step > 0 else None for at, step in axes)]

    def permuted(self, order: Sequence[int]) -> Mapping[str, Any]:
        return {name: scatter(getattr(self, name), order) for name in ("begin", "strides", "shape")}


class Broadcast(Movement):
    """Repeats the input along its axes of length one, and along new leading axes."""

    shape: ResultShape

    def infer(self) -> Type:
        pairs = zip(self.source.shape[::-1], self.shape[::-1], strict=False)
        fits = self.source.rank <= len(self.shape) and all(old in (1, new) for old, new in pairs)
        require(fits, f"cannot broadcast {list(self.source.shape)} to {list(self.shape)}")
        return self.source.reshaped(self.shape)

    def evaluate(self, *operands: Array) -> Array:
        return np.broadcast_to(operands[0], self.shape)

    def input_windows(self) -> Sequence[InputWindow]:
        return [self.alike_window(self.input)]

    def permuted(self, order: Sequence[int]) -> Mapping[str, Any] | None:
        return {"shape": scatter(self.shape, order)} if len(order) == len(self.shape) else None


class Pad(Movement):
    """Surrounds the input with `value`, a real number even when the elements are quantized."""

    before: Ints
    after: Ints
    value: float = 0.0

    def infer(self) -> Type:
        fits = len(self.before) == len(self.after) == self.source.rank
        require(fits, f"needs padding before and after each axis of {self.source}")
        require(min(self.before + self.after, default=0) >= 0, "padding cannot be negative")
        lengths = zip(self.before, self.source.shape, self.after, strict=True)
        return self.source.reshaped(tuple(map(sum, lengths)))

    @property
    def keeps_values(self) -> bool:
        return self.value == 0

    @property
    def stored_value(self) -> Array:
        quant = self.source.quant
        return quant.quantize(self.value) if quant else np.array(self.value, self.source.dtype)

    def evaluate(self, *operands: Array) -> Array:
        widths = list(zip(self.before, self.after, strict=True))
        return np.pad(operands[0], widths, constant_values=self.stored_value)

    def input_windows(self) -> Sequence[InputWindow]:
        return [tuple(Reach(padding=before) for before in self.before)]

    def permuted(self, order: Sequence[int]) -> Mapping[str, Any]:
        return {"before": scatter(self.before, order), "after": scatter(self.after, order)}


class Gather(Movement):
    """Picks along `axis`. Negative indices count from the end; those outside are clamped."""

    indices: Value
    axis: int

    def infer(self) -> Type:
        require_axis(self.axis, self.source)
        indices, shape = type_of(self.indices), self.source.shape
        require(indices.dtype.kind in "iu" and not indices.quant, f"cannot index with {indices}")
        if (known := constant_value(self.indices)) is not None:
            inside = np.all((-shape[self.axis] <= known) & (known < shape[self.axis]))
            require(inside, f"an index lies outside axis {self.axis} of {self.source}")
        return self.source.reshaped(shape[: self.axis] + indices.shape + shape[self.axis + 1 :])

    def evaluate(self, *operands: Array) -> Array:
        source, indices = operands[0], operands[1].astype(np.int64)
        indices = np.where(indices < 0, indices + source.shape[self.axis], indices)
        return np.take(source, indices, self.axis, mode="clip")

    @property
    def is_identity(self) -> bool:
        known, length = constant_value(self.indices), self.source.shape[self.axis]
        return known is not None and np.array_equal(known, np.arange(length))

    def permuted(self, order: Sequence[int]) -> Mapping[str, Any] | None:
        return {"axis": order[self.axis]} if type_of(self.indices).rank == 1 else None


class Concat(TensorOp):
    """Joins tensors along `axis`."""

    moves_data = True
    inputs: Values
    axis: int

    def infer(self) -> Type:
        require(self.inputs, "needs an input")
        first, *others = map(type_of, self.inputs)
        require_axis(self.axis, first)
        before, after = first.shape[: self.axis], first.shape[self.axis + 1 :]
        for other in others:
            rest = other.shape[: self.axis], other.shape[self.axis + 1 :]
            fits = other.rank == first.rank and rest == (before, after)
            fits = fits and same_element(other.element, first.element)
            require(fits, f"cannot join {first} and {other} along axis {self.axis}")
        length = sum(type.shape[self.axis] for type in (first, *others))
        return first.reshaped((*before, length, *after))

    def evaluate(self, *operands: Array) -> Array:
        return np.concatenate(operands, self.axis)

    def input_windows(self) -> Sequence[InputWindow]:
        return self._windows

    @cached_property
    def _windows(self) -> Sequence[InputWindow]:
        """Kept, since each of many inputs is asked about in turn."""
        starts = accumulate(
            (type_of(value).shape[self.axis] for value in self.inputs[:-1]), initial=0
        )
        axes = range(self.type.rank)
        return [tuple(Reach(padding=at * (axis == self.axis)) for axis in axes) for at in starts]

    @property
    def is_identity(self) -> bool:
        return len(self.inputs) == 1

    def permuted(self, order: Sequence[int]) -> Mapping[str, Any]:
        return {"axis": order[self.axis]}


class MovementBuilder(BaseBuilder):
    """Shorthands in numpy's terms: axes may be negative, and one length of a shape may be -1."""

    reshape_op: ClassVar[type[Reshape]]
    transpose_op: ClassVar[type[Transpose]]
    slice_op: ClassVar[type[Slice]]
    broadcast_op: ClassVar[type[Broadcast]]
    pad_op: ClassVar[type[Pad]]
    gather_op: ClassVar[type[Gather]]
    concat_op: ClassVar[type[Concat]]

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        known = math.prod(length for length in shape if length != -1)
        lengths = tuple(int(type_of(value).size // (known or 1) if n == -1 else n) for n in shape)
        source = value.owner.input if isinstance(value.owner, self.reshape_op) else value
        return self(self.reshape_op(source, lengths))

    def transpose(self, value: Value, perm: Sequence[int]) -> Value:
        return self(self.transpose_op(value, tuple(positive(axis, value) for axis in perm)))

    def slice(self, value: Value, slices: Mapping[int, slice]) -> Value:
        """`slices` maps axes to Python slices; the other axes stay whole."""
        ranges = [range(length) for length in shape_of(value)]
        for axis, part in slices.items():
            ranges[positive(axis, value)] = ranges[positive(axis, value)][part]
        shape = tuple(map(len, ranges))
        if 0 in shape:
            return self.constant(np.empty(shape), type_of(value).element)
        strides = tuple(r.step if len(r) > 1 else 1 for r in ranges)
        return self(self.slice_op(value, tuple(r.start for r in ranges), strides, shape))

    def broadcast(self, value: Value, shape: Sequence[int]) -> Value:
        return self(self.broadcast_op(value, tuple(map(int, shape))))

    def pad(
        self, input: Value, before: Sequence[int], after: Sequence[int], value: float = 0.0
    ) -> Value:
        """Negative padding crops."""
        ends = zip(before, after, strict=True)
        crops = {i: slice(max(-a, 0), min(z, 0) or None) for i, (a, z) in enumerate(ends)}
        before, after = (tuple(max(int(n), 0) for n in side) for side in (before, after))
        kept = self.slice(input, crops)
        if not type_of(input).is_plain_integer or abs(value) <= 1 << 53:
            return self(self.pad_op(kept, before, after, float(value)))
        fill = self.constant(np.array(value, type_of(input).dtype))  # no float field holds it
        for axis, widths in enumerate(zip(before, after, strict=True)):
            shape = shape_of(kept)
            first, last = (
                self.broadcast(fill, (*shape[:axis], n, *shape[axis + 1 :])) for n in widths
            )
            kept = self.concat([first, kept, last], axis)
        return kept

    def gather(self, value: Value, indices: Value | ArrayLike, axis: int) -> Value:
        if not hasattr(indices, "owner"):
            indices = self.constant(np.asarray(indices, np.int32))
        return self(self.gather_op(value, indices, positive(axis, value)))  # type: ignore[arg-type]

    def concat(self, values: Sequence[Value], axis: int) -> Value:
        kept = tuple(value for value in values if type_of(value).size) or tuple(values[:1])
        require(kept, "needs an input")
        return self(self.concat_op(kept, positive(axis, kept[0])))

    def with_rank(self, value: Value, rank: int) -> Value:
        """Add leading axes of length one."""
        shape: Shape = shape_of(value)
        return self.reshape(value, (1,) * (rank - len(shape)) + shape)


def positive(axis: int, value: Value) -> int:
    """An axis of `value` that may count from the end, counted from the start."""
    type = type_of(value)
    require(-type.rank <= axis < type.rank, f"{type} has no axis {axis}")
    return int(axis) % type.rank
