"""The `set-io-type` pass."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation
from xdsl.rewriter import Rewriter

from npu_mlir.diagnostics import CompileError, warn
from npu_mlir.dialects import npu
from npu_mlir.ir.fields import Floats
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.fixed_point import Factor
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.lower.retype import retype
from npu_mlir.passes.pipeline.io_types import io_types


@dataclass(frozen=True)
class SetIoType(Pass):
    """Gives inputs and outputs another type: `fp16` for all, or `x=uint8,outputs=fp32`.

    An end that becomes `int8`, `uint8` or `int16` takes its steps from the cast next to it.
    """

    name = "set-io-type"
    changes_numbers = True
    types: str | Mapping[str, str]

    def run(self, function: Function) -> None:
        if not (wanted := io_types(function, self.types)):
            warn("io_type has no effect: no input or output is a float")
        for index, name in enumerate(function.result_names):
            if (dtype := wanted.get(index)) is not None:
                old = function.returned[index]
                function.terminator.operands[index] = _output(name, old, dtype)
                erase_dead([old.owner] if isinstance(old.owner, Operation) else [])
        for name, value in function.inputs.items():
            if (dtype := wanted.get(value)) is None or dtype == type_of(value).dtype:
                continue
            if dtype.kind == "f":
                retype(value, dtype, named(name))
            else:
                _integer_input(name, value, dtype)
        function.update_type()


def _output(name: str, value: Value, dtype: np.dtype[Any]) -> Value:
    b = npu.Builder.after(value, named(name))
    if dtype.kind == "f":
        return b(npu.Convert(value, element=dtype))
    if dtype == type_of(value).dtype:
        return value
    if isinstance(cast := value.owner, npu.Convert) and cast.source.quant and _only_casts(cast):
        value = cast.input
    if (element := type_of(value).quant) is None:
        raise _lacks_steps(f"output '{name}'", dtype)
    return _rescaled(b, value, _stored_as(element, dtype))


def _integer_input(name: str, value: Value, dtype: np.dtype[Any]) -> None:
    """The casts that read it give way to one from the new type."""
    readers = [use.operation for use in value.uses]
    casts = [op for op in readers if isinstance(op, npu.Convert) and not op.factor]
    elements = {op.type.quant for op in casts}
    if len(casts) < len(readers) or len(elements) != 1 or None in elements:
        casts, elements = [], {type_of(value).quant}
    if (element := elements.pop()) is None:
        raise _lacks_steps(f"input '{name}'", dtype)
    uses, stored = list(value.uses), type_of(value).holding(_stored_as(element, dtype))
    value = Rewriter.replace_value_with_new_type(value, stored.to_attribute())
    b = npu.Builder.after(value, named(name))
    for cast in casts:
        cast.result.replace_all_uses_with(_rescaled(b, value, element, cast.clamp))
    erase_dead(casts)
    if uses and not casts:
        old = _rescaled(b, value, element)
        for use in uses:
            use.operation.operands[use.index] = old


def _only_casts(op: npu.Convert) -> bool:
    """Whether its result stands for the very numbers that its input does."""
    is_shifted = op.type.quant is not None and op.type.dtype.itemsize == op.source.dtype.itemsize
    return not op.clamp and not op.factor and (op.dequantizes or is_shifted)


def _stored_as(element: Quant, dtype: np.dtype[Any]) -> Quant:
    """The same steps in other bytes, 128 for each in int16, or from int16 its whole range."""
    if dtype.itemsize > element.dtype.itemsize:
        return Quant.of(dtype, element.scale / 128)
    if dtype.itemsize < element.dtype.itemsize:
        low, high = element.dequantize(np.array(element.limits)).tolist()
        return Quant.covering(low, high, dtype)
    shift = np.iinfo(dtype.name).min - np.iinfo(element.dtype.name).min
    return Quant.of(dtype, element.scale, element.zero_point + shift)


def _rescaled(b: npu.Builder, value: Value, element: Quant, clamp: Floats = ()) -> Value:
    source = type_of(value).quant
    assert source is not None
    factor = () if source.scale == element.scale else Factor.of(source.scale / element.scale)
    return b(npu.Convert(value, factor, element=element, clamp=clamp))


def _lacks_steps(end: str, dtype: np.dtype[Any]) -> CompileError:
    return CompileError(
        f"io_type: {end} has no scale, so it cannot be {dtype}; give calibration data and an "
        "integer precision"
    )
