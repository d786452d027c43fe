"""How instructions are spelled.

cvi.mul %x[0 : 8x7x7xi8], 113 : ui8 to %sum[0 : 8x7x7xi8, planes 2 by 64] of %add {wait = 3}
"""

from collections.abc import Callable, Iterator
from typing import Any

from xdsl.parser import AttrParser

from npu_mlir.cvi.isa.descriptors import DESCRIPTORS
from npu_mlir.cvi.isa.instructions import KINDS, Instruction, Operand
from npu_mlir.cvi.isa.views import ITEM_SIZES, LANE_BYTES, VECTOR, Scalar, View
from npu_mlir.diagnostics import suggest
from npu_mlir.ir.arrays import parse_number
from npu_mlir.ir.types import format_float

IsLocal = Callable[[Any], bool]


def spell(instruction: Instruction, is_local: IsLocal) -> Iterator[Any]:
    """Pieces of text, and between them the buffers and the layer. The name is left out."""
    for index, operand in enumerate(instruction.inputs):
        yield ", " if index else " "
        yield from spell_operand(operand, is_local)
    yield " to "
    yield from spell_operand(instruction.result, is_local)
    if instruction.layer is not None:
        yield from (" of ", instruction.layer)
    if instruction.fields:
        yield f" {{{', '.join(f'{name} = {value}' for name, value in instruction.fields)}}}"


def spell_operand(x: Operand, is_local: IsLocal) -> Iterator[Any]:
    if isinstance(x, Scalar):
        yield f"{format_float(x.value) if x.dtype == 'bf16' else int(x.value)} : {x.dtype}"
        return
    lane, offset = divmod(x.offset, LANE_BYTES) if (local := is_local(x.buffer)) else (0, x.offset)
    skipped = int((x.shape[0], x.strides[0]) == (1, 0))
    parts = [f"{offset} : {'x'.join(map(str, x.shape[skipped:]))}x{x.dtype}"]
    parts += [f"lane {lane}"] * bool(lane)
    if x.strides != _usual(x.shape, x.dtype, local).strides:
        parts.append(f"strides {list(x.strides[skipped:])}")
    parts += [f"planes {x.planes} by {x.plane_stride}"] * (x.planes > 1)
    yield from (x.buffer, f"[{', '.join(parts)}]")


def _usual(shape: tuple[int, ...], dtype: str, is_local: bool) -> View:
    return View.dense(None, shape[-3:], dtype, VECTOR if is_local else 1)


class InstructionParser:
    """`reference` reads what stands for a buffer or a layer, or gives None if none comes."""

    def __init__(self, parser: AttrParser, reference: Callable[[], Any], is_local: IsLocal) -> None:
        self._parser, self._reference, self._is_local = parser, reference, is_local

    def instruction(self, name: str) -> Instruction:
        parser = self._parser
        if name not in KINDS:
            parser.raise_error(f"unknown instruction '{name}'; {suggest(name, KINDS)}")
        inputs = parser.parse_comma_separated_list(parser.Delimiter.NONE, self._operand)
        parser.parse_keyword("to")
        result = self.view()
        layer = self._required() if parser.parse_optional_keyword("of") else None
        known = DESCRIPTORS[KINDS[name].engine].fields

        def field() -> tuple[str, int]:
            start, key = parser.pos, parser.parse_identifier()
            if key not in known:
                parser.raise_error(f"unknown field '{key}'; {suggest(key, known)}", start)
            parser.parse_punctuation("=")
            return key, self._count()

        fields = parser.parse_optional_comma_separated_list(parser.Delimiter.BRACES, field)
        return Instruction(name, result, tuple(inputs), tuple(dict(fields or ()).items()), layer)

    def view(self) -> View:
        return self._view(self._required())

    def _required(self) -> Any:
        if (found := self._reference()) is None:
            self._parser.raise_error("expected a value, such as %buffer")
        return found

    def _operand(self) -> Operand:
        if (buffer := self._reference()) is not None:
            return self._view(buffer)
        value = parse_number(self._parser)
        self._parser.parse_punctuation(":")
        return Scalar(value, self._parser.parse_keyword_in((*ITEM_SIZES, "i16")))

    def _view(self, buffer: Any) -> View:
        parser = self._parser
        parser.parse_punctuation("[")
        offset = self._count()
        parser.parse_punctuation(":")
        lengths, element = parser.parse_ranked_shape()
        if len(lengths) not in (3, 4) or min(lengths) < 1 or str(element) not in ITEM_SIZES:
            parser.raise_error(f"expected three or four positive axes of {', '.join(ITEM_SIZES)}")
        shape = (1, *lengths)[-4:]
        view = _usual(shape, str(element), self._is_local(buffer))
        view = view._replace(buffer=buffer, offset=offset, shape=shape)
        while parser.parse_optional_punctuation(","):
            match parser.parse_keyword_in(("lane", "strides", "planes")):
                case "lane":
                    view = view._replace(offset=offset + LANE_BYTES * self._count())
                case "strides":
                    given = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, self._count)
                    if len(given) != len(lengths):
                        parser.raise_error("expected a stride for each axis")
                    view = view._replace(strides=(0, *given)[-4:])
                case _:
                    planes = max(self._count(), 1)
                    parser.parse_keyword("by")
                    view = view._replace(planes=planes, plane_stride=self._count())
        parser.parse_punctuation("]")
        return view

    def _count(self) -> int:
        number = self._parser.parse_integer(allow_boolean=False, allow_negative=False)
        if number >> 32:
            self._parser.raise_error("expected a number that fits 32 bits")
        return number
