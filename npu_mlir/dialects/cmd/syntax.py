"""How commands are spelled.

    cmd.copy %x[448 * i : 8x7x8xi8] to %slot[0 : 8x7x8xi8, place i] on load[0] of %conv

The loops around a command have the indices i, j, k and so on, the outermost first.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from xdsl.parser import AttrParser

from npu_mlir.diagnostics import suggest
from npu_mlir.dialects.cmd import tensors
from npu_mlir.dialects.cmd.calls import ENGINES, HOST, Access, Affine, Call, Engine, Rows
from npu_mlir.dialects.cmd.kernels import struct_of
from npu_mlir.ir.arrays import parse_number
from npu_mlir.ir.types import format_float
from npu_mlir.numerics.functions import BINARY, REDUCTIONS, UNARY
from npu_mlir.runtime import parameters as p
from npu_mlir.runtime import sources

INDICES = tuple("ijklmnop")
_ELEMENTS = ("i8", "ui8", "i16", "i32", "i64", "f32", "f16", "i1", "ui32", "ui64")  # as p.TYPES
_FUNCTIONS = {
    "unary": [*UNARY],
    "binary": [*BINARY],
    "reduce": [*REDUCTIONS],
    "running": [*REDUCTIONS],
}
_FLAGS = ("small_channel", "packed")
_CLAUSES = ("scratch", "rows", "channels", "on", "of", "variant", "traits", *_FLAGS)

SizeOf = Callable[[Any], int | None]


def spell_call(call: Call, size_of: SizeOf) -> Iterator[Any]:
    """Pieces of text, and between them the buffers and the layer. The kernel is left out."""

    def access(at: Access | None) -> Iterator[Any]:
        yield "none" if at is None else at.buffer
        if at and at[1:] != (tensors.table(size_of(at.buffer) or -1), Affine(), Affine()):
            place = f", place {spell_affine(at.place)}" if at.place != Affine() else ""
            yield f"[{spell_affine(at.offset)} : {_spell_tensor(at.tensor)}{place}]"

    for index, input in enumerate(call.inputs):
        yield ", " if index else " "
        yield from access(input)
    yield " to "
    yield from access(call.output)
    if call.scratch:
        yield " scratch "
        yield from access(call.scratch)
    if call.rows:
        yield f" rows [{spell_affine(call.rows.first)} : {call.rows.length}]"
    if call.channels:
        yield f" channels [{call.channels.start} : {len(call.channels)}]"
    if call.engine != HOST:
        yield f" on {spell_engine(call.engine)}"
    if call.layer is not None:
        yield from (" of ", call.layer)
    if call.variant:
        yield f" variant {call.variant}"
    if call.traits:
        yield f" traits [{', '.join(call.traits)}]"
    yield "".join(f" {flag}" for flag in _FLAGS if getattr(call, flag))
    if text := _spell_struct(call.parameters, type(call.parameters)(), _functions(call.kernel)):
        yield f" {text}"


def spell_affine(number: Affine) -> str:
    text = str(number.start) if number.start or not number.steps else ""
    for name, step in zip(INDICES, number.steps, strict=False):
        if step:
            size = abs(step) if text else step
            text += (" - " if step < 0 else " + ") * bool(text)
            text += name if size == 1 else f"{size} * {name}"
    return text


def spell_engine(engine: Engine) -> str:
    return engine.kind if engine == HOST else f"{engine.kind}[{spell_affine(engine.core)}]"


def _usual(element: int, lengths: list[int]) -> p.Tensor:
    """A dense tensor. An axis that the text leaves out has a stride of zero."""
    height, width, channels = [1] * (3 - len(lengths)) + lengths
    strides = [width * channels * (len(lengths) > 2), channels * (len(lengths) > 1), 1]
    return p.Tensor(element, height, width, channels, *strides)


@lru_cache(4096)
def _spell_tensor(tensor: p.Tensor) -> str:
    lengths, strides = list(tensors.shape(tensor)), tensors.strides(tensor)
    while len(lengths) > 1 and (lengths[0], strides[-len(lengths)]) == (1, 0):
        del lengths[0]
    text = "x".join([*map(str, lengths), _ELEMENTS[tensor.type]])
    if strides != tensors.strides(_usual(tensor.type, lengths)):
        text += f", strides {list(strides[-len(lengths) :])}"
    text += f", ring {tensor.ring}" * bool(tensor.ring)
    return text + f", zero {tensor.zero_point}" * bool(tensor.zero_point)


def _functions(kernel: str) -> list[str]:
    """The names of what the kernel's parameter `function` chooses from, if it has any."""
    return _FUNCTIONS.get(kernel.partition("_")[0], [])


def _spell_struct(struct: Any, default: Any, functions: Sequence[str] = ()) -> str:
    """Only the fields that differ from the default."""
    entries = []
    for (name, value), usual in zip(p.fields(struct), default, strict=True):
        if isinstance(value, tuple):
            text = "" if value is usual else _spell_struct(value, usual)
        elif name == "function" and 0 <= value < len(functions):
            text = f'"{functions[value]}"'
        elif isinstance(value, float):
            with np.errstate(over="ignore"):
                text = format_float(np.float32(value)) * (str(value) != str(usual))  # type: ignore[arg-type]
        else:
            text = str(value) * (value != usual)
        entries += [f"{name} = {text}"] * bool(text)
    return f"{{{', '.join(entries)}}}" if entries else ""


