"""A compiled model: run it, save it, or emit it in another form."""

import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import ModuleOp

from npu_mlir import emitters
from npu_mlir.codegen.summary import TensorInfo
from npu_mlir.diagnostics import CompileError, note, suggest
from npu_mlir.emitters.npum import StoredModel
from npu_mlir.files import StrPath, read_bytes, write_files
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime.build import NoCompiler
from npu_mlir.runtime.native import NativeEngine


class Model:
    """Made by `compile` and `load`. Each engine keeps states of its own."""

    def __init__(self, stored: StoredModel, module: ModuleOp | None = None) -> None:
        summary = stored.summary
        self.target = summary.target
        self.inputs, self.outputs, self.states = summary.inputs, summary.outputs, summary.states
        self.layers, self.memory = summary.layers, summary.memory
        self.raised: dict[str, str] = {}  # by a goal for accuracy, as a `layer_precision`
        self._stored, self._known_module = stored, module
        self._lock = threading.Lock()

    def run(
        self,
        inputs: Mapping[str, ArrayLike],
        engine: Literal["native", "reference"] = "native",
        threads: int = 1,
    ) -> dict[str, Array]:
        """One inference. The reference engine evaluates the IR in numpy, on one thread."""
        if engine not in ("native", "reference"):
            raise CompileError(f"there is no engine {engine!r}; choose native or reference")
        if type(threads) is not int or threads < 1:
            raise CompileError(f"threads cannot be {threads!r}; give a whole number from 1 up")
        feed = self._checked(inputs)
        with self._lock:
            if engine == "native" and (native := self._native):
                return native.run(feed, threads)
            return self._reference.run(feed)

    def reset(self) -> None:
        """Zero the states."""
        with self._lock:
            for engine in map(vars(self).get, ("_native", "_reference")):
                if engine:
                    engine.reset()

    def save(self, path: StrPath) -> None:
        write_files({Path(path): self._stored.content})

    def emit(self, kind: str, path: StrPath) -> list[Path]:
        """Write the model as `c`, `mlir` or `npum`, and list the files written."""
        write_files(files := emitters.emit(kind, self._module, Path(path)))
        return list(files)

    @cached_property
    def _module(self) -> ModuleOp:
        return self._known_module or self._stored.parse()

    @cached_property
    def _reference(self) -> Interpreter:
        return Interpreter(Function.main(self._module))

    @cached_property
    def _native(self) -> NativeEngine | None:
        inputs, outputs = (
            {name: (tensor.shape, tensor.dtype) for name, tensor in ends.items()}
            for ends in (self.inputs, self.outputs)
        )
        try:
            return NativeEngine(self._stored.content, inputs, outputs, self._stored.is_vector)
        except NoCompiler as missing:
            note(f"the slower reference engine runs, since {missing}")
            return None

    def _checked(self, given: Mapping[str, ArrayLike]) -> Mapping[str, Array]:
        if type(given) is not dict and not isinstance(given, Mapping):
            raise CompileError(f"run takes a dict with the inputs {', '.join(self.inputs)}")
        feed = {}
        for name, values in given.items():
            tensor = self.inputs.get(name) or self.inputs[name := self._input_named(name)]
            array = np.asarray(values)
            is_ready = array.shape == tensor.shape and array.dtype == tensor.dtype
            feed[name] = array if is_ready else _converted(name, array, tensor)
        if len(feed) < len(self.inputs):
            missing = next(name for name in self.inputs if name not in feed)
            raise CompileError(
                f"input '{missing}' is missing; give all of {', '.join(self.inputs)}"
            )
        return feed

    def _input_named(self, name: str) -> str:
        for known in self.inputs:
            if known.removesuffix(":0") == str(name).removesuffix(":0"):
                return known
        if name in self.states:
            raise CompileError(f"'{name}' is a state, which the model keeps itself; leave it out")
        raise CompileError(f"there is no input '{name}'; {suggest(str(name), self.inputs)}")


def _converted(name: str, array: Array, tensor: TensorInfo) -> Array:
    """Any numbers may become floats, but integers must be whole and in range already."""
    if array.shape != tensor.shape:
        raise CompileError(
            f"input '{name}' has shape {list(array.shape)}; give {list(tensor.shape)}"
        )
    if array.dtype.kind in ("fiub" if tensor.dtype.kind == "f" else "iub"):
        converted = array.astype(tensor.dtype)
        if tensor.dtype.kind == "f" or np.array_equal(converted, array):
            return converted
    way_out = f", as round(x / {tensor.scale:g}) + {tensor.zero_point}" if tensor.scale else ""
    raise CompileError(f"input '{name}' holds {array.dtype} values; give {tensor.dtype}{way_out}")


def load(path: StrPath) -> Model:
    """Open a .npum file."""
    return Model(StoredModel.read(read_bytes(path), str(path)))
