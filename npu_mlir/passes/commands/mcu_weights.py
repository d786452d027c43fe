"""The tables of a call, in the order in which the kernels of runtime/c/mcu read them."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from npu_mlir.dialects.cmd import kernels, tensors
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.dialects.cmd.kernels import BIAS, MULTIPLIERS, SHIFTS, WEIGHT_TABLE, WEIGHTS
from npu_mlir.numerics import compression, int4, sparsity
from npu_mlir.numerics.fixed_point import round_real
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands.mcu_calls import patches_of, product_of, table
from npu_mlir.runtime.parameters import TYPES
from npu_mlir.targets import mcu

LEVEL_TABLE = 2  # the operand of mcu/aipp.c
_NORMAL = 1 << 30  # the least multiplier whose top bit is set


class Packed(NamedTuple):
    """New operands by their position, and the traits that follow from their values."""

    tables: dict[int, Array]
    traits: list[str]


def pack(call: Call, layout: mcu.Layout) -> Packed:
    q, patches = product_of(call), patches_of(call, layout)
    filters = _filters(call, patches)
    if call.kernel.endswith("real"):
        bias = table(call, BIAS, "f4")[:, None] + np.float32(0)  # as npu_start_real_sums
        tiles = _tiles(len(bias), 1 if patches.form == "depthwise" else q.groups)
        rows = (np.hstack([bias[tile], _flat(filters[tile])]) for tile in tiles)
        return Packed({WEIGHTS: _joined(_blocks(own, mcu.REAL_LANES, 1) for own in rows)}, [])
    tables, traits = _epilogue(call, filters, layout)
    if patches.form == "depthwise":
        centred = _centred(filters, q.weight_zero_point)
        return Packed(tables | {WEIGHTS: _blocks(centred, layout.tap_channels, 1)}, traits)
    if patches.form in ("dense", "sparse"):
        encode = _dense if patches.form == "dense" else _sparse
        parts = (encode(part, layout) for part in _parts(filters, patches, q.groups))
        return Packed(tables | {WEIGHTS: _joined(parts)}, traits)
    codes, factors = _codes(call, patches)
    tables[WEIGHTS] = _joined(_nibbles(part, layout) for part in _parts(codes, patches, q.groups))
    if factors is not None:
        parts = (part[:, :: mcu.FACTOR_DEPTH] for part in _parts(factors, patches, q.groups))
        tables[WEIGHT_TABLE] = _joined(_blocks(part, layout.block_channels, 1) for part in parts)
    return Packed(tables, traits)


def level_table(call: Call) -> Array:
    """For each channel of a camera's image, the stored value of each level and of the margins."""
    q = kernels.c_struct(call)
    channels = np.array([q.c0, q.c1, q.c2, q.c3][: q.output.channels], "f4")
    means, scales, fills = np.hsplit(channels, 3)
    reals = np.hstack([(np.arange(256, dtype="f4") - means) * scales, fills])
    steps = round_real(reals / np.float32(q.step), bool(q.ties_away)) + q.output.zero_point
    return np.asarray(steps.clip(q.bounds.low, q.bounds.high), TYPES[q.output.type]).reshape(-1)


def _filters(call: Call, patches: mcu.Patches) -> Array:
    """As (outputs, taps, inputs), whatever their stored form."""
    channels = call.output.tensor.channels
    values = table(call, WEIGHTS, "f4" if call.kernel.endswith("real") else "i1")
    if patches.form == "depthwise":
        return values.reshape(-1, channels).T[..., None]
    values = values.reshape(channels, patches.taps, -1)
    if patches.form == "sparse":
        indices = table(call, WEIGHT_TABLE, "u1").reshape(channels, -1)
        return sparsity.unpack(values, indices, patches.depth)
    if call.kernel == "int4_conv":
        codes, factors = _codes(call, patches)
        return codes if factors is None else codes * factors
    return values


def _codes(call: Call, patches: mcu.Patches) -> tuple[Array, Array | None]:
    """A code for each weight, and a factor too if it has any."""
    shape = call.output.tensor.channels, patches.taps, -1
    codes = int4.unpack(table(call, WEIGHTS, "i1").reshape(shape), patches.depth)
    if patches.form != "block_factors":
        return codes, None
    return codes, int4.spread(table(call, WEIGHT_TABLE, "i1").reshape(shape), patches.depth)


