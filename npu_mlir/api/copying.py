"""The parts of a model that `pickle` and `copy` cannot reach by themselves."""

import ctypes
import struct
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.dialects.npu import placement
from npu_mlir.dialects.registry import new_context
from npu_mlir.emitters.npum import StoredModel
from npu_mlir.ir.function import Function
from npu_mlir.ir.text import Reader, print_module
from npu_mlir.ir.types import type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime import npum

if TYPE_CHECKING:
    from npu_mlir.runtime.native import NativeEngine


class PicklableModule:
    """Travels as IR text, which is parsed when the module is next needed."""

    _text: str
    _store: dict[str, Array]

    def __init__(self, module: ModuleOp) -> None:
        self.module = module

    @cached_property
    def module(self) -> ModuleOp:
        return Reader(new_context(), self._text, "the model", self._store).read()

    def __getstate__(self) -> dict[str, Any]:
        store: dict[str, Array] = {}
        return {"_text": print_module(self.module, store), "_store": store}


def native_states(
    engine: "NativeEngine", stored: StoredModel, function: Function
) -> dict[int, Array]:
    """Views of the engine's memory, by the index of each state's argument."""
    plan = npum.read(stored.content, stored.name).plans[stored.plan]
    size, _, _, first_offset = struct.unpack_from("<4i", plan)
    first, *_ = *engine.inputs.values(), *engine.outputs.values()
    arena = memoryview((ctypes.c_char * size).from_address(first.ctypes.data - first_offset))
    offsets = placement.read(function.op, placement.OFFSETS) or ()
    types = {index: type_of(function.arguments[index]) for index in function.states}
    return {i: np.ndarray(t.shape, t.dtype, arena.cast("B"), offsets[i]) for i, t in types.items()}