class CallParser:
    """`reference` reads what stands for a buffer or a layer."""

    def __init__(self, parser: AttrParser, reference: Callable[[], Any], size_of: SizeOf) -> None:
        self._parser, self._reference, self._size_of = parser, reference, size_of

    def call(self, kernel: str) -> Call:
        parser, keyword = self._parser, self._parser.parse_optional_keyword
        if (struct := struct_of(kernel)) is None:
            parser.raise_error(f"unknown kernel '{kernel}'; {suggest(kernel, sources.kernels())}")
        inputs = parser.parse_comma_separated_list(
            parser.Delimiter.NONE, lambda: None if keyword("none") else self._access()
        )
        parser.parse_keyword("to")
        output, scratch = self._access(), self._access() if keyword("scratch") else None
        rows = self._span() if keyword("rows") else None
        channels = None
        if keyword("channels"):
            (first, steps), length = self._span()
            if steps:
                parser.raise_error("channels cannot move with a loop")
            channels = range(first, first + length)
        engine = parse_engine(parser) if keyword("on") else HOST
        layer = self._reference() if keyword("of") else None
        variant = parser.parse_identifier() if keyword("variant") else ""
        traits = self._traits() if keyword("traits") else ()
        small_channel, packed = (bool(keyword(flag)) for flag in _FLAGS)
        rest = engine, layer, rows, channels, scratch, small_channel, variant, packed, traits
        parameters, start = self._struct(struct(), _functions(kernel)), parser.pos
        if late := parser.parse_optional_keyword_in(_CLAUSES):  # or it would be read as the next op
            order = f"{', '.join(_CLAUSES)}, then the parameters"
            parser.raise_error(f"'{late}' is out of place; the order is {order}", start)
        return Call(kernel, parameters, output, tuple(inputs), *rest)

    def _traits(self) -> tuple[str, ...]:
        parser = self._parser
        names = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_identifier)
        for name in (name for name in names if name not in sources.traits()):
            parser.raise_error(f"'{name}' is no trait; {suggest(name, sources.traits())}")
        return tuple(names)

    def _access(self) -> Access:
        parser, buffer = self._parser, self._reference()
        if not parser.parse_optional_punctuation("["):
            return Access(buffer, tensors.table(self._size_of(buffer) or 0))
        offset, place = parse_affine(parser), Affine()
        parser.parse_punctuation(":")
        lengths, element = parser.parse_ranked_shape()
        if not 0 < len(lengths) <= 3 or str(element) not in _ELEMENTS:
            parser.raise_error(f"expected up to three axes of {', '.join(_ELEMENTS)}")
        tensor = _usual(_ELEMENTS.index(str(element)), list(lengths))
        while parser.parse_optional_punctuation(","):
            match parser.parse_keyword_in(("strides", "ring", "zero", "place")):
                case "strides":
                    given = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, self._word)
                    if len(given) != len(lengths):
                        parser.raise_error("expected a stride for each axis")
                    tensor = tensors.with_strides(tensor, [0] * (3 - len(given)) + given)
                case "ring":
                    tensor = tensor._replace(ring=self._word())
                case "zero":
                    tensor = tensor._replace(zero_point=self._word())
                case _:
                    place = parse_affine(parser)
        parser.parse_punctuation("]")
        return Access(buffer, tensor, offset, place)

    def _span(self) -> Rows:
        with self._parser.in_square_brackets():
            first = parse_affine(self._parser)
            self._parser.parse_punctuation(":")
            if (length := self._word()) < 1:
                self._parser.raise_error("expected a positive length")
            return Rows(first, length)

    def _struct(self, default: Any, functions: Sequence[str] = ()) -> Any:
        parser, given = self._parser, {}
        known = {n: v for n, v in p.fields(default) if not isinstance(v, p.Tensor)}

        def entry() -> None:
            start, name = parser.pos, parser.parse_identifier()
            if name not in known:
                parser.raise_error(f"unknown parameter '{name}'; {suggest(name, known)}", start)
            parser.parse_punctuation("=")
            if isinstance(usual := known[name], tuple):
                given[name] = self._struct(usual)
            elif name == "function" and functions:
                if (function := parser.parse_str_literal()) not in functions:
                    parser.raise_error(
                        f"unknown function '{function}'; {suggest(function, functions)}"
                    )
                given[name] = functions.index(function)
            else:
                given[name] = float(parse_number(parser)) if type(usual) is float else self._word()

        parser.parse_optional_comma_separated_list(parser.Delimiter.BRACES, entry)
        return default._replace(**given)

    def _word(self) -> int:
        if not -(1 << 31) <= (number := self._parser.parse_integer(allow_boolean=False)) < 1 << 31:
            self._parser.raise_error("expected a number that fits 32 bits")
        return number


def parse_affine(parser: AttrParser) -> Affine:
    start, steps, sign = 0, [0] * len(INDICES), 1
    while True:
        number = parser.parse_optional_integer(allow_boolean=False)
        if number is None or parser.parse_optional_punctuation("*"):
            depth = INDICES.index(parser.parse_keyword_in(INDICES))
            steps[depth] += sign * (1 if number is None else number)
        else:
            start += sign * number
        if parser.parse_optional_punctuation("-"):
            sign = -1
        elif parser.parse_optional_punctuation("+"):
            sign = 1
        else:
            return Affine.of(start, steps)


def parse_engine(parser: AttrParser) -> Engine:
    start, kind = parser.pos, parser.parse_identifier()
    if kind not in ENGINES:
        parser.raise_error(f"unknown engine '{kind}'; {suggest(kind, ENGINES)}", start)
    if kind == HOST.kind:
        return HOST
    with parser.in_square_brackets():
        return Engine(kind, parse_affine(parser))