def _epilogue(call: Call, filters: Array, layout: mcu.Layout) -> Packed:
    """The bias takes over the input's zero point. Each table ends with a whole vector."""
    q = product_of(call)
    is_wide = tensors.itemsize(q.input) == 2
    bias = table(call, BIAS, "i8" if is_wide else "i4").astype(np.int64)
    centred = (_centred(filters[tile], q.weight_zero_point) for tile in _tiles(len(bias), 1))
    totals, sizes = np.hstack([[w.sum(1, np.int64), np.abs(w).sum(1, np.int64)] for w in centred])
    reach = sizes * (1 << 15 if is_wide else 255)
    if q.rounding:
        tables, traits = {MULTIPLIERS: table(call, MULTIPLIERS, "f4")}, []
        is_long = (np.abs(bias) + reach).max() >= 1 << 31
    else:
        multipliers, shifts = table(call, MULTIPLIERS, "i4"), table(call, SHIFTS, "i1")
        # A channel that always gives zero gets a factor of the usual kind, which does the same.
        is_dead = (multipliers == 0) & (reach < _NORMAL)
        multipliers = np.where(is_dead, _NORMAL, multipliers)
        shifts, bias = np.where(is_dead, -31, shifts), np.where(is_dead, 0, bias)
        is_long = multipliers.min() < _NORMAL or shifts.min() < -31 or shifts.max() > 14
        if is_wide:
            is_long |= (np.abs(bias) + reach).max() >= 1 << 31
            multipliers = (np.minimum(multipliers, 0x7FFF0000) + (1 << 15)) & -(1 << 16)
        tables = {MULTIPLIERS: multipliers, SHIFTS: shifts}
        traits = ["steep"] if shifts.max() > -2 else []
    bias -= q.input.zero_point * totals
    tables[BIAS] = bias if is_long else bias.astype(np.int32)
    spare = max(layout.tap_channels, mcu.REAL_LANES)
    spare = spare - 1 if q.groups > 1 and "depthwise" not in call.kernel else -len(bias) % spare
    padded = {position: np.pad(values, (0, spare)) for position, values in tables.items()}
    return Packed(padded, ["long_sums"] if is_long else traits)


def _tiles(channels: int, groups: int) -> Iterator[slice]:
    """Those of each group. A large layer is packed a tile at a time, which copies little."""
    outputs = channels // groups
    for end in range(outputs, channels + 1, outputs):
        for first in range(end - outputs, end, mcu.CHANNELS):
            yield slice(first, min(first + mcu.CHANNELS, end))


def _parts(filters: Array, patches: mcu.Patches, groups: int) -> Iterator[Array]:
    """The filters as matrices, one for each tile of channels and segment."""
    for tile in _tiles(len(filters), groups):
        rows = _flat(_padded(filters[tile], 1, 1, patches.pitch))
        rows = _padded(rows, patches.layout.channel_unit, patches.length)
        yield from np.hsplit(rows, range(patches.segment, patches.length, patches.segment))


def _flat(filters: Array) -> Array:
    return filters.reshape(len(filters), -1)


def _centred(filters: Array, zero_point: int) -> Array:
    return _flat(filters).astype(np.int16) - zero_point


def _dense(part: Array, layout: mcu.Layout) -> Array:
    return _blocks(part, layout.block_channels, layout.block_depth)


def _nibbles(part: Array, layout: mcu.Layout) -> Array:
    pairs = _dense(part, layout).reshape(-1, 2, layout.block_channels * layout.block_depth)
    return np.asarray(pairs[:, 0] & 15 | pairs[:, 1] << 4)


def _sparse(part: Array, layout: mcu.Layout) -> Array:
    groups = part.reshape(-1, mcu.SPARSE_DEPTH // 4, 4)
    positions = np.sort(np.argsort(groups == 0, kind="stable")[..., :2]).astype(np.uint8)
    values = np.take_along_axis(groups, positions, -1).reshape(len(groups), -1)
    fields = compression.pack_bits(positions.reshape(len(groups), -1), 2).view(np.int8)
    units = np.hstack([fields, values[:, np.argsort(layout.sparse_places)]])
    return _blocks(units.reshape(len(part), -1), layout.sparse_channels, 1)


def _blocks(rows: Array, height: int, width: int) -> Array:
    """A matrix as blocks, from left to right and then down."""
    rows = _padded(rows, height, width)
    blocks = rows.reshape(-1, height, rows.shape[1] // width, width).swapaxes(1, 2)
    return blocks.reshape(-1)


def _padded(values: Array, *units: int) -> Array:
    return np.pad(values, [(0, -n % unit) for n, unit in zip(values.shape, units, strict=True)])


def _joined(parts: Iterator[Array]) -> Array:
    """Over bytes, which a constant shares and need not copy."""
    content = io.BytesIO()
    for part in parts:
        content.write(part.tobytes())
    return np.frombuffer(content.getvalue(), part.dtype)
