"""Finds the few layers that must stay wide, where rounding them all would ruin an output."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from npu_mlir.api.judge import Judge
from npu_mlir.api.trials import Raised, Trials
from npu_mlir.diagnostics import silenced
from npu_mlir.dialects import tf
from npu_mlir.ir.locations import layer_name, names
from npu_mlir.ir.op import TensorOp
from npu_mlir.passes.pipeline.edits import Edits
from npu_mlir.passes.pipeline.per_layer import layer_bits
from npu_mlir.passes.pipeline.pipelines import Compile

# Each narrow layer may add noise this far below the signal, but all together must leave the least.
LAYER_DB, LEAST_DB = 44.0, 22.0
WORTHWHILE_DB = 6.0
FRONT_PRODUCTS = 4  # a Fourier transform in two halves, its bands and their cosines
MOST_DRAFTS = 80


def widen(judge: Judge, options: Compile, score: float, front_only: bool = False) -> Raised | None:
    """The precisions that lift a model from this `varying_score`, or None if no width would.

    Products keep a `precision` that the options name. With `front_only`, the first few layers must
    mend it alone.
    """
    plain = replace(options, before=None, after=None, sparsity="off", calibration_table=None)
    plain = replace(plain, aipp=None, input_source=None)
    with silenced():
        plain = replace(plain, **Edits.of(options).among(plain.levels()["quantized"]))
        trials = Trials(judge.function.module.clone(), plain)
        pinned = layer_bits(trials.floats, options.layer_precision)
    ops = [op for op in trials.floats.walk() if isinstance(op, TensorOp) and op.operands]
    if front_only:
        past = [index for index, op in enumerate(ops) if op.macs][FRONT_PRODUCTS:]
        ops = ops[: past[0]] if past else ops
    products = {name for op in ops if op.macs for name in names(op.location)}
    taken = {"", *trials.pinned, *map(layer_name, pinned), *(products if options.precision else ())}
    computing = (layer_name(op) for op in ops if not op.moves_data and not isinstance(op, tf.Clamp))
    layers = [name for name in dict.fromkeys(computing) if name not in taken]

    def measure(raised: Raised) -> float:
        figures = judge(trials.draft(layer_precision=trials.pinned | raised))
        return min(accuracy.varying_score for accuracy in figures)

    search = _Search(measure, layers)
    if search.best < (
        max(score + WORTHWHILE_DB, LEAST_DB) if front_only else score + WORTHWHILE_DB
    ):
        return None
    search.lower(layers, None)
    if options.machine.runs("int16"):
        search.lower([name for name in search.raised if name in products], "int16")
    return search.raised


class _Search:
    """Starts with every layer in fp32, and lowers them in ever smaller groups while it can."""

    def __init__(self, measure: Callable[[Raised], float], layers: Sequence[str]) -> None:
        self._measure, self._count, self._drafts = measure, len(layers), 0
        self.raised = dict.fromkeys(layers, "fp32")
        self.best = measure(self.raised)

    def lower(self, layers: Sequence[str], precision: str | None) -> None:
        """None gives a layer the model's own precision."""
        groups = deque([layers] if layers else [])
        while groups and self._drafts < MOST_DRAFTS:
            group, self._drafts = groups.popleft(), self._drafts + 1
            changed = self.raised | dict.fromkeys(group, precision)
            raised = {name: kept for name, kept in changed.items() if kept}
            if self._suffices(raised):
                self.raised = raised
            elif half := len(group) // 2:
                groups += [group[half:], group[:half]]

    def _suffices(self, raised: Raised) -> bool:
        narrow = self._count - list(raised.values()).count("fp32")
        goal = max(LAYER_DB - 10 * math.log10(narrow), LEAST_DB)
        return self._measure(raised) >= min(goal, self.best - WORTHWHILE_DB / 2)
