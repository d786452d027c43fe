"""Runs a float model and its compiled form side by side, and measures every layer's error."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

import numpy as np
from xdsl.ir import Operation

from npu_mlir.data import progress
from npu_mlir.dialects import npu
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import Type, Value, type_of
from npu_mlir.numerics.noise import Noise, energy
from npu_mlir.numerics.quantization import Array
from npu_mlir.reports.counterparts import Feed, Trace, counterparts, feed_for, real, trace

SAMPLES_TO_MATCH = 3

Cause = Literal["rounding", "clipping", "arithmetic"]


@dataclass(frozen=True)
class LayerError:
    """`own_sqnr` sets the layer against its float form on the very same inputs, and `sqnr`
    against the float model. `clipped` is the share of values that its type cannot hold."""

    name: str
    op: str
    stored_as: str
    own_sqnr: float
    sqnr: float
    clipped: float
    cause: Cause
    """What most of its own error comes from. Rounded weights count as arithmetic."""


@dataclass
class _Tally:
    own: Noise = field(default_factory=Noise)
    accumulated: Noise = field(default_factory=Noise)
    values: int = 0
    clipped: int = 0
    clipping: float = 0.0
    rounding: float = 0.0

    def add_own(self, ideal: Array, actual: Array, type: Type) -> None:
        self.own.add(ideal, actual)
        ideal = ideal[np.isfinite(ideal)]
        with np.errstate(over="ignore"):
            stored = type.quant.quantize(ideal) if type.quant else ideal.astype(type.dtype)
        lost = np.abs(ideal - real(stored, type))
        is_outside = lost > type.quant.scale if type.quant else np.isinf(lost)
        self.values += ideal.size
        self.clipped += int(is_outside.sum())
        self.clipping += energy(lost[is_outside])
        self.rounding += energy(lost[~is_outside])

    @property
    def cause(self) -> Cause:
        shares: dict[Cause, float] = {"rounding": self.rounding, "clipping": self.clipping}
        shares["arithmetic"] = self.own.error - self.rounding - self.clipping
        return max(shares, key=shares.__getitem__)


def layer_errors(
    floats: Function, compiled: Function, feeds: Iterable[Feed]
) -> dict[Value, LayerError]:
    """The errors by the tensors of `floats`. `feeds` is read twice."""
    pairs = counterparts(floats, compiled, islice(feeds, SAMPLES_TO_MATCH))
    tallies = {value: _Tally() for value in pairs}
    exact, rounded, led = Interpreter(floats), Interpreter(compiled), Interpreter(floats)
    for feed in progress(feeds, "comparing layers"):
        expected, actual = trace(exact, feed), trace(rounded, feed_for(compiled, feed))
        for value, other in pairs.items():
            for wanted, stored in zip(expected[value], actual[other], strict=True):
                tallies[value].accumulated.add(wanted, real(stored, type_of(other)))
        _follow(led, feed_for(floats, feed), pairs, actual, tallies)
    labels = _labels(floats, pairs)
    return {
        value: LayerError(
            labels[value],
            op.name if (op := _maker(pairs[value])) and value not in floats.arguments else "input",
            type_of(pairs[value]).dtype.name.replace("float", "fp"),
            tally.own.sqnr,
            tally.accumulated.sqnr,
            tally.clipped / max(tally.values, 1),
            tally.cause,
        )
        for value, tally in tallies.items()
    }


def _follow(
    floats: Interpreter,
    feed: Feed,
    pairs: dict[Value, Value],
    actual: Trace,
    tallies: dict[Value, _Tally],
) -> None:
    """Run the float model, but overwrite each result with the compiled one before it is read."""
    steps = {value: iter(actual[other]) for value, other in pairs.items()}

    def observe(value: Value, ideal: Array) -> None:
        if value in pairs:
            type = type_of(pairs[value])
            result = real(next(steps[value]), type).reshape(ideal.shape)
            tallies[value].add_own(ideal, result, type)
            if ideal.flags.writeable:
                ideal[...] = result

    floats.run(feed, observe)


def _labels(floats: Function, pairs: dict[Value, Value]) -> dict[Value, str]:
    """The layer's name or, where several tensors share that, the tensor's."""
    tensors, layers = floats.value_names(), {}
    for value, other in pairs.items():
        op = None if value in floats.arguments else _maker(other)
        layers[value] = (op and layer_name(op)) or tensors[value]
    counts = Counter(layers.values())
    return {value: name if counts[name] == 1 else tensors[value] for value, name in layers.items()}


def _maker(value: Value) -> Operation | None:
    """The op that computed a tensor, before any casts and moves."""
    op = value.owner
    if not isinstance(op, TensorOp):
        return op if isinstance(op, Operation) else None
    passes_on = op.moves_data or (isinstance(op, npu.Convert) and not op.clamp)
    return (_maker(op.operands[0]) or op) if passes_on else op
