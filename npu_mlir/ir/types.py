"""Tensor types: `Type` is the plain Python view of an xDSL `tensor<...>`."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from xdsl.dialects import builtin
from xdsl.ir import Attribute, Data, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from npu_mlir.ir.limits import check_shape
from npu_mlir.numerics.quantization import Quant

Value = SSAValue[Attribute]
Shape = tuple[int, ...]
Element = np.dtype[Any] | Quant

F32, F16, BOOL = np.dtype("float32"), np.dtype("float16"), np.dtype("bool")
I8, I16, I32, I64, U8 = map(np.dtype, ("int8", "int16", "int32", "int64", "uint8"))
U32, U64 = np.dtype("uint32"), np.dtype("uint64")

_SCALARS: dict[np.dtype[Any], Attribute] = {
    F32: builtin.f32,
    F16: builtin.f16,
    BOOL: builtin.i1,
    **{t: builtin.IntegerType(8 * t.itemsize, builtin.Signedness.UNSIGNED) for t in (U8, U32, U64)},
    **{dtype: builtin.IntegerType(8 * dtype.itemsize) for dtype in (I8, I16, I32, I64)},
}
_DTYPES = {attribute: dtype for dtype, attribute in _SCALARS.items()}
_STORAGE = {"i4": I8, "u4": U8, "i8": I8, "u8": U8, "i16": I16, "i32": I32, "i64": I64}


@dataclass(frozen=True)
class Type:
    """A static shape and an element, which is a numpy dtype or a quantized integer."""

    shape: Shape
    element: Element

    @property
    def quant(self) -> Quant | None:
        return self.element if isinstance(self.element, Quant) else None

    @property
    def dtype(self) -> np.dtype[Any]:
        """How the elements are stored."""
        return self.element.dtype if isinstance(self.element, Quant) else self.element

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def is_plain_integer(self) -> bool:
        """Whether it holds whole numbers, such as indices, that stand for nothing else."""
        return self.dtype.kind in "iu" and self.quant is None

    @property
    def is_narrow(self) -> bool:
        """Whether it is quantized, and leaves some values of its `dtype` unused."""
        return isinstance(self.element, Quant) and self.element.is_narrow

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def reshaped(self, shape: Shape) -> "Type":
        return Type(shape, self.element)

    def holding(self, element: Element) -> "Type":
        return Type(self.shape, element)

    def to_attribute(self) -> Attribute:
        return _tensor_attribute(self)

    @staticmethod
    def from_attribute(attribute: Attribute) -> "Type":
        if (view := vars(attribute).get("_view")) is None:
            view = vars(attribute)["_view"] = _view(attribute)
        return view

    def __str__(self) -> str:
        name = _name(self.quant) if self.quant else dtype_name(self.dtype)
        return f"{'quantized ' if self.quant else ''}{name}{list(self.shape)}"


def type_of(value: Value) -> Type:
    try:
        return value._type._view  # type: ignore[attr-defined,no-any-return]
    except AttributeError:  # the first look at this attribute
        return Type.from_attribute(value.type)


def shape_of(value: Value) -> Shape:
    return type_of(value).shape


@cache
def dtype_name(dtype: np.dtype[Any]) -> str:
    """numpy works it out anew each time."""
    return str(dtype)


def same_element(first: Element, second: Element) -> bool:
    """numpy would try to read a Quant as a dtype, so `==` is unsafe between the two kinds."""
    return isinstance(first, Quant) == isinstance(second, Quant) and first == second


def format_float(value: float) -> str:
    """The shortest text that reads back exactly, in a form that MLIR's lexer takes."""
    text = str(value)
    return text if "." in text else text.replace("e", ".0e")


