"""The ONNX frontend. Tensors keep ONNX's layout, and image ops sit between transposes."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from npu_mlir.diagnostics import CompileError, warn
from npu_mlir.frontends.external import mark_external
from npu_mlir.frontends.importer import SourceGraph
from npu_mlir.frontends.onnx.graph import OnnxGraph
from npu_mlir.frontends.onnx.operators import OPERATORS
from npu_mlir.frontends.onnx.operators.ascend import retype_constants
from npu_mlir.frontends.onnx.scope import opsets_of
from npu_mlir.frontends.onnx.tensors import Storage
from npu_mlir.frontends.onnx.wire import read_model

__all__ = ["OPERATORS", "from_model", "load"]

OLDEST_OPSET, NEWEST_OPSET = 7, 29


def load(path: Path) -> SourceGraph:
    try:
        return _checked(*read_model(path))
    except OSError as error:
        raise CompileError(f"{path}: {error.strerror}; check the path") from None
    except DecodeError:
        raise CompileError(f"{path}: not an ONNX model, or cut short; export it again") from None
    except CompileError as error:
        raise CompileError(f"{path}: {error}") from None


def from_model(model: onnx.ModelProto, folder: Path | None = None) -> SourceGraph:
    """`folder` holds the model's external data, if it has any."""
    return _checked(model, Storage(folder))


def _checked(model: onnx.ModelProto, storage: Storage) -> SourceGraph:
    if not model.graph.output:
        raise CompileError("holds no graph with outputs; export the model again")
    for part in (model.graph, *model.functions, *model.opset_import):
        for message in _messages(part):
            _require_text(message)
            if model.ir_version > onnx.IR_VERSION:
                _require_known_fields(message)
            if isinstance(message, onnx.StringStringEntryProto) and message.key == "location":
                mark_external(storage.folder, message.value)
    opset = opsets_of(model).get("", OLDEST_OPSET)
    if opset < OLDEST_OPSET:
        raise CompileError(
            f"opset {opset} is older than {OLDEST_OPSET}; upgrade it with onnx.version_converter"
        )
    if opset > NEWEST_OPSET:
        warn(f"opset {opset} is read by the rules of opset {NEWEST_OPSET}, the newest known")
    retype_constants(model.graph, storage)
    return OnnxGraph(model, storage)


def _messages(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.type == field.TYPE_MESSAGE:
            for part in [value] if isinstance(value, Message) else value:
                yield from _messages(part)


def _require_text(message: Message) -> None:
    """Protobuf hands over a name that is not UTF-8 as bytes."""
    for field, value in message.ListFields():
        if field.type == field.TYPE_STRING and field.name != "doc_string":
            for text in [value] if isinstance(value, str | bytes) else value:
                if isinstance(text, bytes):
                    raise CompileError(f"the name {text!r} is not UTF-8; export the model again")


def _require_known_fields(message: Message) -> None:
    if len(unknown := UnknownFieldSet(message)):
        raise CompileError(
            f"a {message.DESCRIPTOR.name} has the field {unknown[0].field_number}, which is newer "
            f"than onnx {onnx.__version__}; run: pip install --upgrade onnx"
        )
