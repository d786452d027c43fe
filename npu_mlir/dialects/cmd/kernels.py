"""What each kernel takes, and which part of each operand it touches for a part of its output."""

import math
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, NamedTuple

from npu_mlir.dialects.cmd import tensors
from npu_mlir.dialects.cmd.calls import Access, Call
from npu_mlir.numerics.reach import Reach
from npu_mlir.runtime import parameters as p
from npu_mlir.runtime import sources

CUSTOM = "custom"  # the kernel that the call's layer holds
OUTPUT = -1  # the output's position; the inputs count from zero
ROWS, COLUMNS, CHANNELS = range(3)
# As in kernels/product.h and kernels/camera.h.
WEIGHTS, BIAS, MULTIPLIERS, SHIFTS, RESIDUAL, WEIGHT_TABLE = range(1, 7)
REGION, CHROMA = 1, 6
OPTIONAL = ("gate", "mask")  # tensors that a call may leave out, like any from RESIDUAL on

_NESTED_TENSORS: dict[type, dict[int, str]] = {
    p.Image: {CHROMA: "camera.chroma"},
    p.ImageProduct: {0: "product.input", CHROMA: "camera.chroma", OUTPUT: "product.output"},
    p.Product: {RESIDUAL: "residual.tensor"},
    p.TokenProduct: {
        0: "product.input",
        RESIDUAL: "product.residual.tensor",
        OUTPUT: "product.output",
    },
}

Box = tuple[range, ...]
"""Rows, columns and channels of an output."""


