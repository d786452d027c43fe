"""Which part of each operand a kernel touches, for any part of its output."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from npu_mlir.numerics.reach import Reach
from npu_mlir.runtime import parameters as p
from npu_mlir.runtime.commands import Address, Call

OUTPUT = -1  # the output's position; the inputs count from zero
ROWS, COLUMNS, CHANNELS = range(3)
BYTES = p.TYPES.index(np.dtype("uint8"))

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
        steps = range(wanted.start // self.group, -(-wanted.stop // self.group))
        if self.halved:
            full = self.reach.inputs(steps, 2 * length)
            return range(full.start // 2, -(-full.stop // 2))
        return self.reach.inputs(steps, length)

    def longest_part(self, tile: Sequence[int], length: int) -> int:
        if self.follows is None:
            return length
        span = self.reach.span(-(-tile[self.follows] // self.group))
        return min(length, span // 2 + 1 if self.halved else span)


WHOLE = Axis()
ALIKE = (Axis(ROWS), Axis(COLUMNS), Axis(CHANNELS))


class Operand(NamedTuple):
    """`field` is where the kernel's parameters describe it; a plain table has none."""

    position: int
    address: Address
    tensor: p.Tensor
    axes: tuple[Axis, ...]
    field: str = ""

    def part(self, box: Box) -> tuple[Address, p.Tensor]:
        """What the kernel touches of this operand while it computes `box`."""
        tensor = self.tensor
        parts = [axis.part(box, n) for axis, n in zip(self.axes, shape(tensor), strict=True)]
        skipped = sum(part.start * s for part, s in zip(parts, strides(tensor), strict=True))
        tensor = tensor._replace(height=len(parts[0]), width=len(parts[1]), channels=len(parts[2]))
        offset = self.address.offset + skipped * itemsize(tensor)
        return Address(offset, extent(tensor)[1], self.address.constant, self.address.steps), tensor

    def largest_part(self, tile: Sequence[int]) -> int:
        """The most bytes that a tile of this shape touches."""
        axes = zip(self.axes, stored_shape(self.tensor), strict=True)
        return itemsize(self.tensor) * math.prod(axis.longest_part(tile, n) for axis, n in axes)

    def follows(self, output_axis: int) -> bool:
        axes = zip(self.axes, stored_shape(self.tensor), strict=True)
        return any(axis.follows == output_axis and length > 1 for axis, length in axes)


def shape(tensor: p.Tensor) -> tuple[int, int, int]:
    return tensor.height, tensor.width, tensor.channels


def strides(tensor: p.Tensor) -> tuple[int, int, int]:
    return tensor.row_stride, tensor.pixel_stride, tensor.channel_stride


@lru_cache(4096)
def stored_shape(tensor: p.Tensor) -> tuple[int, int, int]:
    """A broadcast axis holds one element."""
    pairs = zip(shape(tensor), strides(tensor), strict=True)
    rows, columns, channels = (length if stride else min(length, 1) for length, stride in pairs)
    return rows, columns, channels


def itemsize(tensor: p.Tensor) -> int:
    return int(p.TYPES[tensor.type].itemsize)


@lru_cache(4096)
def nbytes(tensor: p.Tensor) -> int:
    return math.prod(stored_shape(tensor)) * itemsize(tensor)


@lru_cache(4096)
def extent(tensor: p.Tensor) -> tuple[int, int]:
    """Where its bytes start and end, counted from its first element. Strides may be negative."""
    if 0 in shape(tensor):
        return 0, 0
    moves = [(n - 1) * s for n, s in zip(shape(tensor), strides(tensor), strict=True)]
    low, high = sum(min(move, 0) for move in moves), sum(max(move, 0) for move in moves)
    return low * itemsize(tensor), (high + 1) * itemsize(tensor)


def with_output(parameters: Any, output: p.Tensor) -> Any:
    if isinstance(parameters, p.ImageProduct):
        return parameters._replace(product=with_output(parameters.product, output))
    return parameters._replace(output=output)


def box_of(call: Call) -> Box:
    return call.rows, range(call.parameters.output.width), call.channels


def operands(call: Call) -> list[Operand]:
    """The inputs, then the output. An input of which nothing more is known is read whole."""
    known = _described(call)
    found = []
    for position, address in enumerate(call.inputs):
        if address is not None:
            whole = (_table(1, address.size), (WHOLE,) * 3, "")
            found.append(Operand(position, address, *known.get(position, whole)))
    return [*found, Operand(OUTPUT, call.output, call.parameters.output, ALIKE, "output")]


def can_be_cut(call: Call) -> bool:
    """Whether a tile of the call can be restated as a whole call on copies of its operands."""
    return bool(_described(call)) and not any(operand.tensor.ring for operand in operands(call))


def channel_step(call: Call) -> int:
    """Tiles start at multiples of this many channels."""
    if isinstance(call.parameters, p.Line | p.Image):
        return call.parameters.output.channels
    return math.lcm(*(axis.group for operand in operands(call) for axis in operand.axes))


