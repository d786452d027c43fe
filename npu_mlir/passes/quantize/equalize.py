"""The `equalize` pass."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from npu_mlir.dialects import movement, tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, named, remark
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.numerics.equalization import FIXED, Reader, Tensor, choose_gains
from npu_mlir.numerics.frozen import computed
from npu_mlir.numerics.histogram import ChannelStatistics
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.pipeline.io_types import IoType
from npu_mlir.passes.pipeline.per_layer import BITS
from npu_mlir.passes.quantize.channel_classes import ChannelClasses
from npu_mlir.passes.quantize.gather import Jobs, gather, samples_for
from npu_mlir.passes.quantize.probe import has_casts
from npu_mlir.passes.quantize.quant_plan import exact_head, float_head

SMALLEST_BENEFIT = 1.05


@dataclass(frozen=True)
class Equalize(Pass):
    """Lifts weak channels toward their tensor's range, and lowers the weights that read them.

    The gains go into the layers on both sides, across ReLU, pools, residual adds and moves of data.
    Across ReLU6 they go only as far as `data` leaves room. Where no layer can take them, as after
    an input or a table, a Mul is inserted if it cuts the reader's noise by `insert_above` dB. With
    `integer_io` there are no spare bits for that, and `keep_inputs` rules it out on inputs, as
    `io_type` does on those of eight bits. A model with quantized tensors is left alone.
    """

    name = "equalize"
    data: str | Any
    precision: Literal["int8", "int16"] = "int8"
    integer_io: bool = False
    keep_inputs: bool = False
    insert_above: float = 4.0
    budget: float | None = None
    jobs: Jobs = 1
    io_type: IoType = None

    def run(self, function: Function) -> None:
        if has_casts(function):
            return
        classes = ChannelClasses(function)
        tensors = self._measure(function, classes)
        gains = np.ones(classes.count)
        links = {value: set(t.classes.tolist()) - {FIXED} for value, t in tensors.items()}
        for group in _connected(links):
            found, benefit = choose_gains([tensors[v] for v in group], BITS[self.precision])
            for value, channel_gains in zip(group, found, strict=True):
                gains[tensors[value].classes] = channel_gains if benefit > SMALLEST_BENEFIT else 1
        _absorb(classes, gains)
        if not self.integer_io:
            free = set() if self.keep_inputs else float_head(function, (), self.io_type)
            kept = exact_head(function, ()) - free
            lifted = {v: _lifted(t, gains[t.classes]) for v, t in tensors.items() if v not in kept}
            self._insert_gains(classes.layers, lifted)
        erase_dead(function.walk())

    def _measure(self, function: Function, classes: ChannelClasses) -> dict[Value, Tensor]:
        """The tensors that will have few bits, or that meet a limit."""
        readers, clamped = _by_input(classes.layers), [op.result for op in classes.clamps]
        values = [*readers, *map(_before_moves, readers), *clamped]
        if self.integer_io:
            values += [
                v for op in function.walk() if isinstance(op, tf.Binary) for v in op.operands
            ]
        known = {v: ids for v in values if (ids := classes.by_channel(v)) is not None}
        known = {v: ids for v, ids in known.items() if v in readers or ids.any()}
        watched = [(value, ChannelStatistics(len(ids))) for value, ids in known.items()]
        samples = samples_for(function, self.data, self.budget)
        bounded = set(clamped)
        seen = gather(function, samples, watched, self.jobs, "equalizing")
        if not all(np.isfinite(s.mean_square).all() for s in seen):
            return {}  # calibration will name the layer
        return {
            v: Tensor(
                *(ids, *s.extremes, s.runners_up, s.mean_square, s.count),
                *(_readers(readers.get(v)), v in bounded),
            )
            for (v, ids), s in zip(known.items(), seen, strict=True)
        }

    def _insert_gains(self, layers: list[tf.Linear], tensors: Mapping[Value, Tensor]) -> None:
        readers = {value: ops for value, ops in _by_input(layers).items() if value in tensors}
        links = {v: {(op.filter, op.groups) for op in ops} for v, ops in readers.items()}
        for group in _connected(links):
            own = np.arange(shape_of(group[0])[-1]) + FIXED + 1
            free = [
                replace(tensors[v], classes=own, readers=_readers(readers[v]), bounded=False)
                for v in group
            ]
            (gains, *_), benefit = choose_gains(free, BITS[self.precision])
            if benefit <= 10 ** (self.insert_above / 10):
                continue
            filters: dict[Hashable, Value] = {}
            for value in group:
                first = readers[value][0]
                remark(
                    first, f"a Mul before it cuts its noise by {10 * math.log10(benefit):.1f} dB"
                )
                b = tf.Builder.after(value)
                b.location = named(f"{layer_name(first)}/equalize")
                lifted = b.with_constant(tf.Mul, value, gains)
                for op in readers[value]:
                    op.operands[0] = lifted
                    _scale_layer(op, gains, np.ones(1), filters)


def _absorb(classes: ChannelClasses, gains: Array) -> None:
    filters: dict[Hashable, Value] = {}
    for op in classes.layers:
        before, after = classes.by_channel(op.input), classes.by_channel(op.result)
        assert before is not None and after is not None
        _scale_layer(op, gains[before], gains[after], filters)
    for offset in classes.offsets:
        factors = gains[classes.of(offset.result)]
        for index, value in enumerate(offset.operands):
            if (known := constant_value(value)) is not None and (factors != 1).any():
                offset.operands[index] = _constant_like(value, known * factors)


def _scale_layer(op: tf.Linear, before: Array, after: Array, made: dict[Hashable, Value]) -> None:
    """Take the gains `before` out of the input, and put those `after` on the result."""
    if (before == 1).all() and (after == 1).all():
        return
    if (key := (op.filter, op.groups)) not in made:
        by_weight = before.reshape(op.groups, -1).T
        if op.groups > 1:
            by_weight = np.repeat(by_weight, op.channels // op.groups, axis=1)
        filter = _known(op.filter)
        scaled = computed(_rescaled, filter.dtype, filter, by_weight, after)
        made[key] = _constant_like(op.filter, scaled)
    op.operands[1] = made[key]
    if op.bias is not None:
        op.operands[2] = _constant_like(op.bias, _known(op.bias) * after)


def _rescaled(weights: Array, before: Array, after: Array) -> Array:
    return weights * (after / before).astype(np.float32)


def _known(value: Value) -> Array:
    known = constant_value(value)
    assert known is not None
    return known


def _constant_like(old: Value, values: Array) -> Value:
    assert isinstance(old.owner, tf.Const)
    return tf.Builder(old.owner).constant(values, old.owner.element)


def _lifted(tensor: Tensor, gains: Array) -> Tensor:
    least, most, power = tensor.least * gains, tensor.most * gains, tensor.power * gains**2
    runners_up = tensor.runners_up[0] * gains, tensor.runners_up[1] * gains
    return replace(tensor, least=least, most=most, runners_up=runners_up, power=power)


def _by_input(layers: Iterable[tf.Linear]) -> dict[Value, list[tf.Linear]]:
    found: dict[Value, list[tf.Linear]] = {}
    for op in layers:
        found.setdefault(op.input, []).append(op)
    return found


def _readers(layers: Sequence[tf.Linear] | None) -> list[Reader]:
    return [Reader(_known(op.filter), op.groups) for op in layers or ()]


def _before_moves(value: Value) -> Value:
    """The tensor whose scale this one will have."""
    while isinstance(value.owner, movement.Movement):
        value = value.owner.input
    return value


def _connected(links: Mapping[Value, Iterable[Hashable]]) -> Iterator[list[Value]]:
    """The values that have a link in common, directly or through others, in their own order."""
    from networkx.utils import UnionFind

    sets: UnionFind[Hashable] = UnionFind()
    for value, keys in links.items():
        sets.union(value, *keys)
    groups: dict[Hashable, list[Value]] = {}
    for value in filter(links.get, links):
        groups.setdefault(sets[value], []).append(value)
    return iter(groups.values())
