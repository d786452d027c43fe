"""Ops that find indices in data, or write where data says."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from npu_mlir.dialects.movement import require_axis
from npu_mlir.dialects.routines.routine import Routine
from npu_mlir.ir.op import require
from npu_mlir.ir.types import F16, I32, U64, Type, Value, same_element, type_of
from npu_mlir.numerics.quantization import Array

_MERGES: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


class TopK(Routine):
    """The indices of the `k` largest or `least` along the last axis, the best first.

    Equal elements keep their order, and NaN is the largest.
    """

    input: Value
    k: int
    least: bool = False

    def infer(self) -> Type:
        source = type_of(self.input)
        is_ordered = source.dtype not in (F16, U64) and not (
            source.quant and source.quant.axis is not None
        )
        require(is_ordered and source.rank, f"cannot rank {source}")
        require(
            0 < self.k <= source.shape[-1], f"cannot take {self.k} of {source.shape[-1]} elements"
        )
        return Type((*source.shape[:-1], self.k), I32)

    def evaluate(self, *operands: Array) -> Array:
        (values,), last = operands, operands[0].shape[-1] - 1
        if self.least:
            return np.argsort(values, kind="stable")[..., : self.k]
        rising = np.argsort(values[..., ::-1], kind="stable")
        return np.asarray(last - rising[..., ::-1][..., : self.k])


class Scatter(Routine):
    """The input, with the slices of `updates` along `axis` put at a list of int32 `indices`.

    Negative indices count from the end, those outside are skipped, and of equal ones the last wins.
    """

    moves_data = True
    updates_in_place = True
    input: Value
    updates: Value
    indices: Value
    axis: int

    @property
    def data_operands(self) -> Sequence[Value]:
        return [self.input, self.updates]

    def infer(self) -> Type:
        source, updates, indices = map(type_of, self.operands)
        require_axis(self.axis, source)
        require(not source.quant or source.quant.axis is None, "cannot move per-channel scales")
        is_list = same_element(indices.element, I32) and indices.rank == 1 and indices.size
        require(is_list, f"takes a list of int32 indices, not {indices}")
        shape = (*source.shape[: self.axis], indices.size, *source.shape[self.axis + 1 :])
        fits = updates.shape == shape and same_element(updates.element, source.element)
        require(fits, f"{updates} are not {indices.size} slices of {source} along axis {self.axis}")
        return source

    def evaluate(self, *operands: Array) -> Array:
        result, indices, length = operands[0].copy(), operands[2], operands[0].shape[self.axis]
        inside = (-length <= indices) & (indices < length)
        slices, updates = (np.moveaxis(x, self.axis, 0) for x in (result, operands[1]))
        self._write(slices, indices[inside] % length, updates[inside])
        return result

    def _write(self, slices: Array, indices: Array, updates: Array) -> None:
        slices[indices] = updates

    def permuted(self, order: Sequence[int]) -> Mapping[str, Any]:
        return {"axis": order[self.axis]}


class ScatterReduce(Scatter):
    """A scatter that merges each update into what is there."""

    moves_data = False
    function: Literal["add", "mul", "max", "min"]

    def infer(self) -> Type:
        source = super().infer()
        require(not source.quant and source.dtype not in (F16, U64), f"cannot merge {source}")
        return source

    def _write(self, slices: Array, indices: Array, updates: Array) -> None:
        _MERGES[self.function].at(slices, indices, updates)
