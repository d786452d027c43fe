"""A compiled model: run it, save it, or emit it in another form."""

import copy
import os
import threading
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from xdsl.dialects.builtin import ModuleOp

from npu_mlir import emitters
from npu_mlir.api.copying import PicklableModule, states_in
from npu_mlir.diagnostics import CompileError, note, suggest
from npu_mlir.emitters.npum import StoredModel, serialize_programs
from npu_mlir.files import Content, StrPath, files_in_use, job, joined, read_bytes, write_files
from npu_mlir.ir.function import Function
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.plugins import reader_for
from npu_mlir.program import Program
from npu_mlir.program.backend import backend_for
from npu_mlir.program.evaluation import engine_for
from npu_mlir.program.summary import TensorInfo

if TYPE_CHECKING:
    from npu_mlir.reports.accuracy import Accuracy
    from npu_mlir.runtime.native import NativeEngine


Engine = Literal["native", "reference"]

# What a copy of a model builds for itself.
_REBUILT = ("_lock", "_module", "_native", "_program", "_reference")
# The other attributes, and the states of each engine that has run.
_Pickled = tuple[dict[str, Any], Mapping[str, Mapping[int, Array]]]


class Model:
    """Made by `compile` and `load`. Each engine keeps states of its own.

    A copy, or an unpickled model, is independent, and goes on from the states of the original.
    """

    def __init__(
        self,
        stored: StoredModel,
        module: ModuleOp | None = None,
        unlowered: ModuleOp | None = None,
        program: Program | None = None,
    ) -> None:
        summary = stored.summary
        self.target = summary.target
        self.inputs, self.outputs, self.states = summary.inputs, summary.outputs, summary.states
        self.layers, self.memory = summary.layers, summary.memory
        self.raised: dict[str, str] = {}  # for accuracy, as a `layer_precision`
        self.accuracy: list[Accuracy] = []  # on calibration samples
        self._stored, self._sources = stored, files_in_use()
        self._loaded_from: Path | None = None
        self._unlowered = None if unlowered is None else PicklableModule(unlowered)
        if module is not None:
            self._module = module
        if program is not None:
            self._program = program
        self._lock = threading.Lock()
        _MODELS.add(self)

    def run(
        self,
        inputs: Mapping[str, ArrayLike],
        engine: Engine = "native",
        threads: int = 1,
    ) -> dict[str, Array]:
        """One inference. The reference engine evaluates the IR in numpy, on one thread."""
        if engine == "native" and type(threads) is int and (native := self._native):
            self._lock.acquire()  # quicker than `with`, which shows in a tiny model
            try:
                if threads == native.threads and (results := native.run_if_ready(inputs)):
                    return results
            finally:
                self._lock.release()
        if engine not in ("native", "reference"):
            raise CompileError(f"there is no engine {engine!r}; choose native or reference")
        if type(threads) is not int or threads < 1:
            raise CompileError(f"threads cannot be {threads!r}; give a whole number from 1 up")
        feed = self._checked(inputs)
        with self._lock:
            if engine == "native" and (native := self._native):
                return native.run(feed, threads)
            return dict(self._reference.run(feed))

    def reset(self) -> None:
        """Zero the states."""
        with self._lock:
            for engine in map(vars(self).get, ("_native", "_reference")):
                if engine:
                    engine.reset()

    def to_bytes(self) -> bytes:
        """What `save` writes."""
        return self._stored.content

    def save(self, path: StrPath) -> None:
        with job(self._sources - {self._loaded_from}):
            write_files({Path(path): self._stored.content})

    def emit(self, kind: str, path: StrPath) -> list[Path]:
        """Write the model in a format of docs/formats.md or docs/exports.md; list the files."""
        with job(self._sources):
            write_files(files := self.contents(kind, path))
        return list(files)

    def files(self, kind: str, path: StrPath) -> dict[Path, bytes]:
        """What `emit` writes."""
        return {own: joined(content) for own, content in self.contents(kind, path).items()}

    def contents(self, kind: str, path: StrPath) -> dict[Path, Content]:
        """Like `files`, but the weights of C are spelled only as they are written."""
        if kind == "npum" and not (self._stored.plan or self._stored.others):
            return {Path(path): self._stored.content}
        if kind == "npum":
            return {Path(path): serialize_programs((self._module, self._program))}
        backend = backend_for(self._program.target) if self._stored.has_backend else None
        if kind == "c" or (backend and kind in ("mlir", *backend.formats)):
            commands = self._program.function.module
            return emitters.contents(kind, commands, Path(path), is_checked=True)
        if kind not in emitters.FROM_TF_OPS:
            return emitters.contents(kind, self._module, Path(path))
        if self._unlowered is None:
            raise CompileError(f"{kind} needs the source's layers; compile the source, and emit it")
        return emitters.contents(kind, self._unlowered.module, Path(path))

    @property
    def module(self) -> ModuleOp:
        """A copy of the compiled IR. Changing it leaves the model as it is."""
        return self._module.clone()

    @property
    def commands(self) -> ModuleOp:
        """A copy of what runs, in the cmd dialect."""
        return self._program.function.module.clone()

    @property
    def core(self) -> str:
        """The processor that its firmware is built for, if its target names one."""
        is_other = self._stored.is_vector or self._stored.has_backend  # spares parsing the IR
        return "" if is_other else self._program.target.core

    @property
    def plans(self) -> Sequence["Model"]:
        """A model for each size of input that `run` takes."""
        return [self]

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __getstate__(self) -> _Pickled:
        with self._lock:
            own = dict(vars(self))
            engines = [name for name in ("_reference", "_native") if self.states and own.get(name)]
            states = {name: copy.deepcopy(self._states_in(name)) for name in engines}
        return {name: value for name, value in own.items() if name not in _REBUILT}, states

    def __setstate__(self, state: _Pickled) -> None:
        attributes, states = state
        vars(self).update(attributes, _lock=threading.Lock())
        _MODELS.add(self)
        for engine, arrays in states.items():
            for index, array in self._states_in(engine).items():
                array[...] = arrays[index]

    def _states_in(self, engine: str) -> Mapping[int, Array]:
        if engine == "_native" and (native := self._native):
            return states_in(native.arena, self._program)
        states: Mapping[int, Array] = self._reference._states
        return states

    @cached_property
    def _module(self) -> ModuleOp:
        return self._stored.parse()

    @cached_property
    def _program(self) -> Program:
        return program_of(Function.main(self._stored.parse_commands()))

    @cached_property
    def _reference(self) -> Any:
        """A back end's arithmetic is in its instructions alone."""
        has_backend = self._stored.has_backend
        return engine_for(self._program.function if has_backend else Function.main(self._module))

    @cached_property
    def _native(self) -> "NativeEngine | None":
        from npu_mlir.runtime.build import NotNative
        from npu_mlir.runtime.native import NativeEngine

        if self._stored.has_backend:
            return None
        inputs, outputs = (
            {name: (tensor.shape, tensor.dtype) for name, tensor in ends.items()}
            for ends in (self.inputs, self.outputs)
        )
        try:
            stored = self._stored
            return NativeEngine(stored.content, inputs, outputs, stored.is_vector, stored.plan)
        except NotNative as missing:
            note(f"the slower reference engine runs, since {missing}")
            return None

    def _checked(self, given: Mapping[str, ArrayLike]) -> Mapping[str, Array]:
        if type(given) is not dict and not isinstance(given, Mapping):
            raise CompileError(f"run takes a dict with the inputs {', '.join(self.inputs)}")
        feed = {}
        for name, values in given.items():
            tensor = self.inputs.get(name) or self.inputs[name := self._input_named(name)]
            array = _array(name, values)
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


