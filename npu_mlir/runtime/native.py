"""The native engine: the C runtime, called through ctypes."""

import ctypes
import weakref
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime.build import library_path

Layout = Mapping[str, tuple[tuple[int, ...], np.dtype[Any]]]


@cache
def library() -> ctypes.CDLL:
    runtime = ctypes.CDLL(str(library_path()))
    pointer, size, word = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint32
    for name, result, *arguments in (
        ("open", ctypes.c_char_p, pointer, size, word, pointer),
        ("close", None, pointer),
        ("input", pointer, pointer, word, pointer),
        ("output", pointer, pointer, word, pointer),
        ("run", None, pointer),
        ("reset", None, pointer),
    ):
        function = getattr(runtime, f"npu_model_{name}")
        function.restype, function.argtypes = result, arguments
    return runtime


class NativeEngine:
    """An opened .npum file. `inputs` and `outputs` are views of the model's own memory."""

    def __init__(self, content: bytes, inputs: Layout, outputs: Layout, vector: bool) -> None:
        self._runtime, self._content = library(), content
        self._handle = ctypes.c_void_p()
        problem = self._runtime.npu_model_open(content, len(content), 0, ctypes.byref(self._handle))
        if problem:
            raise CompileError(f"{problem.decode()}; compile the model again")
        weakref.finalize(self, self._runtime.npu_model_close, self._handle).atexit = False
        self.inputs = self._views(self._runtime.npu_model_input, inputs)
        self.outputs = self._views(self._runtime.npu_model_output, outputs)

    def run(self, feed: Mapping[str, Array], threads: int) -> dict[str, Array]:
        for name, view in self.inputs.items():
            view[...] = feed[name]
        self._runtime.npu_model_run(self._handle)
        return {name: view.copy() for name, view in self.outputs.items()}

    def reset(self) -> None:
        self._runtime.npu_model_reset(self._handle)

    def _views(self, locate: Any, layout: Layout) -> dict[str, Array]:
        views, size = {}, ctypes.c_size_t()
        for index, (name, (shape, dtype)) in enumerate(layout.items()):
            address = locate(self._handle, index, ctypes.byref(size))
            if not address or size.value != dtype.itemsize * np.prod(shape, dtype=np.int64):
                raise CompileError(f"the commands do not fit '{name}'; compile the model again")
            memory = (ctypes.c_char * size.value).from_address(address)
            views[name] = np.ndarray(shape, dtype, memory)
        return views
