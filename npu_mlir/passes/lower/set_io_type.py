"""The `set-io-type` pass."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from npu_mlir.diagnostics import CompileError, suggest, warn
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import F16, F32, Value, type_of
from npu_mlir.passes.lower.retype import retype

_DTYPES: dict[str, np.dtype[Any]] = {"fp16": F16, "fp32": F32}


@dataclass(frozen=True)
class SetIoType(Pass):
    """Gives float inputs and outputs another float type: `fp16` for all, or `x=fp16,y=fp32`."""

    name = "set-io-type"
    changes_numbers = True
    types: str | Mapping[str, str]

    def run(self, function: Function) -> None:
        inputs, outputs = function.inputs, function.outputs
        wanted = self._wanted({**outputs, **inputs})
        for index, name in enumerate(function.result_names):
            if name in outputs and name in wanted and type_of(outputs[name]).is_float:
                value = function.returned[index]
                cast = npu.Convert(value, element=wanted[name])
                function.terminator.operands[index] = npu.Builder.after(value, named(name))(cast)
        for name, value in inputs.items():
            if name in wanted and type_of(value).dtype != wanted[name]:
                retype(value, wanted[name], named(name))
        function.update_type()

    def _wanted(self, ends: Mapping[str, Value]) -> dict[str, np.dtype[Any]]:
        floats = [name for name, value in ends.items() if type_of(value).is_float]
        if isinstance(self.types, Mapping):
            given = dict(self.types)
        elif "=" in str(self.types):
            given = dict(item.rpartition("=")[::2] for item in str(self.types).split(","))
        else:
            if not floats:
                warn("io_type has no effect: no input or output is a float")
            return dict.fromkeys(floats, _dtype(self.types))
        known = {name.removesuffix(":0"): name for name in floats}
        for name in map(str, given):
            if name.removesuffix(":0") not in known:
                raise CompileError(
                    f"io_type: '{name}' is no float input or output; {suggest(name, floats)}"
                )
        return {known[name.removesuffix(":0")]: _dtype(type) for name, type in given.items()}


def _dtype(name: object) -> np.dtype[Any]:
    if str(name) not in _DTYPES:
        raise CompileError(f"io_type cannot be {name!r}; choose fp16 or fp32")
    return _DTYPES[str(name)]