class Axis(NamedTuple):
    """An axis of an operand, which `follows` one of the output's in steps of `group`, or none.

    A `halved` axis has one position for each two that its reach counts, as chroma has.
    """

    follows: int | None = None
    reach: Reach = Reach()
    group: int = 1
    halved: bool = False

    def part(self, box: Box, length: int) -> range:
        if self.follows is None:
            return range(length)
        wanted = box[self.follows]
        if self.group > 1:
            wanted = range(wanted.start // self.group, -(-wanted.stop // self.group))
        if self.halved:
            full = self.reach.inputs(wanted, 2 * length)
            return range(full.start // 2, -(-full.stop // 2))
        return self.reach.inputs(wanted, length)

    def longest_part(self, tile: Sequence[int], length: int) -> int:
        if self.follows is None:
            return length
        span = self.reach.span(-(-tile[self.follows] // self.group))
        return min(length, span // 2 + 1 if self.halved else span)


WHOLE = Axis()
ALIKE = (Axis(ROWS), Axis(COLUMNS), Axis(CHANNELS))


class Operand(NamedTuple):
    position: int
    access: Access
    axes: tuple[Axis, ...]

    def ranges(self, box: Box) -> list[range]:
        """What the kernel touches of each axis while it computes `box`."""
        (rows, columns, channels), t = self.axes, self.access.tensor
        return [
            rows.part(box, t.height),
            columns.part(box, t.width),
            channels.part(box, t.channels),
        ]

    def part(self, box: Box) -> Access:
        """The same as an access. It is not for a ring."""
        (rows, columns, channels), (buffer, t, offset, place) = self.ranges(box), self.access
        skipped = rows.start * t.row_stride + columns.start * t.pixel_stride
        skipped += channels.start * t.channel_stride
        part = p.Tensor(t.type, len(rows), len(columns), len(channels), *t[4:])
        return Access(buffer, part, offset.plus(skipped * tensors.itemsize(t)), place)

    def largest_part(self, tile: Sequence[int]) -> int:
        """The most bytes that a tile of this shape touches."""
        size = tensors.itemsize(tensor := self.access.tensor)
        for axis, length in zip(self.axes, tensors.stored_shape(tensor), strict=True):
            size *= axis.longest_part(tile, length)
        return size

    def follows(self, output_axis: int) -> bool:
        axes = zip(self.axes, tensors.stored_shape(self.access.tensor), strict=True)
        return any(axis.follows == output_axis and length > 1 for axis, length in axes)


def struct_of(kernel: str) -> Any:
    """The class of a kernel's parameters, or None if there is no such kernel."""
    if kernel == CUSTOM:
        return p.Custom
    return p.of_kernel(kernel) if kernel in sources.kernels() else None


def reads(call: Call) -> str:
    """What a part of the output reads: `elements`, `lines` or `windows`, as in npu_kernels.h."""
    if call.kernel == CUSTOM:
        return "elements" if call.parameters.elementwise else "windows"
    return sources.kernels()[call.kernel].reads


@cache
def tensor_fields(struct: Any) -> dict[int, str]:
    """Where a struct describes its operands, by position. It lists the inputs in order."""
    names = [name for name, value in p.fields(struct()) if isinstance(value, p.Tensor)]
    inputs = dict(enumerate(name for name in names if name != "output"))
    return (
        inputs | ({OUTPUT: "output"} if "output" in names else {}) | _NESTED_TENSORS.get(struct, {})
    )


def _tensors(call: Call) -> Collection[int]:
    """The positions of the operands that are tensors, unlike tables."""
    if call.kernel == CUSTOM:
        return range(OUTPUT, len(call.inputs))
    return tensor_fields(struct_of(call.kernel))


def c_struct(call: Call) -> Any:
    """The parameters as the kernel takes them, with the tensors."""

    def replaced(struct: Any, path: str, tensor: p.Tensor) -> Any:
        name, _, rest = path.partition(".")
        inner = replaced(getattr(struct, name), rest, tensor) if rest else tensor
        return struct._replace(**{name: inner})

    struct, given = call.parameters, dict(enumerate(call.inputs)) | {OUTPUT: call.output}
    for position, path in tensor_fields(struct_of(call.kernel)).items():
        if access := given.get(position):
            struct = replaced(struct, path, access.tensor)
    return struct


def keeps_totals(call: Call) -> bool:
    """Such a call's rows are its input's. It sums them in its scratch, and writes at the last."""
    return call.kernel.startswith("running")


def height_of(call: Call) -> int:
    """The rows among which the call's own lie."""
    return (next(call.accesses()) if keeps_totals(call) else call.output).tensor.height


def box_of(call: Call, indices: Sequence[int] = ()) -> Box:
    """What the call computes at these iterations of its loops."""
    rows, (_, width, channels) = range(height_of(call)), tensors.shape(call.output.tensor)
    if call.rows:
        first = call.rows.first.at(indices)
        rows = rows[max(first, 0) : max(first + call.rows.length, 0)]
    return rows, range(width), call.channels or range(channels)


def operands(call: Call) -> list[Operand]:
    """The inputs, then the output. An input of which nothing more is known is read whole."""
    known, found = _windows(call), []
    for position, access in enumerate(call.inputs):
        if access is not None:
            axes = known.get(position, (WHOLE,) * 3)
            if position == WEIGHTS and axes[CHANNELS].follows and "depthwise" in call.kernel:
                access = access._replace(tensor=_by_taps(call, access.tensor.channels))
            found.append(Operand(position, access, axes))
    return [*found, Operand(OUTPUT, call.output, (WHOLE,) * 3 if keeps_totals(call) else ALIKE)]


def can_be_cut(call: Call) -> bool:
    """Whether a tile of the call can be restated as a whole call on copies of its operands."""
    is_whole = not (call.rows or call.channels or call.packed or keeps_totals(call))
    # A scatter's indices count from the start, and a token is rounded as a whole.
    is_whole &= (
        not isinstance(call.parameters, p.Update | p.TokenProduct) and call.kernel != "tokenwise"
    )
    return is_whole and bool(_windows(call)) and not any(a.tensor.ring for a in call.accesses())


def channel_step(call: Call) -> int:
    """Tiles start at multiples of this many channels."""
    if reads(call) == "lines" or isinstance(call.parameters, p.Image):
        return call.output.tensor.channels
    return math.lcm(*(axis.group for operand in operands(call) for axis in operand.axes))


def cut(call: Call, box: Box, parts: dict[int, Access]) -> Call:
    """The call that computes only `box`, given each operand's part by its position."""
    q, whole, inputs = call.parameters, call.inputs[0], list(call.inputs)
    assert whole is not None
    described = _tensors(call)
    for position, part in parts.items():
        if position not in described and part.tensor.width > 1:  # a table is plain bytes again
            part = part._replace(tensor=tensors.table(tensors.nbytes(part.tensor)))
        if position != OUTPUT:
            inputs[position] = part
    if isinstance(q, p.Image | p.ImageProduct):
        window = q.window if isinstance(q, p.Image) else q.product.window
        q = q._replace(camera=_cut_camera(q.camera, window, box, whole.tensor))
    if isinstance(q, p.ImageProduct):
        q = q._replace(product=_cut_window(q.product, box, whole.tensor))
    if isinstance(q, p.Product | p.Reduce | p.Image):
        q = _cut_window(q, box, whole.tensor)
    if isinstance(q, p.Product) and q.groups > 1:
        q = q._replace(groups=parts[0].tensor.channels * q.groups // whole.tensor.channels)
    return call._replace(parameters=q, output=parts[OUTPUT], inputs=tuple(inputs))


def _cut_window(q: Any, box: Box, input: p.Tensor) -> Any:
    (down, across), (top, left) = q.window, (box[ROWS].start, box[COLUMNS].start)
    starts_inside = top * down.stride <= input.height and left * across.stride <= input.width
    if starts_inside and not (down.padding or across.padding):
        return q
    rows, columns = (
        axis._replace(padding=Reach(*axis).padding_of(part, length))
        for axis, part, length in zip(q.window, box, tensors.shape(input), strict=False)
    )
    return q._replace(window=p.Window(rows, columns))


def _cut_camera(camera: p.Camera, window: p.Window, box: Box, frame: p.Tensor) -> p.Camera:
    sides = zip(_sliding(window), (camera.rows, camera.columns), tensors.shape(frame), strict=False)
    rows, columns = (own._replace(phase=axis.part(box, n).start % 2) for axis, own, n in sides)
    return camera._replace(rows=rows, columns=columns)


_Windows = dict[int, tuple[Axis, ...]]


def _windows(call: Call) -> _Windows:
    """By position, the inputs of which a part of the output needs only a part."""
    rows, columns, channels = ALIKE
    if (rule := reads(call)) != "windows":
        axes = {"elements": ALIKE, "lines": (rows, columns, WHOLE)}[rule]
        return {position: axes for position in _tensors(call) if position != OUTPUT}
    match q := call.parameters:
        case p.Product():
            return _product(call, q)
        case p.ImageProduct():
            return _product(call, q.product) | _planes(q.product.window)
        case p.Image() if not any(call.inputs[REGION : REGION + 1]):  # that could lie anywhere
            return _planes(q.window)
        case p.Reduce() if keeps_totals(call):
            return {0: (rows, WHOLE, channels)}
        case p.Reduce():
            return {0: (*_sliding(q.window), channels)}
        case p.Map() if call.kernel == "gather":
            return {0: (rows, WHOLE, channels), 1: _along(COLUMNS, 4)}
        case p.Update():
            return {0: ALIKE}
        case p.TokenProduct():
            return {RESIDUAL: ALIKE}
        case p.Matmul():
            return {0: (rows, columns, WHOLE), 1: (rows, WHOLE, channels)}
        case p.Resize():
            down, across = _along(ROWS, 4 * q.row_taps), _along(COLUMNS, 4 * q.column_taps)
            return dict(enumerate([(WHOLE, WHOLE, channels), down, down, across, across]))
    return {}


def _product(call: Call, q: p.Product) -> _Windows:
    source, channels = call.inputs[0], call.output.tensor.channels
    assert source is not None
    depth = source.tensor.channels // q.groups
    group = Axis(CHANNELS, Reach(depth, depth), channels // q.groups) if q.groups > 1 else WHOLE
    tables = () if call.packed else enumerate(call.inputs)
    found = {i: _along(CHANNELS, at.tensor.channels // channels) for i, at in tables if at}
    found |= {0: (*_sliding(q.window), group), RESIDUAL: ALIKE}
    if q.weight_bits:  # the table is a codebook that all channels share
        found.pop(WEIGHT_TABLE, None)
    if "depthwise" in call.kernel and WEIGHTS in found:
        size = q.weight_bits or found[WEIGHTS][CHANNELS].reach.size // _taps(call)
        found[WEIGHTS] = (
            WHOLE,
            WHOLE,
            Axis(CHANNELS, Reach(size, size), 8 if q.weight_bits else 1),
        )
    return found


def _taps(call: Call) -> int:
    window: p.Window = call.parameters.window
    return window.rows.size * window.columns.size


def _by_taps(call: Call, size: int) -> p.Tensor:
    """Depthwise weights have a line of all the channels for each tap."""
    line = size // _taps(call)
    return p.Tensor(tensors.BYTES, 1, _taps(call), line, 0, line, 1)


def _planes(window: p.Window) -> _Windows:
    axes = _sliding(window)
    return {0: (*axes, WHOLE), CHROMA: (*(axis._replace(halved=True) for axis in axes), WHOLE)}


def _sliding(window: p.Window) -> tuple[Axis, Axis]:
    return Axis(ROWS, Reach(*window.rows)), Axis(COLUMNS, Reach(*window.columns))


def _along(output_axis: int, entry: int) -> tuple[Axis, ...]:
    """A table with an entry of so many bytes for each position along one axis of the output."""
    return WHOLE, WHOLE, Axis(output_axis, Reach(entry, entry))
