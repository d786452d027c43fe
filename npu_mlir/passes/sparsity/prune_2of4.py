"""The `prune-2of4` pass."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from npu_mlir.data import Samples, progress
from npu_mlir.data.samples import Sample
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import constant_value, sole_user
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import erase_dead
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics import augmentation, pruning
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.quantize.gather import samples_for
from npu_mlir.passes.quantize.reconstruction import Student, for_training, teach
from npu_mlir.passes.sparsity.lockstep import Lockstep, Tensors
from npu_mlir.passes.sparsity.prunable import filter_of, has_plain_weights, layers_to_prune

# The windows that a layer is fitted on: some for each of its inputs, within limits of memory.
ROWS_PER_INPUT, FEWEST_ROWS, MOST_NUMBERS = 64, 16384, 100_000_000
PLAIN_VIEWS = 4  # further ones blend two pictures


@dataclass(frozen=True)
class Prune2of4(Pass):
    """Makes float layers 2:4 along their input channels, in one shot from sample `data`.

    Each layer in turn is fitted to give its dense output from what the pruned layers before it now
    yield. The smallest layers, up to `dense_share` of the weights and `dense_work` of the MACs, are
    refitted but stay dense.
    Where pictures are too few, each is used up to `views` times, cropped, mirrored and blended.
    With `training`, so many billion multiply-accumulates of gradient descent then improve all the
    weights and masks together. That needs PyTorch.
    """

    name = "prune-2of4"
    changes_numbers = True
    data: str | Any
    dense_share: float = 0.2
    views: int = 4
    training: float = 0.0
    dense_work: float = 0.5

    def run(self, function: Function) -> None:
        pruned = layers_to_prune(function, self.dense_share, self.dense_work)
        samples = samples_for(function, self.data)
        if not pruned:
            return
        seen = for_training(function, samples) if self.training else samples
        fits: dict[Value, tuple[Array, Array]] = {}
        for block in dict.fromkeys(op.parent for op in pruned):
            assert block is not None
            layers = [op for op in block.ops if isinstance(op, tf.Linear) and has_plain_weights(op)]
            layers = layers[min(layers.index(op) for op in pruned if op.parent is block) :]
            lockstep = Lockstep(function, block, self._views(function, seen, pruned))
            rows = {op: self._rows_wanted(op) for op in layers if _is_worth_fitting(op)}
            fits |= _fit_in_turn(lockstep, rows, pruned)
        students = _students(function, fits, pruned)
        if self.training:
            teach(function, samples, students, {}, self.training)
        _report(function, pruned)
        for student in students:
            student.install()
        erase_dead(function.walk())

    def _views(
        self, function: Function, samples: Samples, pruned: Sequence[tf.Linear]
    ) -> Iterator[Sample]:
        yield from samples
        shapes = [shape_of(value) for value in function.inputs.values()]
        if function.states or len(shapes) != 1 or not augmentation.picture_axes(shapes[0]):
            return
        needed = max(self._rows_wanted(op) / (_positions(op) * len(samples)) for op in pruned)
        rng, (name,) = np.random.default_rng(0), function.inputs
        for view in range(1, min(math.ceil(needed * self._surplus), self.views)):
            others = chain(islice(samples, view, None), samples)
            for x, other in zip(samples, others, strict=False):
                if view < PLAIN_VIEWS:
                    yield {name: augmentation.varied(x[name], view % 2 == 1, rng)}
                else:
                    yield {name: augmentation.blended(x[name], other[name], rng)}

    @property
    def _surplus(self) -> float:
        return math.sqrt(max(self.views / PLAIN_VIEWS, 1))

    def _rows_wanted(self, op: tf.Linear) -> int:
        width = math.prod(shape_of(op.filter)[:-1])
        most = int(self._surplus * MOST_NUMBERS) // (width * op.groups)
        return min(max(ROWS_PER_INPUT * width, FEWEST_ROWS), most)


def _students(
    function: Function, fits: dict[Value, tuple[Array, Array]], pruned: Sequence[tf.Linear]
) -> list[Student]:
    """The fitted layers, and all after the first pruned one."""
    layers = [op for op in function.walk() if isinstance(op, tf.Linear) and has_plain_weights(op)]
    later = {op.filter for op in layers[min(map(layers.index, pruned)) :]}
    students = Student.all_of(op for op in layers if op.filter in later)
    for student in students:
        first = student.layers[0]
        student.weights, student.offset = fits.get(first.filter, (student.weights, student.offset))
        student.is_sparse = first in pruned
    return students


def _is_worth_fitting(op: tf.Linear) -> bool:
    return shape_of(op.filter)[-2] >= 4


def _positions(op: tf.Linear) -> int:
    return op.type.size // op.channels


def _fit_in_turn(
    lockstep: Lockstep, layers: Mapping[tf.Linear, int], pruned: Sequence[tf.Linear]
) -> dict[Value, tuple[Array, Array]]:
    """New weights and a change of the bias, by filter, from so many rows for each layer.

    Layers that share a filter are fitted as one.
    """
    fits, rng = {}, np.random.default_rng(0)
    rows: dict[Value, list[tuple[Array, ...]]] = {}
    for op in progress(list(layers), "pruning"):
        sharing = [other for other in layers if other.filter is op.filter]
        quota = math.ceil(layers[op] / (len(lockstep) * len(sharing)))

        def observe(tensors: Tensors, op: tf.Linear = op, quota: int = quota) -> None:
            chosen = rng.permutation(_positions(op))[:quota]
            rows.setdefault(op.filter, []).append(_examples(op, tensors, chosen))

        lockstep.advance(op, observe)
        if op is sharing[-1]:
            columns = [np.concatenate(part) for part in zip(*rows.pop(op.filter), strict=True)]
            filter, offset = fits[op.filter] = _fit(op, pruning.Examples(*columns), op in pruned)
            lockstep.constants[op] = (filter, _bias(op) + offset)
    return fits


def _examples(op: tf.Linear, tensors: Tensors, chosen: Array) -> tuple[Array, Array, Array]:
    """For some positions: the inputs as they now are, the wanted products, and a ReLU's floor."""
    where = np.unravel_index(chosen, op.type.shape[:-1] or (1,))

    def at(array: Array) -> Array:
        return np.asarray(np.atleast_2d(array)[where])

    def windows(array: Array) -> Array:
        return at(op.window.patches(array) if isinstance(op, tf.Conv2D) else array)

    weights, before = filter_of(op), windows(tensors.original[op.input])
    parts = zip(np.split(before, op.groups, -1), np.split(weights, op.groups, -1), strict=True)
    wanted = np.hstack([np.tensordot(x, w, w.ndim - 1) for x, w in parts])
    added, user = np.broadcast_to(_bias(op), wanted.shape), sole_user(op.result)
    if isinstance(user, tf.AddV2) and shape_of(user.lhs) == shape_of(user.rhs):
        other = user.rhs if user.lhs is op.result else user.lhs
        if other in tensors.original:  # make up for the error of the other branch too
            wanted = wanted + at(tensors.original[other]) - at(tensors.now(other))
            added, user = added + at(tensors.now(other)), sole_user(user.result)
    floor = user.bounds[0] if isinstance(user, tf.Clamp) else -np.inf
    return windows(tensors.now(op.input)), wanted, floor - added


