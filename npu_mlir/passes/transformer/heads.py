"""Finds where the heads of attention lie before they are sliced, transposed and repeated."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from npu_mlir.dialects import npu
from npu_mlir.ir.op import sole_user
from npu_mlir.ir.types import Shape, Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.strided import Strided
from npu_mlir.passes.transformer.matching import scaled

_Move = npu.Reshape | npu.Transpose | npu.Slice | npu.Broadcast


class Source(NamedTuple):
    """An operand is `factor` times the elements at these `places` of the value."""

    value: Value
    places: Array
    factor: float = 1.0


class Heads(NamedTuple):
    """The same, with the places as a view."""

    value: Value
    view: Strided
    factor: float

    @property
    def field(self) -> tuple[int, ...]:
        return self.view.offset, *self.view.strides


def places_of(value: Value) -> Array:
    return np.arange(type_of(value).size).reshape(type_of(value).shape)


def sources(value: Value, lead: Shape, heads: Shape, turned: bool, scales: bool) -> list[Source]:
    """Of a matrix operand, the furthest first, as (batch, heads, tokens, channels).

    Its leading axes broadcast to `lead`, which hold the batch and the `heads`. A `turned` operand
    has its channels before its tokens.
    """
    places = places_of(value).swapaxes(-1, -2) if turned else places_of(value)
    matrix = places.shape[-2:]
    first = Source(value, np.broadcast_to(places, lead + matrix).reshape(heads + matrix))
    return list(_earlier(first, scales))[::-1]


def _earlier(source: Source, scales: bool) -> Iterator[Source]:
    while True:
        yield source
        value, places, factor = source
        if isinstance(op := value.owner, _Move):
            source = Source(op.input, op.evaluate(places_of(op.input)).ravel()[places], factor)
        elif scales and (found := scaled(value)):
            source = Source(found[0], places, factor * found[1])
        else:
            return


def sharing(source: Source) -> int:
    """How many heads are the same as the first."""
    starts = source.places[0, :, 0, 0]
    return int(np.count_nonzero(starts == starts[0]))


def as_view(candidates: list[Source], group: int = 1) -> Heads | None:
    """The first that has strides, where each `group` of heads is one."""
    for value, places, factor in candidates:
        own = places[:, ::group]
        view = Strided.of(own, type_of(value).size)
        if view and np.array_equal(own.repeat(group, 1), places):
            return Heads(value, view, factor)
    return None


def with_queries_first(result: Value, shape: Shape) -> npu.Transpose | None:
    """The reader by which (batch, heads, queries, channels) has had its middle axes swapped."""
    places = places_of(result)
    wanted = places.reshape(shape).swapaxes(1, 2).ravel()
    while isinstance(op := sole_user(result), npu.Reshape | npu.Transpose):
        result, places = op.result, op.evaluate(places)
        if isinstance(op, npu.Transpose) and np.array_equal(places.ravel(), wanted):
            return op
    return None