@irdl_attr_definition
class UniformType(Data[Quant], TypeAttribute):
    """`!quant.uniform<i8:f32, 0.5:-3>`, or by channel, `!quant.uniform<i8:f32:3, {0.1, 0.2}>`.

    The storage may be `i4` or `u4`, and may have bounds, as in `i8<-127:127>`.
    """

    name = "quant.uniform"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Quant:
        def pair() -> tuple[float, int]:
            scale = parser.parse_number()
            return scale, parser.parse_integer() if parser.parse_optional_punctuation(":") else 0

        with parser.in_angle_brackets():
            storage = _parse_storage(parser)
            parser.parse_punctuation(":")
            parser.parse_keyword("f32")
            axis = parser.parse_integer() if parser.parse_optional_punctuation(":") else None
            parser.parse_punctuation(",")
            if axis is None:
                pairs = [pair()]
            else:
                pairs = parser.parse_comma_separated_list(parser.Delimiter.BRACES, pair)
            low, high = storage.limits
            if not pairs or not all(low <= zero <= high for _, zero in pairs):
                parser.raise_error(f"expected scales with zero points that fit {_name(storage)}")
        return storage.rescaled([s for s, _ in pairs], [z for _, z in pairs], axis)

    def print_parameter(self, printer: Printer) -> None:
        quant = self.data
        pairs = ", ".join(
            format_float(scale) + (f":{zero}" if zero else "")
            for scale, zero in zip(np.array(quant.scales, F32), quant.zero_points, strict=True)
        )
        storage = f"{quant.storage}:f32"
        text = (
            f"{storage}, {pairs}" if quant.axis is None else f"{storage}:{quant.axis}, {{{pairs}}}"
        )
        printer.print_string(f"<{text}>")


def _parse_storage(parser: AttrParser) -> Quant:
    word = parser.parse_keyword_in(_STORAGE)
    whole = Quant.of(_STORAGE[word], 1).narrowed(int(word[1:]))
    if not parser.parse_optional_punctuation("<"):
        return whole
    low = parser.parse_integer(allow_boolean=False)
    parser.parse_punctuation(":")
    high = parser.parse_integer(allow_boolean=False)
    if not whole.limits[0] <= low < high <= whole.limits[1]:
        parser.raise_error("expected rising bounds from {} to {}".format(*whole.limits))
    parser.parse_punctuation(">")
    return whole.narrowed(whole.bits, (low, high))


def _name(quant: Quant) -> str:
    return quant.storage if quant.is_narrow else dtype_name(quant.dtype)


def _check_storage(quant: Quant) -> None:
    """What the parser checks, for a type that a pass or a frontend has built."""
    whole, (low, high) = quant.narrowed(quant.bits), quant.limits
    is_known = quant.dtype == _STORAGE.get(whole.storage) or not quant.is_narrow
    if not is_known or not whole.limits[0] <= low < high <= whole.limits[1]:
        raise VerifyException(f"{quant.storage} is no storage type; use i4, u4 or bounds that fit")
    for zero in set(quant.zero_points):
        if not low <= zero <= high:
            raise VerifyException(
                f"zero point {zero} does not fit {_name(quant)}; quantize it again"
            )


@lru_cache(maxsize=512)
def _tensor_attribute(view: Type) -> Attribute:
    if view.quant is None and view.dtype not in _SCALARS:
        raise VerifyException(f"{view.dtype} tensors are not supported; use float32 or int32")
    if view.quant:
        _check_storage(view.quant)
    check_shape(view.shape)
    element = UniformType(view.quant) if view.quant else _SCALARS[view.dtype]
    return builtin.TensorType(element, [_length(int(length)) for length in view.shape])


_length = lru_cache(maxsize=512)(builtin.IntAttr)


def _view(attribute: Attribute) -> Type:
    if not isinstance(attribute, builtin.TensorType):
        raise VerifyException(f"expected a tensor, not {attribute}")
    shape, element = attribute.get_shape(), attribute.element_type
    if any(length < 0 for length in shape):
        raise VerifyException("shapes must be static and not negative")
    check_shape(shape)
    if not isinstance(element, UniformType):
        if element not in _DTYPES:
            raise VerifyException(f"{element} is not a supported element type")
        return Type(shape, _DTYPES[element])
    quant = element.data
    if not 0 < min(quant.scales) <= sum(quant.scales) < math.inf:
        raise VerifyException("quantization scales must be positive and finite")
    if quant.axis is not None and shape[quant.axis : quant.axis + 1] != (len(quant.scales),):
        raise VerifyException(f"{len(quant.scales)} scales do not fit axis {quant.axis} of {shape}")
    return Type(shape, quant)
