"""The offline model. It carries its own IR, whose large arrays are those that the commands read."""

import json
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.codegen.program import generate
from npu_mlir.codegen.summary import Summary
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects.registry import new_context
from npu_mlir.ir.arrays import FrozenArray
from npu_mlir.ir.function import Function
from npu_mlir.ir.limits import MOST_DESCRIPTION_BYTES
from npu_mlir.ir.text import Reader, print_module
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime import npum
from npu_mlir.targets import target_of

_MALFORMED = (zlib.error, ValueError, LookupError, TypeError, AttributeError, RecursionError)


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    return {path: serialize(module)}


def serialize(*modules: ModuleOp) -> bytes:
    """A plan for each module. An array is stored once, however many plans read it."""
    functions = [Function.main(module) for module in modules]
    programs = [generate(function) for function in functions]
    store: dict[str, Array] = {}
    texts = [print_module(module, store) for module in modules]
    digests = [[FrozenArray(array).digest for array in p.constants] for p in programs]
    arrays: dict[str, Array] = {}
    for program, own in zip(programs, digests, strict=True):
        arrays |= zip(own, program.constants, strict=True)
    arrays |= {digest: store[digest] for digest in sorted(store.keys() - arrays)}
    constants = list(arrays.values())
    offsets = dict(zip(arrays, npum.constant_offsets(constants), strict=False))
    first, *others = (
        {"summary": Summary.of(function, program).to_json(), "ir": text}
        for function, program, text in zip(functions, programs, texts, strict=True)
    )
    description = first | {
        "vector": target_of(functions[0]).is_vector,
        "arrays": {d: (offsets[d], array.nbytes) for d, array in arrays.items() if d in store},
        "other_plans": others,
    }
    plans = [
        npum.encode_plan(program, [offsets[digest] for digest in own])
        for program, own in zip(programs, digests, strict=True)
    ]
    return npum.write(constants, zlib.compress(json.dumps(description).encode()), plans)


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
            first, *others = (
                cls(content, name, Summary.from_json(own["summary"]), description | own, plan)
                for plan, own in enumerate([description, *description.get("other_plans", ())])
            )
            return replace(first, others=tuple(others))
        except _MALFORMED:
            raise _damaged(name) from None

    @property
    def is_vector(self) -> bool:
        return bool(self.description.get("vector"))

    def parse(self) -> ModuleOp:
        weights = np.frombuffer(npum.read(self.content, self.name).weights, np.uint8)
        try:
            arrays = self.description["arrays"]
            store = {digest: weights[at : at + size] for digest, (at, size) in arrays.items()}
            module = Reader(new_context(), self.description["ir"], self.name, store).read()
        except _MALFORMED:
            raise _damaged(self.name) from None
        if not self.summary.describes(Function.main(module)):
            raise _damaged(self.name)
        return module


def _damaged(name: str) -> CompileError:
    return CompileError(f"{name}: its description is damaged; compile it again")
