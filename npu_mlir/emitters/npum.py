"""The offline model. It carries its own IR, whose large arrays are those that the commands read."""

import json
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.registry import new_context
from npu_mlir.ir.function import Function
from npu_mlir.ir.limits import MOST_DESCRIPTION_BYTES
from npu_mlir.ir.text import Reader, print_module
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.program import Program
from npu_mlir.program.backend import backend_for
from npu_mlir.program.encoding import encode_plan
from npu_mlir.program.summary import Summary
from npu_mlir.runtime import npum

_MALFORMED = (zlib.error, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    return {path: serialize(module)}


def serialize(*modules: ModuleOp) -> bytes:
    return serialize_programs(*((module, program_of(Function.main(module))) for module in modules))


def serialize_programs(*compiled: tuple[ModuleOp, Program]) -> bytes:
    """A plan for each module's program. An array is stored once, however many plans read it."""
    store: dict[str, Array] = {}
    texts = [_texts(module, program, store) for module, program in compiled]
    programs = [program for _, program in compiled]
    digests = [[op.digest for op in program.constants.values()] for program in programs]
    arrays: dict[str, Array] = {}
    for program, own in zip(programs, digests, strict=True):
        arrays |= zip(own, program.arrays, strict=True)
    arrays |= {digest: store[digest] for digest in sorted(store.keys() - arrays)}
    constants = list(arrays.values())
    offsets = dict(zip(arrays, npum.constant_offsets(constants), strict=False))
    # A back end's file has no plan for the C runtime: its instructions run as IR.
    backend = backend_for(programs[0].target)
    plans = [
        encode_plan(program, [offsets[digest] for digest in own])
        for program, own in zip(programs, digests, strict=True)
        if backend is None
    ]
    sizes = [backend.command_bytes(p.function) for p in programs] if backend else map(len, plans)
    first, *others = (
        {"summary": Summary.of(program, size).to_json(), **text}
        for program, size, text in zip(programs, sizes, texts, strict=True)
    )
    description = first | {
        "vector": programs[0].target.is_vector,
        **({"backend": backend.name} if backend else {}),
        "arrays": {d: (offsets[d], array.nbytes) for d, array in arrays.items() if d in store},
        "other_plans": others,
    }
    return npum.write(constants, zlib.compress(json.dumps(description).encode()), plans)


def _texts(module: ModuleOp, program: Program, store: dict[str, Array]) -> dict[str, str]:
    lowered = program.function.module
    texts = {"ir": print_module(module, store)}
    return texts if lowered is module else texts | {"commands": print_module(lowered, store)}


@dataclass(frozen=True)
class StoredModel:
    """The bytes of a .npum file, read as far as the summary of one of its plans."""

    content: bytes
    name: str
    summary: Summary
    description: dict[str, Any]
    plan: int = 0
    others: tuple["StoredModel", ...] = ()

    @classmethod
    def read(cls, content: bytes, name: str) -> Self:
        sections = npum.read(content, name)
        try:
            text = zlib.decompressobj().decompress(sections.description, MOST_DESCRIPTION_BYTES)
            description = json.loads(text)
            shared = {key: description[key] for key in description.keys() - {"commands"}}
            first, *others = (
                cls(content, name, Summary.from_json(own["summary"]), shared | own, plan)
                for plan, own in enumerate([description, *description.get("other_plans", ())])
            )
            return replace(first, others=tuple(others))
        except _MALFORMED:
            raise _damaged(name) from None

    @property
    def is_vector(self) -> bool:
        return bool(self.description.get("vector"))

    @property
    def has_backend(self) -> bool:
        return "backend" in self.description

    def parse(self) -> ModuleOp:
        """The IR that it was emitted from."""
        return self._parse("ir")

    def parse_commands(self) -> ModuleOp:
        """Its commands as IR, or if it stores none apart, the IR that they come from."""
        return self._parse("commands" if "commands" in self.description else "ir")

    def arrays(self) -> dict[str, Array]:
        """Views of the bytes of the IR's large arrays, by digest."""
        weights = np.frombuffer(npum.read(self.content, self.name).weights, np.uint8)
        places = self.description["arrays"]
        return {digest: weights[at : at + size] for digest, (at, size) in places.items()}

    def _parse(self, key: str) -> ModuleOp:
        try:
            module = Reader(new_context(), self.description[key], self.name, self.arrays()).read()
        except _MALFORMED:
            raise _damaged(self.name) from None
        if not self.summary.describes(Function.main(module)):
            raise _damaged(self.name)
        return module


def _damaged(name: str) -> CompileError:
    return CompileError(f"{name}: its description is damaged; compile it again")
