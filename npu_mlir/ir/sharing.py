"""Lets a module's large constants read memory that holds their values already."""

from collections.abc import Iterable, Iterator

import numpy as np
from xdsl.ir import Operation

from npu_mlir.ir.arrays import ArrayAttribute, BorrowedArray, FrozenArray
from npu_mlir.numerics.frozen import LARGE, copied, have_same_bits, owner_bytes
from npu_mlir.numerics.quantization import Array

_HEAD = 256  # bytes by which candidates are found


def large_arrays(module: Operation) -> list[Array]:
    return [frozen.array for _, _, frozen in _fields(module) if frozen.view.nbytes >= LARGE]


def borrow(modules: Iterable[Operation], lenders: Iterable[Array]) -> None:
    """From frozen arrays with the same bytes, as they are or with the last axis first."""
    known: dict[tuple[int, bytes], list[Array]] = {}
    for lender in lenders:
        if lender.nbytes >= LARGE:
            known.setdefault(_key(lender), []).append(lender.reshape(-1).view(np.uint8))
    for module in modules if known else ():
        for op, name, frozen in _fields(module):
            if frozen.view.nbytes >= LARGE and (view := _find(frozen.view, known)) is not None:
                _replace(op, name, BorrowedArray(view, frozen))


def leave_sparse_buffers(module: Operation) -> None:
    """Copy the constants that keep a far larger buffer alive, as biases do a model's file."""
    views: dict[int, list[tuple[Operation, str, Array]]] = {}
    for op, name, frozen in _fields(module):
        owner, size = owner_bytes(frozen.view)
        if size >= LARGE:
            views.setdefault(owner, []).append((op, name, frozen.view))
    for group in views.values():
        if sum(view.nbytes for *_, view in group) < 0.9 * owner_bytes(group[0][2])[1]:
            for op, name, view in group:
                _replace(op, name, FrozenArray(copied(view)))


def _find(array: Array, known: dict[tuple[int, bytes], list[Array]]) -> Array | None:
    for place in dict.fromkeys((array.ndim - 1, 0)):
        moved = np.moveaxis(array, -1, place)
        for content in known.get(_key(moved), ()):
            if (view := content.view(array.dtype).reshape(moved.shape)).flags.aligned and (
                have_same_bits(moved, view)
            ):
                return np.moveaxis(view, place, -1)
    return None


def _key(array: Array) -> tuple[int, bytes]:
    return array.nbytes, array.flat[: _HEAD // array.itemsize].tobytes()


def _fields(module: Operation) -> Iterator[tuple[Operation, str, FrozenArray]]:
    for op in module.walk():
        for name, attribute in list(op.properties.items()):
            if isinstance(attribute, ArrayAttribute):
                yield op, name, attribute.data


def _replace(op: Operation, name: str, frozen: FrozenArray) -> None:
    op.properties[name] = ArrayAttribute(frozen)
    vars(op).pop(name, None)  # the field's cache
