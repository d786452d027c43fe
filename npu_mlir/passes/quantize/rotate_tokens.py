"""The `rotate-tokens` pass."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name, named
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import F32, Value, shape_of
from npu_mlir.numerics import hadamard
from npu_mlir.numerics.blocks import column_blocks
from npu_mlir.numerics.frozen import made
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.pipeline.per_layer import PerLayer
from npu_mlir.passes.quantize.gather import Jobs, gather, samples_for
from npu_mlir.passes.quantize.tokens import token_convolutions, token_layers
from npu_mlir.passes.sparsity.prunable import filter_of, is_sparse

# Of the mean power: a channel that the samples hardly stir may still matter on others.
FLOOR = 0.02


@dataclass(frozen=True)
class RotateTokens(Pass):
    """Spreads the outliers of a transformer's activations and weights over many channels.

    Each dense layer after a norm or attention reads a Hadamard transform of its input, and its
    weights take the inverse. Before that, its channels are balanced against their weights on
    `data`, by the power `smoothing` of the ratio of their sizes. A table that is tied to the layer
    is turned back after each lookup. Layers that are 2:4, or that `layer_precision` widens, stay.

    A convolution along a sequence, between a norm and attention, first becomes a dense layer over
    its windows, so that each of them can have a scale of its own.
    """

    name = "rotate-tokens"
    data: str | Any
    smoothing: float = 0.4
    layer_precision: PerLayer = None
    budget: float | None = None
    jobs: Jobs = 1

    def run(self, function: Function) -> None:
        for conv in token_convolutions(function, self.layer_precision):
            if not is_sparse(conv):
                _unfold(conv)
        found = token_layers(function, self.layer_precision).items()
        readers = {value: ops for value, ops in found if not any(map(is_sparse, ops))}
        samples = samples_for(function, self.data, self.budget)
        watched = [(value, _Shares()) for value in readers]
        seen = gather(function, samples, watched, self.jobs, "smoothing")
        for (value, ops), shares in zip(readers.items(), seen, strict=True):
            if np.isfinite(shares.total).all() and shares.total.any():
                _rotate(value, ops, self._gains(shares.total, ops))
        erase_dead(function.walk())

    def _gains(self, power: Array, ops: list[tf.MatMul]) -> Array:
        """Random signs keep an offset that all channels share from landing in one."""
        energies = (np.einsum("io,io->i", w, w, dtype=np.float64) for w in map(filter_of, ops))
        energy = sum(each / (each.mean() or 1) for each in energies)
        ratios = (energy / len(ops) + FLOOR) / (power / power.mean() + FLOOR)
        signs = np.random.default_rng(0).choice([-1, 1], len(power))
        return np.asarray(ratios ** (self.smoothing / 2) * signs, F32)


@dataclass
class _Shares:
    """Each channel's share of a token's power, summed, so that no huge token outweighs the rest."""

    total: Array = field(default_factory=lambda: np.zeros(1))

    def add(self, array: Array, sample: int) -> None:
        squares = np.square(array.reshape(-1, array.shape[-1]), dtype=np.float64)
        self.total = self.total + (1 / (squares.sum(1) + 1e-30)) @ squares

    def settle(self) -> None:
        pass

    def merge(self, other: Self) -> None:
        self.total = self.total + other.total


def _unfold(conv: tf.Conv2D) -> None:
    b, window = tf.Builder.before(conv), conv.window
    before, after = window.padding[::2], window.padding[1::2]
    padded = b.pad(conv.input, (0, *before, 0), (0, *after, 0))
    batch, *size, channels = shape_of(padded)
    pixels = np.arange(math.prod(size)).reshape(1, *size, 1)
    places = replace(window, padding=(0, 0, 0, 0)).patches(pixels).ravel()
    taken = b.gather(b.reshape(padded, (batch, -1, channels)), places, 1)
    rows = b.reshape(taken, (*conv.type.shape[:3], -1))
    filter = b.constant(filter_of(conv).reshape(-1, conv.channels))
    conv.result.replace_all_uses_with(b(tf.MatMul(rows, filter, conv.bias)))
    erase_dead([conv])


def _rotate(value: Value, ops: list[tf.MatMul], gains: Array) -> None:
    block = hadamard.block_for(len(gains))
    norm = np.float32(block**-0.5)
    b = tf.Builder(ops[0], named(f"{layer_name(ops[0])}/rotate"))
    rotated = b(tf.Hadamard(value, gains * norm, block))
    for op in ops:
        old = op.filter
        filter = tf.Builder.after(old).constant(_turned(filter_of(op), norm / gains, block))
        op.operands[0], op.operands[1] = rotated, filter
        for lookup in [use.operation for use in old.uses]:
            if isinstance(lookup, tf.GatherV2) and lookup.axis == 1:
                _turn_back(lookup, filter, gains * norm, block)


def _turned(filter: Array, factors: Array, block: int) -> Array:
    def write(result: Array) -> None:
        for part in column_blocks(filter.shape):
            result[:, part] = hadamard.transform(filter[:, part].T * factors, block).T

    return made(filter.shape, F32, write)


def _turn_back(lookup: tf.GatherV2, table: Value, factors: Array, block: int) -> None:
    b = tf.Builder.before(lookup)
    entries = b.move_axis(b(lookup.with_(input=table)), 0, -1)
    entries = b(tf.Hadamard(entries, np.ones(shape_of(entries)[-1], F32), block))
    restored = b.move_axis(b.with_constant(tf.Mul, entries, factors), -1, 0)
    lookup.result.replace_all_uses_with(restored)
