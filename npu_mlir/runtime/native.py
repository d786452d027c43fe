"""The native engine: the C runtime, called through ctypes."""

import ctypes
import os
import weakref
from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.frozen import Sealed, make_room
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime.build import PORTABLE as PORTABLE
from npu_mlir.runtime.build import NotNative, library_path, probe_path
from npu_mlir.runtime.extension import extension

Layout = Mapping[str, tuple[tuple[int, ...], np.dtype[Any]]]


class VectorCall(NamedTuple):
    """What a vector kernel takes in place of the weights, and the least scratch that it needs."""

    packed: Array
    scratch: int

    @property
    def packs(self) -> bool:
        return bool(self.packed.size)


def _load(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        way_out = "if CC names a cross compiler, unset it"
        raise NotNative(f"this machine cannot load the runtime ({error}); {way_out}") from error


@cache
def library(variant: str = PORTABLE) -> ctypes.CDLL:
    runtime = _load(library_path(variant))
    pointer, size, word, text = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint32, ctypes.c_char_p
    for name, result, *arguments in (
        ("model_open_variant", text, pointer, size, word, text, pointer),
        ("model_set_threads", text, pointer, ctypes.c_int32),
        ("model_close", None, pointer),
        ("model_arena", pointer, pointer, pointer),
        ("model_input", pointer, pointer, word, pointer),
        ("model_output", pointer, pointer, word, pointer),
        ("model_run", None, pointer),
        ("model_commands", word, pointer),
        ("model_profile", None, pointer, pointer),
        ("model_reset", None, pointer),
        ("model_vector_call", ctypes.c_int, pointer, word, pointer),
    ):
        function = getattr(runtime, f"npu_{name}")
        function.restype, function.argtypes = result, arguments
    return runtime


@cache
def variants() -> tuple[str, ...]:
    """The variants of the kernels that this processor can run, the fastest first."""
    name_of = _load(probe_path()).npu_variant_name
    name_of.restype = ctypes.c_char_p
    return tuple(name.decode() for name in takewhile(bool, map(name_of, count())))


def chosen_variant() -> str:
    """The one that NPU_MLIR_ISA names, or else the fastest."""
    known = variants()
    name = os.environ.get("NPU_MLIR_ISA") or known[0]
    if name not in known:
        raise CompileError(
            f"NPU_MLIR_ISA is '{name}', which this processor cannot run; "
            f"unset it or choose from {', '.join(known)}"
        )
    return name


class NativeEngine:
    """An opened .npum file. `inputs` and `outputs` are views of the model's own memory.

    Without `vector`, only the portable kernels run. Vector kernels give the same integers, but
    sum floats in another order. `run_if_ready` is a quicker `run` on the present `threads`, which
    gives None for a feed that needs checking or converting.
    """

    def __init__(
        self, content: bytes, inputs: Layout, outputs: Layout, vector: bool = True, plan: int = 0
    ) -> None:
        self.variant = chosen_variant() if vector else PORTABLE
        self._runtime, self._content, self.threads = library(self.variant), content, 1
        self._handle = ctypes.c_void_p()
        make_room(len(content))  # for the packed weights
        problem = self._runtime.npu_model_open_variant(
            content, len(content), plan, self.variant.encode(), ctypes.byref(self._handle)
        )
        if problem and b"custom operator" in problem:
            raise NotNative(problem.decode())
        if problem:
            raise CompileError(f"{problem.decode()}; compile the model again")
        weakref.finalize(self, self._runtime.npu_model_close, self._handle).atexit = False
        self.inputs = self._views(self._runtime.npu_model_input, inputs)
        self.outputs = self._views(self._runtime.npu_model_output, outputs)
        self.run_if_ready = self._quick_call()

    def run(self, feed: Mapping[str, Array], threads: int = 1) -> dict[str, Array]:
        return {name: view.copy() for name, view in self.run_in_place(feed, threads).items()}

    def run_in_place(self, feed: Mapping[str, Array], threads: int = 1) -> Mapping[str, Array]:
        """The outputs last until the next run."""
        if threads != self.threads:
            self._set_threads(threads)
        for name, view in self.inputs.items():
            view[...] = feed[name]
        self._runtime.npu_model_run(self._handle)
        return self.outputs

    @property
    def arena(self) -> memoryview:
        size = ctypes.c_size_t()
        return _memory(self._runtime.npu_model_arena(self._handle, ctypes.byref(size)), size.value)

    def reset(self) -> None:
        self._runtime.npu_model_reset(self._handle)

    def profile(self, feed: Mapping[str, Array], threads: int = 1, runs: int = 20) -> Array:
        """The least seconds that each command of the run took, in the order of `walk`."""
        self._set_threads(threads)
        seconds = np.zeros((runs, self._runtime.npu_model_commands(self._handle)))
        for row in seconds:
            for name, view in self.inputs.items():
                view[...] = feed[name]
            self._runtime.npu_model_profile(self._handle, row.ctypes.data)
        return np.asarray(seconds.min(axis=0))

    def vector_call(self, command: int) -> VectorCall | None:
        """For a command of the run, numbered in the order of `walk`, if it has a vector kernel."""
        found = (ctypes.c_size_t * 3)()
        if not self._runtime.npu_model_vector_call(self._handle, command, found):
            return None
        address, size, scratch = found
        packed = np.asarray(_Packed(self, address, size)) if size else np.empty(0, np.uint8)
        return VectorCall(packed, scratch)

    def drop_file(self) -> None:
        """For an engine that will only be asked for its `vector_call`s, and never run."""
        del self._content, self.run_if_ready, self.inputs

    def _quick_call(self) -> Callable[[object], dict[str, Array] | None]:
        if (module := extension()) is None:
            return lambda feed: None
        run = ctypes.cast(self._runtime.npu_model_run, ctypes.c_void_p).value
        return partial(module.run_if_ready, run, self._handle.value, self.inputs, self.outputs)

    def _set_threads(self, threads: int) -> None:
        if problem := self._runtime.npu_model_set_threads(self._handle, min(threads, 1 << 16)):
            self._runtime.npu_model_set_threads(self._handle, 1)
            self.threads = 1
            raise CompileError(f"threads={threads}: {problem.decode()}; ask for fewer")
        self.threads = threads

    def _views(self, locate: Any, layout: Layout) -> dict[str, Array]:
        views, size = {}, ctypes.c_size_t()
        for index, (name, (shape, dtype)) in enumerate(layout.items()):
            address = locate(self._handle, index, ctypes.byref(size))
            if not address or size.value != dtype.itemsize * np.prod(shape, dtype=np.int64):
                raise CompileError(f"the commands do not fit '{name}'; compile the model again")
            views[name] = np.ndarray(shape, dtype, _memory(address, size.value))
        return views


class _Packed(Sealed):
    """Lends numpy what an engine has packed, and keeps that engine alive."""

    def __init__(self, engine: NativeEngine, address: int, size: int) -> None:
        self._engine = engine
        self.__array_interface__ = {"shape": (size,), "typestr": "|u1", "data": (address, True)}


def _memory(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B")