def _fit(op: tf.Linear, examples: pruning.Examples, prunes: bool) -> tuple[Array, Array]:
    if not (np.isfinite(examples.inputs).all() and np.isfinite(examples.wanted).all()):
        raise CompileError(
            "is not finite on the calibration data; check its preprocessing", layer=layer_name(op)
        )
    filter, fits = filter_of(op), []
    arrays = (examples.inputs, examples.wanted, examples.floor, filter)
    for inputs, wanted, floor, part in zip(
        *(np.split(a, op.groups, -1) for a in arrays), strict=True
    ):
        group = pruning.Examples(inputs.reshape(len(inputs), -1), wanted, floor)
        weights = part.reshape(-1, part.shape[-1])
        fits.append(
            pruning.prune(group, weights, part.shape[-2])
            if prunes
            else pruning.refit(group, weights)
        )
    weights, offset = (np.concatenate(parts, -1) for parts in zip(*fits, strict=True))
    return weights.reshape(filter.shape).astype(np.float32), offset.astype(np.float32)


def _bias(op: tf.Linear) -> Array:
    known = constant_value(op.bias)
    return np.zeros(op.channels, np.float32) if known is None else known


def _report(function: Function, pruned: Sequence[tf.Linear]) -> None:
    def size(ops: Iterable[tf.Linear]) -> int:
        return sum(type_of(filter).size for filter in {op.filter for op in ops})

    layers = [op for op in function.walk() if isinstance(op, tf.Linear)]
    work = sum(op.macs for op in pruned) / sum(op.macs for op in layers)
    note(
        f"pruned {len(pruned)} of {len(layers)} layers to 2:4, with "
        f"{size(pruned) / size(layers):.0%} of the weights and {work:.0%} of the MACs"
    )
