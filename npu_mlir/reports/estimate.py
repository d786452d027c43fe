"""Estimated time, traffic and memory of a model on an NPU target, as plain data.

The figures come from the timing model. No hardware measured them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd.calls import DMA_ENGINES
from npu_mlir.dialects.npu.schedule import SMALL_CHANNELS
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.types import Value
from npu_mlir.passes.commands.lowering import program_of
from npu_mlir.program import Program
from npu_mlir.program.backend import Activity, backend_for
from npu_mlir.program.costs import Traffic
from npu_mlir.program.timing import Timed, timeline
from npu_mlir.runtime.parameters import Product
from npu_mlir.targets import Npu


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
    is_sparse: bool = False
    small_channel: bool = False
    is_narrow: bool = False
    """Whether it is a convolution that small-channel mode would suit."""
    launch_us: float = 0.0
    """The part of `latency_us` in which the host starts the cores."""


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
    launches: int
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
    """Play the commands of compiled IR, of either level, on its target's timing model."""
    return estimate_program(program_of(Function.main(module)))


def estimate_program(program: Program) -> Estimate:
    target = program.target
    if (chip := target.npu) is None:
        raise CompileError(
            f"target '{target.name}' has no timing model; time it with npuc bench, "
            "or compile for an NPU (npuc targets lists them)"
        )
    if backend := backend_for(target):
        return _estimate_instructions(program, backend.timeline(program.function), chip)
    timed = timeline(program)
    owners = {op: _owner(op) for op in {each.op for each in timed}}
    by_layer = defaultdict[Operation, list[Timed]](list)
    latencies, now = defaultdict[Operation, float](float), 0.0
    for each in timed:  # where layers overlap, each owns the time by which it lengthens the run
        by_layer[owners[each.op]].append(each)
        latencies[owners[each.op]] += max(each.end - now, 0)
        now = max(now, each.end)
    layers = [op for op in program.function.walk() if op in by_layer]
    indices = {op: index for index, op in enumerate(layers)}
    commands = [(each, each.op) for each in timed if isinstance(each.op, cmd.Command)]
    uses = [(at.buffer, x.start, x.end) for x, op in commands for at in op.call.accesses()]
    return Estimate(
        target.name,
        target.is_calibrated,
        chip,
        program.memories.cores,
        chip.microseconds(now),
        len(timed) - len(commands),
        tuple(_layer(op, by_layer[op], latencies[op], chip) for op in layers),
        tuple(_event(each, op, indices[owners[op]], chip) for each, op in commands),
        tuple(_residences(program, uses, now, chip)),
    )


def _estimate_instructions(program: Program, activities: Sequence[Activity], chip: Npu) -> Estimate:
    """From a back end's own timeline."""
    nameless, now = cmd.Layer.make(op="instructions"), 0.0
    by_layer = defaultdict[cmd.Layer, list[Activity]](list)
    latencies = defaultdict[cmd.Layer, float](float)
    for each in sorted(activities, key=lambda each: each.end):
        by_layer[each.layer or nameless].append(each)
        latencies[each.layer or nameless] += each.end - now
        now = each.end
    indices = {
        op: n for n, op in enumerate(op for op in (*program.layers, nameless) if op in by_layer)
    }
    events = (
        Event(
            *(indices[x.layer or nameless], x.engine, 0, x.name),
            *(chip.microseconds(x.start), chip.microseconds(x.end)),
            *(x.traffic.loaded, x.traffic.stored),
        )
        for x in sorted(activities, key=lambda each: each.start)
    )
    uses = [(buffer, each.start, each.end) for each in activities for buffer in each.buffers]
    return Estimate(
        program.target.name,
        program.target.is_calibrated,
        chip,
        1,
        chip.microseconds(now),
        1,
        tuple(_instructions_layer(op, by_layer[op], latencies[op], chip) for op in indices),
        tuple(events),
        tuple(_residences(program, uses, now, chip)),
    )


def _instructions_layer(
    op: cmd.Layer, own: Sequence[Activity], latency: float, chip: Npu
) -> LayerEstimate:
    busy = defaultdict[str, float](float)
    for each in own:
        busy[each.engine] += each.end - each.start
    moving = sum(busy.pop(engine, 0) for engine in DMA_ENGINES)
    traffic = Traffic(*map(sum, zip(*(each.traffic for each in own), strict=True)))
    return LayerEstimate(
        name=layer_name(op) or op.op,
        op=op.op,
        engine=max(busy, key=busy.__getitem__, default=own[0].engine),
        macs=op.macs,
        start_us=chip.microseconds(min(each.start for each in own)),
        latency_us=chip.microseconds(latency),
        compute_us=chip.microseconds(sum(busy.values())),
        transfer_us=chip.microseconds(moving),
        loaded_bytes=traffic.loaded,
        stored_bytes=traffic.stored,
        weight_bytes=traffic.weights,
        shared_bytes=traffic.shared,
        padding_waste=sum(each.padding for each in own) / (sum(busy.values()) or 1),
        cores=1,
        tile=op.tile,
        fallback=op.fallback,
    )