def cut(call: Call, box: Box, copies: Sequence[Operand]) -> Call:
    """The call that computes only `box`, given a copy of each operand's part."""
    old, inputs = call.parameters, list(call.inputs)
    changes: dict[str, Any] = {copy.field: copy.tensor for copy in copies if copy.field}
    if "residual" in changes:
        changes["residual"] = old.residual._replace(tensor=changes["residual"])
    if isinstance(old, p.Product | p.Reduce | p.Image):
        changes["window"] = _cut_window(old, box)
    if isinstance(old, p.Image):
        changes["camera"] = _cut_camera(old.camera, old, box, changes.pop("chroma", p.Tensor()))
    if isinstance(old, p.ImageProduct):
        camera = _cut_camera(old.camera, old.product, box, changes.pop("chroma", p.Tensor()))
        product = old.product._replace(window=_cut_window(old.product, box), **changes)
        changes = {"product": product, "camera": camera}
    if isinstance(old, p.Product):
        changes["groups"] = changes["input"].channels * old.groups // old.input.channels
    for copy in copies[:-1]:
        inputs[copy.position] = copy.address
    return replace(
        call,
        parameters=old._replace(**changes),
        output=copies[-1].address,
        inputs=tuple(inputs),
        rows=range(len(box[ROWS])),
        channels=range(len(box[CHANNELS])),
    )


def _cut_window(q: p.Product | p.Reduce | p.Image, box: Box) -> p.Window:
    sides = zip(q.window, box, shape(q.input)[:2], strict=False)
    return p.Window(
        *(axis._replace(padding=Reach(*axis).padding_of(part, n)) for axis, part, n in sides)
    )


def _cut_camera(camera: p.Camera, q: p.Product | p.Image, box: Box, chroma: p.Tensor) -> p.Camera:
    sides = zip(_windowed(q.window), (camera.rows, camera.columns), shape(q.input), strict=False)
    rows, columns = (own._replace(phase=axis.part(box, n).start % 2) for axis, own, n in sides)
    return camera._replace(chroma=chroma, rows=rows, columns=columns)


_Description = tuple[p.Tensor, tuple[Axis, ...], str]


def _described(call: Call) -> dict[int, _Description]:
    """By position, the inputs of which a part of the output needs only a part."""
    q = call.parameters
    rows, columns, channels = ALIKE
    match q:
        case p.Product():
            return _product(call, q)
        case p.ImageProduct():
            return _product(call, q.product) | _planes(q.product, q.camera)
        case p.Image() if call.inputs[1] is None:  # a region could lie anywhere in the frame
            return _planes(q, q.camera)
        case p.Reduce():
            return {0: (q.input, (*_windowed(q.window), channels), "input")}
        case p.Map() if call.kernel == "gather":
            indices = _along(COLUMNS, q.output.width, 4 * q.output.width)
            return {0: (q.input, (rows, WHOLE, channels), "input"), 1: indices}
        case p.Map() | p.Binary() | p.Choice():
            names = q._fields[: q._fields.index("output")]
            return {i: (getattr(q, name), ALIKE, name) for i, name in enumerate(names)}
        case p.Line():
            return {0: (q.input, (rows, columns, WHOLE), "input")}
        case p.Matmul():
            lhs, rhs = (rows, columns, WHOLE), (rows, WHOLE, channels)
            return {0: (q.lhs, lhs, "lhs"), 1: (q.rhs, rhs, "rhs")}
        case p.Resize():
            down = _along(ROWS, q.output.height, 4 * q.output.height * q.row_taps)
            across = _along(COLUMNS, q.output.width, 4 * q.output.width * q.column_taps)
            image = (q.input, (WHOLE, WHOLE, channels), "input")
            return dict(enumerate([image, down, down, across, across]))
    return {}


def _product(call: Call, q: p.Product) -> dict[int, _Description]:
    """The positions are those of kernels/product.h."""
    weights, residual, table = 1, 5, 6
    channels, depth = q.output.channels, q.input.channels // q.groups
    group = Axis(CHANNELS, Reach(depth, depth), channels // q.groups) if q.groups > 1 else WHOLE
    found = {i: _along(CHANNELS, channels, at.size) for i, at in enumerate(call.inputs) if at}
    found[0] = (q.input, (*_windowed(q.window), group), "input")
    found[residual] = (q.residual.tensor, ALIKE, "residual")
    if q.weight_bits:  # the table is a codebook that all channels share
        found.pop(table, None)
    if "depthwise" in call.kernel and (address := call.inputs[weights]):
        taps = q.window.rows.size * q.window.columns.size
        count, size = (8, q.weight_bits) if q.weight_bits else (1, address.size // taps // channels)
        axes = (WHOLE, WHOLE, Axis(CHANNELS, Reach(size, size), count))
        found[weights] = (_table(taps, address.size // taps), axes, "")
    return found


def _planes(q: p.Product | p.Image, camera: p.Camera) -> dict[int, _Description]:
    """The positions are those of kernels/camera.h."""
    axes = _windowed(q.window)
    halved = (axis._replace(halved=True) for axis in axes)
    return {0: (q.input, (*axes, WHOLE), "input"), 6: (camera.chroma, (*halved, WHOLE), "chroma")}


def _windowed(window: p.Window) -> tuple[Axis, Axis]:
    return Axis(ROWS, Reach(*window.rows)), Axis(COLUMNS, Reach(*window.columns))


def _along(output_axis: int, entries: int, size: int) -> _Description:
    """A table of `size` bytes with an entry for each position along one axis of the output."""
    entry = size // entries
    return _table(1, size), (WHOLE, WHOLE, Axis(output_axis, Reach(entry, entry))), ""


def _table(lines: int, size: int) -> p.Tensor:
    return p.Tensor(BYTES, 1, lines, size, 0, size, 1)
