"""Proves that a program's engines never race, and that every command stays inside its buffers.

It sees only the commands, and nothing of the schedule that made them. Two commands are ordered if
a path of engine queues and signals leads from one to the other. If every two that touch the same
byte, one of them writing, are ordered as the program lists them, then any timing of the engines
gives the results of running the list in order, which is what the simulator does.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime import operands
from npu_mlir.runtime.commands import Call, Engine, Program, Signal, Step, Wait, unroll
from npu_mlir.runtime.parameters import Tensor
from npu_mlir.targets import Npu

NOBODY = -1


class _Access(NamedTuple):
    step: int
    offset: int
    tensor: Tensor
    writes: bool


def check_program(program: Program, npu: Npu) -> None:
    """Raises a CompileError that names the first fault found."""
    memories = program.memories
    for name, size, capacity in (
        ("bytes of shared memory", memories.shared, npu.shared_bytes),
        ("bytes of each local buffer", memories.local, npu.local_bytes),
        ("cores", memories.cores, npu.cores),
    ):
        if size > capacity:
            raise CompileError(f"the program takes {size} {name}, but the target has {capacity}")
    steps = list(unroll(program.run))
    accesses = [
        access for index in range(len(steps)) for access in _accesses(program, steps, index)
    ]
    order = _Order(steps)
    _check_sweep(program, steps, accesses, order, forwards=True)
    _check_sweep(program, steps, accesses[::-1], order, forwards=False)


class _Order:
    """For each step, the last step of every engine that must come before it."""

    def __init__(self, steps: Sequence[Step]) -> None:
        numbers = {engine: i for i, engine in enumerate(dict.fromkeys(s.engine for s in steps))}
        self._engines = [numbers[step.engine] for step in steps]
        self._clocks = np.full((len(steps), len(numbers)), NOBODY, np.int32)
        graph = _dependencies(steps)
        if not nx.is_directed_acyclic_graph(graph):
            stuck = steps[nx.find_cycle(graph)[0][0]].engine
            raise CompileError(f"deadlock: {stuck} waits for a signal that in turn waits for it")
        for index in nx.topological_sort(graph):
            clock = self._clocks[index]
            for earlier in graph.predecessors(index):
                np.maximum(clock, self._clocks[earlier], out=clock)
            clock[self._engines[index]] = index

    def precedes(self, first: int, second: int) -> bool:
        return bool(self._clocks[second, self._engines[first]] >= first)


def _dependencies(steps: Sequence[Step]) -> "nx.DiGraph[int]":
    """The nth wait of one engine for another is ended by the nth signal between the two."""
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(len(steps)))
    last: dict[Engine, int] = {}
    signals: defaultdict[tuple[Engine, Engine], deque[int]] = defaultdict(deque)
    for index, step in enumerate(steps):
        if step.engine in last:
            graph.add_edge(last[step.engine], index)
        last[step.engine] = index
        if isinstance(step, Signal):
            signals[step.engine, step.to].append(index)
    for index, step in enumerate(steps):
        if isinstance(step, Wait):
            if not (pending := signals[step.source, step.engine]):
                raise CompileError(
                    f"deadlock: {step.engine} waits for {step.source} once too often"
                )
            graph.add_edge(pending.popleft(), index)
    for (source, engine), pending in signals.items():
        if pending:
            raise CompileError(f"{engine} never waits for the last signal of {source}")
    return graph


def _accesses(program: Program, steps: Sequence[Step], index: int) -> Iterator[_Access]:
    """What a step reads and then writes of the arena, once its bounds are checked."""
    if not isinstance(call := steps[index], Call):
        return
    memories = program.memories
    for operand in operands.operands(call):
        address, tensor = operand.part(operands.box_of(call))
        low, high = (address.offset + end for end in operands.extent(tensor))
        if low == high:
            continue
        name = memories.name_of(operand.address)
        if address.constant is None:
            bounds = memories.bounds().get(name, range(0))
        else:
            bounds = range(program.constants[address.constant].nbytes)
        if low < bounds.start or high > min(
            bounds.stop, operand.address.offset + operand.address.size
        ):
            raise _fault(call, f"touches bytes {low} to {high}, which leave its buffer in {name}")
        if name.startswith("local") and (
            call.engine.kind == "host" or name != f"local{call.engine.core}"
        ):
            raise _fault(call, f"touches {name}, which belongs to another core")
        if address.constant is None:
            yield _Access(index, address.offset, tensor, operand.position == operands.OUTPUT)


def _check_sweep(
    program: Program,
    steps: Sequence[Step],
    accesses: Sequence[_Access],
    order: _Order,
    forwards: bool,
) -> None:
    """Each access must come after the last write of its bytes or, backwards, before the next."""
    writers = np.full(program.arena, NOBODY, np.int32)
    for access in accesses:
        touched = _view(writers, access)
        for writer in _distinct(touched):
            first, second = (writer, access.step) if forwards else (access.step, writer)
            if writer != NOBODY and not order.precedes(first, second):
                rival = steps[first]
                assert isinstance(rival, Call)
                raise _fault(steps[second], f"races with {rival.kernel} on {rival.engine}")
            is_on_chip = access.offset >= program.memories.main
            if writer == NOBODY and forwards and is_on_chip and not access.writes:
                raise _fault(steps[second], "reads on-chip bytes that nothing has written")
        if access.writes:
            touched[...] = access.step


def _view(shadow: Array, access: _Access) -> Array:
    """The entries of a table with one for each byte of the arena, for the bytes of an access."""
    size, tensor = operands.itemsize(access.tensor), access.tensor
    strides = [shadow.itemsize * s for s in (*(size * s for s in operands.strides(tensor)), 1)]
    shape = (*operands.stored_shape(tensor), size)
    return np.lib.stride_tricks.as_strided(shadow[access.offset :], shape, strides)


def _distinct(values: Array) -> list[int]:
    """Quick, since equal values come in long runs."""
    flat = values.ravel()
    return list({int(flat[0]), *flat[1:][flat[1:] != flat[:-1]].tolist()})


def _fault(call: Step, problem: str) -> CompileError:
    assert isinstance(call, Call)
    return CompileError(f"{call.kernel} on {call.engine} {problem}", layer=call.layer)
