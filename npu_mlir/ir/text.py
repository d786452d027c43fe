"""IR to text and back, with layer names, non-finite numbers and large weights intact."""

import glob
import io
import re
from collections.abc import Iterable, Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    Builtin,
    FileLineColLoc,
    IntAttr,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    UnregisteredOp,
    i64,
)
from xdsl.ir import Attribute, Dialect, Operation
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError, VerifyException
from xdsl.utils.lexer import Position, Span, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

from npu_mlir.diagnostics import CompileError
from npu_mlir.files import SideFile, apart, read_bytes
from npu_mlir.ir.arrays import ArrayAttribute
from npu_mlir.ir.limits import LimitError, check_op_count, nested
from npu_mlir.ir.locations import names, parts
from npu_mlir.ir.verifier import verify
from npu_mlir.numerics.quantization import Array

VERSION = 1
VERSION_ATTRIBUTE = "npu.version"

# How our files begin: IR in either form, and a zip whose first member is named by a digest.
OUR_IR = re.compile(
    rb'(\xef\xbb\xbf)?(builtin\.module attributes \{.*npu\.version|"builtin\.module")'
)
_OUR_WEIGHTS = re.compile(rb"PK\x03\x04.{26}[0-9a-f]{24}\.npy", re.DOTALL)
_STORED = re.compile(rb'stored<"(\w+)">')

_ESCAPES = {byte: f"\\{byte:02X}" for byte in (*range(0x20), ord('"'), *range(0x7F, 0x100))}
_ESCAPES[ord("\\")] = "\\\\"


def make_context(dialects: Iterable[Dialect]) -> Context:
    context = Context()
    for dialect in (Builtin, func.Func, *dialects):
        context.load_dialect(dialect)
    context.load_attr_or_type(ArrayAttribute)
    return context


def print_module(
    module: ModuleOp,
    store: MutableMapping[str, Array] | None = None,
    generic: bool = False,
    with_names: bool = True,
) -> str:
    """Large arrays go into `store` if there is one, and into the text otherwise."""
    module.attributes[VERSION_ATTRIBUTE] = IntegerAttr(VERSION, i64)
    module.attributes = dict(sorted(module.attributes.items()))
    stream = io.StringIO()
    printer = _Printer(stream, print_generic_format=generic)
    printer.store, printer.with_names = store, with_names
    printer.print_op(module)
    return stream.getvalue() + "\n"


def module_files(module: ModuleOp, path: Path, generic: bool = False) -> dict[Path, bytes]:
    """The text, and an archive of its large arrays if it has any."""
    store: dict[str, Array] = {}
    files = {path: print_module(module, store, generic).encode()}
    if store:
        archive = io.BytesIO()
        np.savez(archive, allow_pickle=False, **store | _weights_of_namesakes(path))
        files[weights_path(path)] = SideFile.of(archive.getvalue(), _OUR_WEIGHTS)
    return files


def _weights_of_namesakes(path: Path) -> dict[str, Array]:
    """`m.mlir` and `m.txt` share an archive, which must keep what the other one needs."""
    if not (archive := weights_path(path)).is_file():
        return {}
    needed: set[bytes] = set()
    for other in path.parent.glob(f"{glob.escape(path.stem)}*"):
        if other != path and weights_path(other) == archive and other.is_file():
            with suppress(OSError), other.open("rb") as file:
                if b"\0" not in (head := file.read(io.DEFAULT_BUFFER_SIZE)):
                    needed.update(_STORED.findall(head + file.read()))
    with suppress(CompileError), apart():  # a damaged archive has nothing to keep
        earlier = read_weights(archive) if needed else {}
        return {digest: array for digest, array in earlier.items() if digest.encode() in needed}
    return {}


def weights_path(path: Path) -> Path:
    return path.with_suffix(".weights.npz")


def read_weights(path: Path) -> dict[str, Array]:
    content = read_bytes(path)
    try:
        with np.load(io.BytesIO(content)) as archive:
            return {name: np.asarray(array) for name, array in archive.items()}
    except Exception as error:  # numpy and zipfile meet damage with errors of every class
        raise CompileError(f"{path}: not a whole weights archive; write the IR again") from error