_MODELS = weakref.WeakSet[Model]()


def _renew_locks() -> None:
    """The thread that held a lock at the fork does not exist in the child."""
    for model in _MODELS:
        model._lock = threading.Lock()


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_renew_locks)


class SizedModel(Model):
    """Has a plan for each of several input sizes, over shared weights. It describes the first."""

    def __init__(self, stored: StoredModel) -> None:
        super().__init__(stored)
        self._plans = [Model(plan) for plan in (stored, *stored.others)]

    @classmethod
    def of(cls, models: Sequence[Model]) -> Self:
        content = serialize_programs(*((model._module, model._program) for model in models))
        return cls(StoredModel.read(content, "the model"))

    @property
    def plans(self) -> Sequence[Model]:
        return self._plans

    def run(self, inputs: Mapping[str, ArrayLike], *args: Any, **kwargs: Any) -> dict[str, Array]:
        given = inputs.items() if isinstance(inputs, Mapping) else ()
        shapes = {self._input_named(name): _array(name, values).shape for name, values in given}
        for plan in self._plans:
            if all(plan.inputs[name].shape == shape for name, shape in shapes.items()):
                return plan.run(inputs, *args, **kwargs)
        known = (" with ".join(str(list(p.inputs[n].shape)) for n in shapes) for p in self._plans)
        asked = " with ".join(f"'{name}' of {list(shape)}" for name, shape in shapes.items())
        raise CompileError(f"there is no plan for {asked}; give {' or '.join(known)}")

    def reset(self) -> None:
        for plan in self._plans:
            plan.reset()

    def contents(self, kind: str, path: StrPath) -> dict[Path, Content]:
        if kind == "npum":
            return {Path(path): self.to_bytes()}
        note(f"{kind} holds one size of input, so the first plan is written")
        return super().contents(kind, path)


def _array(name: str, values: ArrayLike) -> Array:
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise CompileError(
            f"input '{name}' is no array ({error}); give numbers in rows of equal length"
        ) from None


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
    """Open a .npum file, or a back end's own, such as a .cvimodel."""
    if reader_for(path):
        from npu_mlir.api.compiler import compile

        return compile(path)
    with job():
        stored = StoredModel.read(read_bytes(path), str(path))
        model = SizedModel(stored) if stored.others else Model(stored)
    model._loaded_from = Path(path).absolute()
    return model
