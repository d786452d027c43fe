"""What the microcontroller kernels take, as in runtime/c/mcu."""

import math
from typing import Literal, NamedTuple

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F16, type_of
from npu_mlir.numerics.reach import Reach
from npu_mlir.targets.target import Target

PIXELS, CHANNELS, SEGMENT = 4, 32, 256
SPARSE_DEPTH, FACTOR_DEPTH, REAL_LANES, MOST_TAPS = 32, 16, 4, 49
# A slot is a staged pair. Those of four 2:4 inputs interlock with the next, and the last stick out.
_GROUP_SLOTS, _LAST_SLOTS = 7, 4

Form = Literal["dense", "sparse", "int4", "block_factors", "real", "depthwise"]


class Layout(NamedTuple):
    """How an instruction set wants its weights, which mcu/scalar.h explains.

    `sparse_places` says where each of a unit's values lies. One that `stages` widens its inputs.
    """

    block_channels: int
    block_depth: int
    channel_unit: int
    tap_channels: int
    sparse_channels: int = 1
    sparse_segment: int = SEGMENT
    sparse_places: tuple[int, ...] = tuple(range(16))
    stages: bool = False


_PAIRED = tuple(i // 4 * 4 + i % 2 * 2 + i // 2 % 2 for i in range(16))
_TRANSPOSED = tuple(i % 4 * 4 + i // 4 for i in range(16))
LAYOUTS = {
    "scalar": Layout(1, 4, 4, 4),
    "dsp": Layout(1, 4, 2, 4, sparse_segment=128, sparse_places=_PAIRED, stages=True),
    "helium": Layout(2, 16, 2, 8, sparse_places=_TRANSPOSED),
    "rvv": Layout(16, 1, 16, 16, sparse_channels=16),
}


def variant_of(target: Target) -> str | None:
    """An NPU's C only imitates it, and keeps to the plainest kernels."""
    if target.npu or target.is_vector:
        return None
    return "scalar" if target.kernels == "portable" else target.kernels


class Patches(NamedTuple):
    """What a convolution reads for each of its `pixels`: `taps` of `depth` elements of `size`.

    If it is `pointwise`, that is one pixel of the image, and never padding.
    """

    layout: Layout
    form: Form
    taps: int
    depth: int
    size: int
    pixels: int
    pointwise: bool

    @property
    def pitch(self) -> int:
        """The places of a tap. No group of 2:4 weights, and no factor, spans two taps."""
        return round_up(self.depth, {"sparse": 4, "block_factors": FACTOR_DEPTH}.get(self.form, 1))

    @property
    def length(self) -> int:
        dense = max(self.layout.block_depth, 4)
        units = {"dense": dense, "sparse": SPARSE_DEPTH, "real": 1}
        return round_up(self.taps * self.pitch, units.get(self.form, max(2 * dense, FACTOR_DEPTH)))

    @property
    def segment(self) -> int:
        return min(self.length, self.layout.sparse_segment if self.form == "sparse" else SEGMENT)

    @property
    def in_place(self) -> bool:
        return self.pointwise and self.length == self.depth

    @property
    def scratch_bytes(self) -> int:
        if self.form == "depthwise":
            return self.depth * self.size
        pixels = PIXELS if self.pixels >= PIXELS else 1
        room = 0 if self.in_place else pixels * self.length * self.size
        if self.form in ("int4", "block_factors"):
            room += max(self.layout.channel_unit, 4) * self.segment
        if self.layout.stages and self.form != "real":
            sparse_slots = self.segment // 4 * _GROUP_SLOTS + _LAST_SLOTS
            room += 4 * pixels * (sparse_slots if self.form == "sparse" else self.segment // 2)
        return room


def camera_patches(layout: Layout, taps: int, depth: int, pixels: int) -> Patches:
    """Those of a convolution that reads a frame hold int16."""
    return Patches(layout, "dense", taps, depth, 2, pixels, pointwise=False)


def round_up(count: int, unit: int) -> int:
    return count + -count % unit


def is_pointwise(*axes: tuple[Reach, int, int]) -> bool:
    """For the reach of each axis, with the lengths of the input and the output along it."""
    return all(
        reach.size == 1 and not reach.padding and (outputs - 1) * reach.stride < inputs
        for reach, inputs, outputs in axes
    )


def scratch_bytes(op: Operation, layout: Layout) -> int:
    """Zero also for an op that gets a portable kernel."""
    if isinstance(op, npu.AippConv):
        taps, pixels = math.prod(op.window.kernel), op.type.size // op.type.shape[3]
        return camera_patches(layout, taps, op.depth, pixels).scratch_bytes
    if not isinstance(op, npu.Conv) or not op.type.size or (form := _form_of(op)) is None:
        return 0
    source, (rows, columns, depth, _) = type_of(op.input), op.filter_shape
    sizes = source.shape[1:3], op.type.shape[1:3]
    pointwise = is_pointwise(*zip(op.window.reaches, *sizes, strict=True))
    if form == "depthwise":
        depth = source.shape[3]
    size, pixels = source.dtype.itemsize, op.type.size // op.type.shape[3]
    return Patches(layout, form, rows * columns, depth, size, pixels, pointwise).scratch_bytes


def _form_of(op: npu.Conv) -> Form | None:
    is_known = constant_value(op.weights) is not None and constant_value(op.bias) is not None
    if not is_known or isinstance(op, npu.CompressedConv) or op.weight_type.dtype == F16:
        return None
    if isinstance(op, npu.Depthwise):
        return "depthwise" if math.prod(op.window.kernel) <= MOST_TAPS else None
    if isinstance(op, npu.Int4Conv):
        return "int4" if op.factors is None else "block_factors"
    if op.is_sparse:
        return "sparse" if op.on_integers and not op.weight_zero_point else None
    return "dense" if op.on_integers else "real"
