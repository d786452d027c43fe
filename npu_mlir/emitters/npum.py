"""The offline model. It carries its own IR, whose large arrays are those that the commands read."""

import json
import zlib
from dataclasses import dataclass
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
from npu_mlir.ir.text import Reader, print_module
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime import npum
from npu_mlir.targets import target_of


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    return {path: serialize(module)}


def serialize(module: ModuleOp) -> bytes:
    function = Function.main(module)
    program = generate(function)
    store: dict[str, Array] = {}
    text = print_module(module, store)
    digests = [FrozenArray(array).digest for array in program.constants]
    only_in_ir = sorted(store.keys() - digests)
    constants = [*program.constants, *(store[digest] for digest in only_in_ir)]
    places = zip(digests + only_in_ir, npum.constant_offsets(constants), constants, strict=False)
    description = {
        "summary": Summary.of(function, program).to_json(),
        "vector": target_of(function).is_vector,
        "ir": text,
        "arrays": {digest: (at, array.nbytes) for digest, at, array in places if digest in store},
    }
    packed = zlib.compress(json.dumps(description).encode())
    return npum.write(constants, packed, [npum.encode_plan(program)])


@dataclass(frozen=True)
class StoredModel:
    """The bytes of a .npum file, read as far as its summary."""

    content: bytes
    name: str
    summary: Summary
    description: dict[str, Any]

    @classmethod
    def read(cls, content: bytes, name: str) -> Self:
        sections = npum.read(content, name)
        try:
            description = json.loads(zlib.decompress(sections.description))
            return cls(content, name, Summary.from_json(description["summary"]), description)
        except (zlib.error, ValueError, LookupError, TypeError, AttributeError):
            raise CompileError(f"{name}: its description is damaged; compile it again") from None

    @property
    def is_vector(self) -> bool:
        return bool(self.description.get("vector"))

    def parse(self) -> ModuleOp:
        weights = np.frombuffer(npum.read(self.content, self.name).weights, np.uint8)
        arrays = self.description["arrays"]
        store = {digest: weights[at : at + size] for digest, (at, size) in arrays.items()}
        return Reader(new_context(), self.description["ir"], self.name, store).read()
