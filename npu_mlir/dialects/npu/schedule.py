"""How an NPU runs each op, as attributes that `assign-engines` and `schedule` write."""

from typing import NamedTuple

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation

from npu_mlir.dialects.npu import placement

ENGINE = "npu.engine"  # "matrix", "vector" or "host"
FALLBACK = "npu.fallback"  # why the op runs on the host
MODE = "npu.mode"  # "small-channel": the matrix engine pads the input to 4 channels only
TILE = "npu.tile"  # output rows, columns and channels; without it the op works where its data lie
CORES = "npu.cores"  # how many ways the pixels are shared out, and how many the channels
BUFFERING = "npu.buffering"  # "single" or "double"
OUTER = "npu.outer"  # the outer tile loop: over "channels" or over "pixels"
KEPT = "npu.kept"  # the result's offset in shared on-chip memory, in place of main memory
GROUP = "npu.group"  # consecutive ops with one number share the tile loop of the last of them
PREFETCH = "npu.prefetch"  # "weights": the first of them are loaded during the launch before
ON_CHIP = "npu.on_chip"  # on a function: the shared bytes, local bytes and cores that it uses
MARKS = (ENGINE, FALLBACK, MODE, TILE, CORES, BUFFERING, OUTER, KEPT, GROUP, PREFETCH, ON_CHIP)

SMALL_CHANNEL = "small-channel"
SMALL_CHANNELS = 4


class Tiling(NamedTuple):
    """The decisions for one op. The fields are those of the attributes above."""

    tile: tuple[int, ...] = ()
    cores: tuple[int, ...] = (1, 1)
    buffers: int = 1
    outer: str = "channels"


def text(op: Operation, key: str) -> str:
    attribute = op.attributes.get(key)
    return attribute.data if isinstance(attribute, StringAttr) else ""


def set_text(op: Operation, key: str, value: str) -> None:
    """Empty text removes the attribute."""
    op.attributes.pop(key, None)
    if value:
        op.attributes[key] = StringAttr(value)


def engine_of(op: Operation) -> str:
    return text(op, ENGINE) or "host"


def tiling_of(op: Operation) -> Tiling:
    tile, cores = placement.read(op, TILE) or (), placement.read(op, CORES) or (1, 1)
    buffering, outer = text(op, BUFFERING) or "single", text(op, OUTER) or "channels"
    return Tiling(tile, cores, 2 if buffering == "double" else 1, outer)


def set_tiling(op: Operation, tiling: Tiling) -> None:
    for key in (TILE, CORES, BUFFERING, OUTER):
        op.attributes.pop(key, None)
    if tiling.tile:
        placement.write(op, TILE, tiling.tile)
        set_text(op, OUTER, tiling.outer)
        set_text(op, BUFFERING, "double" if tiling.buffers == 2 else "single")
    if tiling.cores != (1, 1):
        placement.write(op, CORES, tiling.cores)
