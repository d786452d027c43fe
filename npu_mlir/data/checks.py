"""Checks the user's arrays against a model's input, and says why they do not fit."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.quantization import Array

Shape = tuple[int, ...]


def squeezed(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


def as_array(values: Any, where: str) -> Array:
    if hasattr(values, "detach"):  # numpy takes no torch tensor with a gradient or in bfloat16
        values = values.detach().cpu()
        values = values.float() if str(values.dtype) == "torch.bfloat16" else values
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise CompileError(f"{where} is not an array ({error}); give a numpy array") from None


def cast(array: Array, dtype: DTypeLike, where: str) -> Array:
    """No value is bent to fit."""
    with np.errstate(all="ignore"):
        result = np.asarray(array, dtype, order="C")
    if not (finite := np.isfinite(array)).all():
        raise CompileError(f"{where} is not finite: {_first(array, ~finite)}; drop or mend it")
    fits = np.isfinite(result) if result.dtype.kind == "f" else result == array
    if not fits.all():
        raise CompileError(
            f"{where} does not fit {result.dtype}: {_first(array, ~fits)}; "
            f"convert the data to {result.dtype} as the model expects it"
        )
    return result


def _first(array: Array, wrong: Array) -> str:
    index = np.unravel_index(wrong.argmax(), wrong.shape)
    return f"{array[index]} at {[int(i) for i in index]}"


def shape_advice(given: Shape, wanted: Shape) -> str:
    needed = squeezed(wanted)
    found = squeezed(given)[-len(needed) :]
    if found == needed:
        return "reshape the data, so that only its first axis counts samples"
    if found[1:] + found[:1] == needed:
        return "its layout is channels first (NCHW), so transpose it to channels last (NHWC)"
    if found[-1:] + found[:-1] == needed:
        return "its layout is channels last (NHWC), so transpose it to channels first (NCHW)"
    if sorted(found) == sorted(needed):
        return "its layout has the axes in another order, so transpose it"
    return "stack samples of the input's shape on a new leading axis, or pin the input's shape"
