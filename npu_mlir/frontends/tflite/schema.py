"""Reads a TFLite flatbuffer into plain records, so that damage shows in one place."""

import struct
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tflite

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.files import read_bytes
from npu_mlir.frontends.stored_weights import IN_BLOCKS
from npu_mlir.frontends.tflite.generated import (
    builtin_code,
    enum_name,
    known,
    numbers,
    read_options,
    tables,
    text,
)
from npu_mlir.frontends.tflite.tensors import Tensor, TensorReader

_VERSION = 3
DAMAGE = (struct.error, AttributeError, LookupError, ValueError, TypeError, OverflowError)


class Operator(NamedTuple):
    """Tensors go by name, "" if absent. Options bear the schema's names, and default to zero."""

    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    options: Mapping[str, Any]


class Keys(NamedTuple):
    """A signature's names for tensors."""

    inputs: Mapping[str, str] = {}
    outputs: Mapping[str, str] = {}


class Subgraph(NamedTuple):
    tensors: Mapping[str, Tensor]
    operators: Sequence[Operator]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    signatures: Mapping[str, Keys]


def read_model(path: Path) -> list[Subgraph]:
    content = read_bytes(path)
    if content[4:8] != b"TFL3":
        raise CompileError(f"{path}: not a TFLite file; write one with the TFLite converter")
    try:
        return _File(content, path.parent).subgraphs()
    except DAMAGE as error:
        raise CompileError(f"{path}: the file is cut short or damaged; export it again") from error
    except CompileError as error:
        raise CompileError(f"{path}: {error}") from None


class _File:
    def __init__(self, content: bytes, folder: Path) -> None:
        self._content = content
        self._model = model = known(tflite.Model.GetRootAs(content))
        if model.Version() > _VERSION:
            raise CompileError(f"its schema version is {model.Version()}; export it as {_VERSION}")
        self._reader = TensorReader(model, content, folder)
        self._kinds = list(map(_kind, tables(model.OperatorCodes, model.OperatorCodesLength())))
        self._signatures = tables(model.SignatureDefs, model.SignatureDefsLength())

    def subgraphs(self) -> list[Subgraph]:
        graphs = tables(self._model.Subgraphs, self._model.SubgraphsLength())
        if max([0, *(signature.SubgraphIndex() for signature in self._signatures)]) >= len(graphs):
            raise ValueError("a subgraph is missing")
        subgraphs = [self._subgraph(*pair) for pair in enumerate(graphs)]
        if self._reader.has_blocks:
            note(IN_BLOCKS)
        return subgraphs

    def _subgraph(self, index: int, graph: tflite.SubGraph) -> Subgraph:
        stored = tables(graph.Tensors, graph.TensorsLength())
        tensors: dict[str, Tensor] = {}
        for position, tensor in enumerate(stored):
            name = text(tensor.Name())
            while not name or name in tensors:
                name = f"{name or 'tensor'}_{position}"
            tensors[name] = self._reader.read(name, tensor, stored)
        names = dict(enumerate(tensors)) | {-1: ""}

        def ends(table: Any) -> list[tuple[str, ...]]:
            vectors = table.InputsAsNumpy(), table.OutputsAsNumpy()
            return [tuple(names[i] for i in numbers(vector).tolist()) for vector in vectors]

        def keys(entries: list[tflite.TensorMap]) -> dict[str, str]:
            return {text(entry.Name()): names[entry.TensorIndex()] for entry in entries}

        operators = []
        for op in tables(graph.Operators, graph.OperatorsLength()):
            inputs, outputs = ends(op)
            kind = self._kinds[op.OpcodeIndex()]
            operators.append(Operator(kind, inputs, outputs, self._options(op)))
        signatures = {
            text(signature.SignatureKey()): Keys(
                keys(tables(signature.Inputs, signature.InputsLength())),
                keys(tables(signature.Outputs, signature.OutputsLength())),
            )
            for signature in self._signatures
            if signature.SubgraphIndex() == index
        }
        inputs, outputs = ends(graph)
        return Subgraph(tensors, operators, inputs, outputs, signatures)

    def _options(self, op: tflite.Operator) -> Mapping[str, Any]:
        options = read_options(
            enum_name("BuiltinOptions", op.BuiltinOptionsType()), op.BuiltinOptions()
        ) | read_options(
            enum_name("BuiltinOptions2", op.BuiltinOptions2Type()), op.BuiltinOptions2()
        )
        custom = numbers(op.CustomOptionsAsNumpy()).tobytes()
        if (start := op.LargeCustomOptionsOffset()) > 1:
            custom = self._content[start : start + op.LargeCustomOptionsSize()]
        return options | {"custom_options": custom} if custom else options


def _kind(code: tflite.OperatorCode) -> str:
    """Writers fill the old field, the new one or both, so the larger counts."""
    kind = enum_name("BuiltinOperator", max(builtin_code(code), code.DeprecatedBuiltinCode()))
    return f"custom op '{text(code.CustomCode())}'" if kind == "CUSTOM" else kind
