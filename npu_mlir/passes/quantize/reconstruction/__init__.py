"""Trains a model's pruned or rounded layers to give what its float ones do, with no labels."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Self

import numpy as np

from npu_mlir.data import Samples
from npu_mlir.diagnostics import note, warn
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import F32, Value
from npu_mlir.numerics.grids import Grid
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.ranges import Range

TRAINING = 5000.0  # billion multiply-accumulates, or a few minutes
HELD_OUT_EVERY, MOST_HELD_OUT = 8, 64


@dataclass
class Student:
    """New weights for the `layers` that share a filter, and what to add to their biases.

    The weights stay on their `grid`, whose scales may change, or stay 2:4.
    """

    layers: Sequence[tf.Linear]
    weights: Array
    offset: Array
    grid: Grid | None = None
    is_sparse: bool = False

    @classmethod
    def unchanged(cls, layers: Sequence[tf.Linear]) -> Self:
        weights = constant_value(layers[0].filter)
        assert weights is not None
        return cls(layers, weights, np.zeros(weights.shape[-1], F32))

    @classmethod
    def all_of(cls, layers: Iterable[tf.Linear]) -> list[Self]:
        sharing: dict[Value, list[tf.Linear]] = {}
        for op in layers:
            sharing.setdefault(op.filter, []).append(op)
        return [cls.unchanged(ops) for ops in sharing.values()]

    def install(self) -> None:
        """As floats. The constants have no names, so that calibrated tensors keep theirs."""
        filter = tf.Builder.after(self.layers[0].filter).constant(self.weights)
        for op in self.layers:
            bias = constant_value(op.bias)
            total = self.offset if bias is None else bias + self.offset
            op.operands = [op.input, filter, tf.Builder(op).constant(total)]


def held_out(count: int) -> range:
    """The numbers of the samples that judge the training."""
    every = max(HELD_OUT_EVERY, count // MOST_HELD_OUT)
    return range(every - 1, count, every)


def for_training(function: Function, samples: Samples) -> Samples:
    """What a fit before the training may see, or it would look too good. A stream stays whole."""
    if function.states or not find_spec("torch"):
        return samples
    unseen = held_out(len(samples))
    return Samples(
        lambda: (sample for number, sample in enumerate(samples) if number not in unseen),
        len(samples) - len(unseen),
    )


def teach(
    function: Function,
    samples: Samples,
    students: Sequence[Student],
    spans: dict[Value, Range],
    budget: float,
    fixed: Container[Value] = (),
) -> bool:
    """Improves the students, and the `spans` of int8 tensors, in place. False if nothing changed.

    The function is the teacher. It takes about `budget` billion multiply-accumulates at most.
    The spans of the `fixed` tensors stay.
    """
    if not find_spec("torch"):
        warn("effort 'high' reconstructs nothing without PyTorch; pip install 'npu-mlir[torch]'")
    elif not held_out(len(samples)):
        note(f"nothing is reconstructed from fewer than {HELD_OUT_EVERY} samples")
    elif not (
        students := [s for s in students if all(op.parent is function.body for op in s.layers)]
    ):
        note("nothing is reconstructed, since no layer outside a loop has weights of its own")
    else:
        from npu_mlir.passes.quantize.reconstruction.training import train

        return train(function, samples, students, spans, budget, fixed)
    return False