def _owner(op: cmd.Command | cmd.Signal) -> Operation:
    """Its layer, or else itself. The start of a launch belongs to the first layer that it runs."""
    if isinstance(op, cmd.Command):
        return op.layer or op
    launch: Operation = op
    while not isinstance(launch, cmd.Launch) and isinstance(
        outer := launch.parent_op(), cmd.Holder
    ):
        launch = outer
    first = next(cmd.commands_in(launch), None)
    return op if first is None else _owner(first)


def _event(timed: Timed, op: cmd.Command, layer: int, chip: Npu) -> Event:
    times = chip.microseconds(timed.start), chip.microseconds(timed.end)
    moved = timed.cost.traffic.loaded, timed.cost.traffic.stored
    return Event(layer, *timed.engine, op.call.kernel, *times, *moved)


def _layer(op: Operation, timed: Sequence[Timed], latency: float, chip: Npu) -> LayerEstimate:
    own = [each for each in timed if isinstance(each.op, cmd.Command)]
    launching = sum(each.cost.cycles for each in timed if isinstance(each.op, cmd.Signal))
    calls = [
        op.call for op in dict.fromkeys(each.op for each in own) if isinstance(op, cmd.Command)
    ]
    computing, moving = defaultdict[int, float](float), defaultdict[int, float](float)
    for each in own:
        computing[each.engine[1]] += each.cost.work.cycles
        moving[each.engine[1]] += each.cost.transfer
    traffic = Traffic(*map(sum, zip(*(each.cost.traffic for each in timed), strict=True)))
    layer = op if isinstance(op, cmd.Layer) else cmd.Layer.make(op=op.name)
    kinds = [call.engine.kind for call in calls]
    return LayerEstimate(
        name=layer_name(op) or layer.op,
        op=layer.op,
        engine=next((kind for kind in kinds if kind not in DMA_ENGINES), next(iter(kinds), "host")),
        macs=layer.macs,
        start_us=chip.microseconds((own or timed)[0].start),
        latency_us=chip.microseconds(latency),
        compute_us=chip.microseconds(max(computing.values(), default=0)),
        transfer_us=chip.microseconds(max(moving.values(), default=0)),
        loaded_bytes=traffic.loaded,
        stored_bytes=traffic.stored,
        weight_bytes=traffic.weights,
        shared_bytes=traffic.shared,
        padding_waste=sum(x.cost.work.padding for x in own) / (sum(computing.values()) or 1),
        cores=len(computing),
        tile=layer.tile,
        fallback=layer.fallback,
        is_sparse=layer.sparse,
        small_channel=any(call.small_channel for call in calls),
        is_narrow=layer.op != "npu.depthwise" and any(map(_is_narrow, calls)),
        launch_us=chip.microseconds(launching),
    )


def _is_narrow(call: cmd.calls.Call) -> bool:
    is_dense = isinstance(call.parameters, Product) and call.parameters.groups == 1
    return is_dense and next(call.accesses()).tensor.channels <= SMALL_CHANNELS


def _residences(
    program: Program, touched: Sequence[tuple[Value, float, float]], latency: float, chip: Npu
) -> Iterator[Residence]:
    spans: dict[Value, tuple[float, float]] = {}
    ends = [op for op in program.run if isinstance(op, cmd.Input | cmd.Output)]
    uses = [(op.result, 0.0, 0.0) for op in ends if isinstance(op, cmd.Input)]
    uses += touched
    uses += [(op.buffer, latency, latency) for op in ends if isinstance(op, cmd.Output)]
    for value, start, end in uses:
        first, last = spans.get(value, (start, end))
        spans[value] = min(first, start), max(last, end)
    for value, times in spans.items():
        buffer, alloc = cmd.buffer_of(value), value.owner
        if buffer.memory in ("main", "shared") and isinstance(alloc, cmd.Alloc):
            name, offset = layer_name(alloc) or "scratch", program.offsets[value]
            yield Residence(
                name, buffer.memory, offset, buffer.nbytes, *map(chip.microseconds, times)
            )