class Reader(Parser):
    """Parses one text, and remembers on which line each location first stood."""

    def __init__(
        self, context: Context, text: str, name: str, store: Mapping[str, Array] | None = None
    ) -> None:
        super().__init__(context, "", name)
        self.store = store or {}
        self.lines: dict[Attribute, int] = {}
        self._name, self._line, self._counted, self._ops = name, 1, 0, 0
        self._parser_state.lexer = _Lexer(type(self.lexer.input)(text, name))

    def read(self) -> ModuleOp:
        try:
            self._resume_from(0)
            module = self.parse_module()
        except ParseError as error:
            way_out = "; check its name, or load its plugin" * error.msg.endswith("not registered")
            raise self._error(_plainly(error) + way_out, error.span.start) from None
        except (VerifyException, LimitError, ValueError, OverflowError, RecursionError) as error:
            raise self._error(str(error), self.pos) from None
        version = module.attributes.get(VERSION_ATTRIBUTE)
        if isinstance(version, IntegerAttr) and version.value.data > VERSION:
            raise self._error(f"this is IR version {version.value.data}; upgrade npu-mlir", 0)
        verify(module)
        return module

    def parse_operation(self) -> Operation:
        self._line += self.lexer.input.content.count("\n", self._counted, self.pos)
        self._counted, line = self.pos, self._line
        self._ops += 1
        check_op_count(self._ops)
        with nested():
            op = super().parse_operation()
        if isinstance(op, UnregisteredOp):
            name = op.op_name.data
            if self.ctx.get_optional_dialect(dialect := name.partition(".")[0]):
                raise self._error(f"{dialect} has no op {name}; check its name", self._counted)
        if op.location == UNKNOWN_LOC:
            op.location = self._at(line)
        self.lines.setdefault(op.location, line)
        return op

    def lines_of(self, location: object) -> list[int]:
        """Where the ops stood that a diagnostic's location came from; a fused one has several."""
        if not isinstance(location, Attribute):
            return []
        return [self.lines[part] for part in (location, *parts(location)) if part in self.lines]

    def _at(self, line: int) -> FileLineColLoc:
        return FileLineColLoc(StringAttr(self._name), IntAttr(line), IntAttr(1))

    def _error(self, message: str, position: Position) -> CompileError:
        line = self.lexer.input.content.count("\n", 0, position) + 1
        self.lines[self._at(line)] = line
        return CompileError(message, location=self._at(line))


def _plainly(error: ParseError) -> str:
    """Two of xDSL's messages do not show what is wrong."""
    found = error.span.text
    if error.msg == " in block definition":
        return f"expected an op or '}}', but found {repr(found) if found else 'the end'}"
    if error.msg.startswith("Unexpected character") and found.isspace():
        return f"Unexpected character: {found!a}; use a plain space"
    return error.msg


class _Lexer(MLIRLexer):
    """xDSL takes an escaped non-ASCII name for bytes, and hangs on an unclosed long string."""

    _string = re.compile(r'"(?:[^"\\\n]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"')

    def _lex_string_literal(self, start_pos: Position) -> MLIRToken:
        match = self._string.match(self.input.content, start_pos)
        if match is None:
            raise ParseError(Span(start_pos, self.pos, self.input), "this string is never closed")
        self.pos = match.end()
        return Token(MLIRTokenKind.STRING_LIT, StringLiteral(start_pos, self.pos, self.input))


class _Printer(Printer):
    """Prints the locations that name layers, and no others."""

    store: MutableMapping[str, Array] | None
    with_names: bool

    def print_bytes_literal(self, bytestring: bytes) -> None:
        """As xDSL spells it, but not byte by byte."""
        self.print_string(f'"{bytestring.decode("latin-1").translate(_ESCAPES)}"')

    def print_op(self, op: Operation) -> None:
        super().print_op(op)
        if self.with_names and names(op.location):
            self.print_string(" ")
            self.print_attribute(op.location)
