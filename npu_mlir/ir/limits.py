"""How large a model may be. Each limit is tested before the memory or the time is spent."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from npu_mlir.diagnostics import CompileError

MOST_ELEMENTS = 1 << 29  # of one tensor
MOST_AXES = 16
MOST_REACH = 1 << 24  # of a window's extent, strides, dilations and padding; npu_check.c agrees
MOST_OPS = 200_000  # in a file, and again once its functions and loops are expanded
MOST_NESTING = 48  # of functions, branches and loops
MOST_FOLDED = 1 << 27  # elements that constants may grow by, beyond what the file stores
MOST_DESCRIPTION_BYTES = 1 << 28  # of the summary and the IR in a .npum file

_depth = ContextVar("depth", default=0)


class LimitError(CompileError):
    """Ends an import at once, where other problems are collected."""


def check_shape(shape: Sequence[int]) -> None:
    if len(shape) > MOST_AXES:
        raise LimitError(f"a tensor has {len(shape)} axes, over {MOST_AXES}; merge some")
    if math.prod(max(int(length), 1) for length in shape) > MOST_ELEMENTS:
        raise LimitError(
            f"a tensor of {[int(length) for length in shape]} is over the limit of "
            f"{MOST_ELEMENTS:,} elements; check the input shapes, or cut the model"
        )


def check_op_count(count: int) -> None:
    if count > MOST_OPS:
        raise LimitError(f"the model is over the limit of {MOST_OPS:,} ops; export a part of it")


def check_folded(*lengths: float) -> None:
    """Before a constant of this shape is computed."""
    if (size := math.prod(map(float, lengths))) > MOST_FOLDED:
        raise LimitError(
            f"computed constants would have {size:,.0f} elements, over the limit of "
            f"{MOST_FOLDED:,}; make the largest an input"
        )


def check_range(start: Any, limit: Any, step: Any) -> None:
    if not step:
        raise CompileError("its step is 0; export the model again")
    check_folded((float(limit) - float(start)) / float(step))


@contextmanager
def nested() -> Iterator[None]:
    if _depth.get() > MOST_NESTING:
        raise LimitError(
            f"functions, branches or loops nest over the limit of {MOST_NESTING}; flatten them"
        )
    token = _depth.set(_depth.get() + 1)
    try:
        yield
    finally:
        _depth.reset(token)
