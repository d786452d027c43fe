"""Estimated time, traffic and memory of a model on an NPU target, as plain data.

The figures come from the timing model. No hardware measured them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from npu_mlir.codegen.program import generate
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.types import type_of
from npu_mlir.runtime.commands import unroll
from npu_mlir.targets import Npu, target_of
from npu_mlir.targets.timing import Timed, Traffic, play


@dataclass(frozen=True)
class Event:
    """One command on the `load`, `matrix`, `vector` or `store` engine of a core, or on the `host`.

    `layer` is an index into `Estimate.layers`. The bytes are those of main memory.
    """

    layer: int
    engine: str
    core: int
    kernel: str
    start_us: float
    end_us: float
    loaded_bytes: int
    stored_bytes: int


@dataclass(frozen=True)
class LayerEstimate:
    """One op, summed over the steps of any loop around it. The latencies add up to the model's."""

    name: str
    op: str
    engine: str
    macs: int
    start_us: float
    latency_us: float
    compute_us: float
    """On the busiest core, if it never waited for memory."""
    transfer_us: float
    """On the busiest core, loads and stores together."""
    loaded_bytes: int
    """From main memory, `weight_bytes` included."""
    stored_bytes: int
    weight_bytes: int
    shared_bytes: int
    """To and from the shared on-chip memory."""
    padding_waste: float
    """The share of `compute_us` in which the matrix engine multiplies padding."""
    cores: int
    tile: tuple[int, ...]
    fallback: str
    """Why the host runs the op, if the NPU cannot."""
    is_sparse: bool
    small_channel: bool


@dataclass(frozen=True)
class Residence:
    """A tensor in `main` or `shared` memory, from its first write to its last read."""

    name: str
    memory: str
    offset: int
    size: int
    start_us: float
    end_us: float


@dataclass(frozen=True)
class Estimate:
    """One run. Unless `is_calibrated`, no figure of the target was fitted to a real latency."""

    target: str
    is_calibrated: bool
    npu: Npu
    cores: int
    latency_us: float
    layers: tuple[LayerEstimate, ...]
    events: tuple[Event, ...]
    tensors: tuple[Residence, ...]

    @property
    def macs(self) -> int:
        return sum(layer.macs for layer in self.layers)

    @property
    def loaded_bytes(self) -> int:
        return sum(layer.loaded_bytes for layer in self.layers)

    @property
    def stored_bytes(self) -> int:
        return sum(layer.stored_bytes for layer in self.layers)

    @property
    def activation_bytes(self) -> int:
        """The traffic of main memory, less the weights."""
        weights = sum(layer.weight_bytes for layer in self.layers)
        return self.loaded_bytes + self.stored_bytes - weights

    def utilization(self, engine: str) -> float:
        """The share of the run in which an engine is busy, averaged over the cores."""
        busy = sum(event.end_us - event.start_us for event in self.events if event.engine == engine)
        return busy and busy / self.latency_us / (1 if engine == "host" else self.cores)


def estimate(module: ModuleOp) -> Estimate:
    """Play the commands of a compiled module on its target's timing model."""
    function = Function.main(module)
    target = target_of(function)
    if (chip := target.npu) is None:
        raise CompileError(
            f"target '{target.name}' has no timing model; time it with npuc bench, "
            "or compile for an NPU (npuc targets lists them)"
        )
    program = generate(function)
    timed = play(unroll(program.run), target, program.memories)
    by_op: defaultdict[Operation, list[Timed]] = defaultdict(list)
    latencies, now = defaultdict[Operation, float](float), 0.0
    for each in timed:  # layers never overlap, so each owns the time since the one before
        by_op[each.call.op].append(each)
        latencies[each.call.op] += max(each.end - now, 0)
        now = max(now, each.end)
    indices = {op: index for index, op in enumerate(by_op)}
    return Estimate(
        target.name,
        target.is_calibrated,
        chip,
        program.memories.cores,
        chip.microseconds(now),
        tuple(_layer(op, calls, latencies[op], chip) for op, calls in by_op.items()),
        tuple(_event(each, indices[each.call.op], chip) for each in timed),
        tuple(_residences(function, by_op, now, chip)),
    )


def _event(timed: Timed, layer: int, chip: Npu) -> Event:
    times = chip.microseconds(timed.start), chip.microseconds(timed.end)
    moved = timed.traffic.loaded, timed.traffic.stored
    return Event(layer, *timed.call.engine, timed.call.kernel, *times, *moved)


def _layer(op: Operation, calls: Sequence[Timed], latency: float, chip: Npu) -> LayerEstimate:
    computing, moving = defaultdict[int, float](float), defaultdict[int, float](float)
    for each in calls:
        computing[each.call.engine.core] += each.work.cycles
        moving[each.call.engine.core] += each.transfer
    traffic = Traffic(*map(sum, zip(*(each.traffic for each in calls), strict=True)))
    macs, outer = op.macs if isinstance(op, TensorOp) else 0, op.parent_op()
    while isinstance(outer, npu.For):
        macs, outer = macs * outer.count, outer.parent_op()
    return LayerEstimate(
        name=layer_name(op) or op.name,
        op=op.name,
        engine=schedule.engine_of(op),
        macs=macs,
        start_us=chip.microseconds(calls[0].start),
        latency_us=chip.microseconds(latency),
        compute_us=chip.microseconds(max(computing.values())),
        transfer_us=chip.microseconds(max(moving.values())),
        loaded_bytes=traffic.loaded,
        stored_bytes=traffic.stored,
        weight_bytes=traffic.weights,
        shared_bytes=traffic.shared,
        padding_waste=sum(each.work.padding for each in calls) / (sum(computing.values()) or 1),
        cores=len(computing),
        tile=schedule.tiling_of(op).tile,
        fallback=schedule.text(op, schedule.FALLBACK),
        is_sparse=isinstance(op, npu.Conv) and op.is_sparse,
        small_channel=any(each.call.small_channel for each in calls),
    )


def _residences(
    function: Function, by_op: dict[Operation, list[Timed]], latency: float, chip: Npu
) -> Iterator[Residence]:
    ends = {placement.viewed(value): latency for value in function.returned}
    for op, calls in by_op.items():
        last = max(each.end for each in calls)
        for value in map(placement.viewed, (*op.operands, *op.results)):
            ends[value] = max(ends.get(value, 0.0), last)
    names = function.value_names()
    writers = [(op, op.results, calls[0].start) for op, calls in by_op.items()]
    for op, values, start in [(function.op, function.arguments, 0.0), *writers]:
        kept = placement.read(op, schedule.KEPT)
        offsets = kept or placement.read(op, placement.OFFSETS) or ()
        for value, offset in zip(values, offsets, strict=False):
            times = chip.microseconds(start), chip.microseconds(ends.get(value, start))
            memory = "shared" if kept else "main"
            yield Residence(names[value], memory, offset, type_of(value).nbytes, *times)
