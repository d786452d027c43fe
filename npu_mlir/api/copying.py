"""The parts of a model that `pickle` and `copy` cannot reach by themselves."""

from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.dialects.registry import new_context
from npu_mlir.ir.text import Reader, print_module
from npu_mlir.ir.types import type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.program import Program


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


def states_in(arena: memoryview, program: Program) -> dict[int, Array]:
    """Views of a native engine's memory, by the index of each state's argument."""
    types = {i: type_of(program.function.arguments[i]) for i in program.function.states}
    starts = [region.offset for region in program.arguments]
    return {i: np.ndarray(type.shape, type.dtype, arena, starts[i]) for i, type in types.items()}
