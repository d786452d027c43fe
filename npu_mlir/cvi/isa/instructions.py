"""Instructions as plain values, and what each kind of them is."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Self

from npu_mlir.cvi.isa.views import Scalar, View
from npu_mlir.numerics.reach import Reach

# How a descriptor lays out an operand.
ALIGNED, PACKED, RECORD, STRIDED = range(4)
# The tasks of the TIU.
CONVOLUTION, WINDOW, MATRIX, ELEMENTWISE = range(4)
# The bits of `partial`, which keeps 32-bit sums in the result's four planes.
READS_SUMS, WRITES_SUMS = 1, 2
# Values of a transfer's `function`, and of its `transpose`.
TRANSPOSE, FILL = 1, 4
FROM_PIXELS, CHANNELS_WITH_COLUMNS = {3: 1, 4: 2}, 3


class Kind(NamedTuple):
    """`code` is the task and the subtask, or the direction. `modes` has the result's first."""

    engine: str
    code: tuple[int, ...]
    modes: tuple[int, ...] = (STRIDED,) * 3


_ELEMENTWISE = "mul mac add sub max min shift and or xor copy ge"
KINDS = {
    "conv": Kind("tiu", (CONVOLUTION, 0), (STRIDED, ALIGNED, PACKED, RECORD)),
    "max_pool": Kind("tiu", (WINDOW, 0), (ALIGNED, ALIGNED)),
    "avg_pool": Kind("tiu", (WINDOW, 1), (ALIGNED,) * 3),
    "depthwise": Kind("tiu", (WINDOW, 2), (STRIDED, STRIDED, ALIGNED, RECORD)),
    "min_pool": Kind("tiu", (WINDOW, 3), (ALIGNED, ALIGNED)),
    "matmul": Kind("tiu", (MATRIX, 0), (ALIGNED,) * 4),
    **{name: Kind("tiu", (ELEMENTWISE, sub)) for sub, name in enumerate(_ELEMENTWISE.split())},
    "lookup": Kind("tiu", (ELEMENTWISE, 12), (ALIGNED,) * 3),
    "load": Kind("tdma", (0,)),
    "store": Kind("tdma", (1,)),
    "transfer": Kind("tdma", (2,)),
    "move": Kind("tdma", (3,)),
}

Operand = View | Scalar


class Instruction(NamedTuple):
    """`fields` are those of its descriptor that the kind and the operands do not imply."""

    name: str
    result: View
    inputs: tuple[Operand, ...] = ()
    fields: tuple[tuple[str, int], ...] = ()
    layer: Any = None

    @classmethod
    def of(cls, name: str, result: View, *inputs: Operand, **fields: int) -> Self:
        return cls(name, result, inputs).with_(**fields)

    @property
    def kind(self) -> Kind:
        return KINDS[self.name]

    @property
    def engine(self) -> str:
        return self.kind.engine

    @property
    def source(self) -> View:
        first = self.inputs[0]
        assert isinstance(first, View)
        return first

    def get(self, name: str, default: int = 0) -> int:
        return next((value for key, value in self.fields if key == name), default)

    def with_(self, **fields: int) -> Self:
        """A field of zero is left out."""
        kept = dict(self.fields) | fields
        return self._replace(
            fields=tuple((k, int(v)) for k, v in kept.items() if v or k not in fields)
        )

    def with_views(self, change: Callable[[View], View]) -> Self:
        inputs = tuple([change(x) if isinstance(x, View) else x for x in self.inputs])
        return self._replace(result=change(self.result), inputs=inputs)

    def views(self) -> list[View]:
        return [x for x in (*self.inputs, self.result) if isinstance(x, View)]

    def reads(self) -> Iterator[View]:
        yield from (x for x in self.inputs if isinstance(x, View))
        if self.accumulates:
            yield self.result

    @property
    def accumulates(self) -> bool:
        return self.name == "mac" or bool(self.get("partial") & READS_SUMS)

    @property
    def slides(self) -> bool:
        return self.engine == "tiu" and self.kind.code[0] in (CONVOLUTION, WINDOW)

    @property
    def depth(self) -> int:
        """A convolution's input channels. With `double`, a filter of zeros makes them even."""
        channels = self.source.shape[1]
        return channels + channels % 2 * self.get("double")

    @property
    def kernel(self) -> tuple[int, int]:
        """A convolution's filter has all the input channels of a row's taps as its columns."""
        filter = self.inputs[1] if len(self.inputs) > 1 else None
        if not isinstance(filter, View):
            return self.get("b_h", 1), self.get("b_w", 1)
        return filter.shape[2], filter.shape[3] // (self.depth if self.name == "conv" else 1)

    @property
    def macs(self) -> int:
        if self.name == "matmul":
            _, channels, _, width = self.source.shape
            return math.prod(self.result.shape) * channels * width
        depth = (
            {"conv": self.source.shape[1], "depthwise": 1}[self.name]
            if self.name in ("conv", "depthwise")
            else 0
        )
        return depth and depth * math.prod((*self.result.shape, *self.kernel))

    @property
    def reaches(self) -> tuple[Reach, Reach]:
        """Along the rows, and along the columns."""
        rows, columns = self.kernel
        return (
            Reach(rows, self.get("stride_y", 1), self.get("gap_y") + 1, self.get("top")),
            Reach(columns, self.get("stride_x", 1), self.get("gap_x") + 1, self.get("left")),
        )

    def over(self, rows: Reach, columns: Reach) -> Self:
        """With these windows, and the padding after the input that its result then needs."""
        fields: dict[str, int] = {}
        axes = zip((rows, columns), self.source.shape[2:], self.result.shape[2:], strict=True)
        for (reach, length, count), names in zip(axes, _WINDOW_FIELDS, strict=True):
            after = max(reach.span(count) - reach.padding - length, 0)
            numbers = reach.stride * (reach.stride > 1), reach.dilation - 1, reach.padding, after
            fields |= dict(zip(names, numbers, strict=True))
        return self.with_(**fields)


_WINDOW_FIELDS = ("stride_y", "gap_y", "top", "bottom"), ("stride_x", "gap_x", "left", "right")


def from_pixels(name: str, fields: Mapping[str, int]) -> bool:
    """Whether it is the load that takes packed pixels apart."""
    is_transpose = name == "load" and fields.get("function") == TRANSPOSE
    return is_transpose and fields.get("transpose") in FROM_PIXELS.values()
