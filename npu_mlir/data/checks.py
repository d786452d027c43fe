"""Fits the user's names and arrays to a model's inputs, or says why they do not fit."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from npu_mlir.diagnostics import CompileError, suggest
from npu_mlir.numerics.quantization import Array

Shape = tuple[int, ...]
Inputs = Mapping[str, tuple[Shape, DTypeLike]]


def match_names(keys: Collection[Any], inputs: Inputs, where: str) -> dict[str, Any]:
    """The key that holds each input. TensorFlow's `:0` may be on either side, or on neither."""
    stems = {str(key).removesuffix(":0"): key for key in keys}
    found = {}
    for name in inputs:
        found[name] = name if name in keys else stems.get(name.removesuffix(":0"))
        if found[name] is None:
            held = ", ".join(f"'{key}'" for key in keys) or "nothing"
            spare = [
                stem for stem, key in stems.items() if key not in inputs and stem not in inputs
            ]
            way_out = f"for '{spare[0]}', {suggest(spare[0], inputs)}" if spare else "add it"
            raise CompileError(f"{where} has no data for input '{name}', only {held}; {way_out}")
    return found


def sole_input(inputs: Inputs, where: str) -> str:
    if len(inputs) != 1:
        raise CompileError(
            f"{where} does not say which input it is for; "
            f"give a dict or an .npz with the keys {', '.join(inputs)}"
        )
    return next(iter(inputs))


def conform(values: Any, shape: Shape, dtype: DTypeLike, where: str) -> Array:
    """One sample as its input takes it. Only a batch axis of 1 is supplied, and no value bent."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise CompileError(f"{where} is not an array ({error}); give a numpy array") from None
    if array.dtype.kind not in "biuf":
        raise CompileError(f"{where} holds {array.dtype.name}, not numbers; give a numeric array")
    if shape not in (array.shape, (1, *array.shape)):
        raise CompileError(
            f"{where} has shape {list(array.shape)}, but the input is {list(shape)}; "
            + _shape_advice(array.shape, shape)
        )
    with np.errstate(all="ignore"):
        cast = np.asarray(array, dtype, order="C")
    if not (finite := np.isfinite(array)).all():
        raise CompileError(f"{where} is not finite: {_first(array, ~finite)}; drop or mend it")
    fits = np.isfinite(cast) if cast.dtype.kind == "f" else cast == array
    if not fits.all():
        raise CompileError(
            f"{where} does not fit {cast.dtype}: {_first(array, ~fits)}; "
            f"convert the data to {cast.dtype} as the model expects it"
        )
    return cast.reshape(shape)


def _first(array: Array, wrong: Array) -> str:
    index = np.unravel_index(wrong.argmax(), wrong.shape)
    return f"{array[index]} at {[int(i) for i in index]}"


def _shape_advice(given: Shape, wanted: Shape) -> str:
    found, needed = (tuple(n for n in shape if n != 1) for shape in (given, wanted))
    if found == needed:
        return "reshape the data"
    if found[1:] + found[:1] == needed:
        return "its layout is channels first (NCHW), so transpose it to channels last (NHWC)"
    if found[-1:] + found[:-1] == needed:
        return "its layout is channels last (NHWC), so transpose it to channels first (NCHW)"
    if sorted(found) == sorted(needed):
        return "its layout has the axes in another order, so transpose it"
    if found[1:] == needed:
        return "it is a batch, so give its samples one by one"
    return "stack samples of the input's shape on a new leading axis, or pin the input's shape"
