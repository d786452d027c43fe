"""A layer's calls as plain data: their loops become axes, and gathers become strided copies."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product
from typing import Any, NamedTuple

import numpy as np

from npu_mlir.cvi.passes.select.walks import Strided, Walk
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels, tensors
from npu_mlir.ir.function import Function
from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime.parameters import TYPES, Product, Reduce

LONGEST_PERIOD = 32  # of the weights of a resize, or of the indices of a gather


class Job(NamedTuple):
    """Some of a call's work. A resize's operands are its taps, with these `weights`."""

    op: cmd.Command
    walk: Walk
    weights: tuple[float, ...] = ()


class Task(NamedTuple):
    """The commands that write one buffer."""

    commands: Sequence[cmd.Command]

    @property
    def call(self) -> cmd.calls.Call:
        return self.commands[0].call

    @property
    def slides(self) -> bool:
        """Whether it is a convolution or a pool, whose operands are images already."""
        return isinstance(self.call.parameters, Product | Reduce) and not self.reduces

    @property
    def reduces(self) -> bool:
        """Whether it takes whole rows of its input to one pixel each."""
        q, source = self.call.parameters, self.call.inputs[0]
        if not isinstance(q, Reduce) or source is None:
            return False
        is_one_row = q.window.rows == (1, 1, 1, 0) and self.call.output.tensor.width == 1
        return is_one_row and q.window.columns == (source.tensor.width, 1, 1, 0)

    def jobs(self) -> list[Job]:
        return [job for op in self.commands for job in _jobs(op, self.reduces)]


def tasks_of(function: Function) -> list[Task]:
    commands = [op for op in function.walk() if isinstance(op, cmd.Command)]
    for op in commands:
        if op.call.rows or op.call.channels or op.call.engine != cmd.HOST or op.call.variant:
            raise op.error("is no whole call of the host; run cvi-select straight after bufferize")
    runs = groupby(commands, lambda op: (op.call.layer, op.call.output.buffer))
    return [Task(list(run)) for _, run in runs]


def refusal(op: cmd.Command, problem: str) -> CompileError:
    return op.error(f"{problem}; change it, or cut the graph before it with outputs")


def strided(access: cmd.Access, loops: int) -> Strided:
    """Its axes are the loops around it, and then its rows, columns and channels."""
    size = tensors.itemsize(access.tensor)
    steps = [access.offset.step(depth) // size for depth in range(loops)]
    return Strided(
        access.buffer, access.offset.start // size, (*steps, *tensors.strides(access.tensor))
    )


def table(op: cmd.Command, position: int, dtype: Any) -> Array:
    """A constant input of a call."""
    access = op.call.inputs[position]
    if (
        access is None
        or not isinstance(owner := access.buffer.owner, cmd.Constant)
        or access.offset.steps
    ):
        raise refusal(op, "the chip takes only constant weights and indices")
    start, size = access.offset.start, tensors.nbytes(access.tensor)
    return np.frombuffer(owner.value.tobytes()[start : start + size], dtype)


def _jobs(op: cmd.Command, reduces: bool) -> Iterator[Job]:
    call, loops = op.call, op.loops
    count = 1 if call.kernel in ("lookup", "gather") or kernels.reads(call) != "elements" else None
    accesses = [*filter(None, call.inputs[:count]), call.output]
    shape = tensors.shape(accesses[0 if reduces else -1].tensor)
    *inputs, result = (strided(access, len(loops)) for access in accesses)
    if reduces:
        result = result._replace(strides=(*result.strides[:-2], 0, result.strides[-1]))
    walk = Walk((*loops, *shape), (*inputs, result))
    if call.kernel == "gather" or call.kernel.startswith("resize"):
        yield from _resampled(op, walk)
        return
    backward = {axis for at in inputs for axis, stride in enumerate(at.strides) if stride < 0}
    for piece in walk.pieces([axis for axis in range(len(walk.shape)) if axis not in backward]):
        yield Job(op, piece.squeezed())


class _Run(NamedTuple):
    """Evenly spaced outputs, whose taps have the same weights and move by one `step`."""

    outputs: range
    taps: tuple[tuple[int, float], ...]
    step: int


def _resampled(op: cmd.Command, walk: Walk) -> Iterator[Job]:
    source, result = walk.operands
    height, width, channels = walk.shape[-3:]
    lengths = tensors.shape(next(op.call.accesses()).tensor)
    if op.call.kernel == "gather":
        picked = table(op, 1, np.int32).reshape(-1, 1) % lengths[1]
        axes = [[_Run(range(height), ((0, 1.0),), 1)], _runs(picked, np.ones(picked.shape))]
    else:
        is_float = TYPES[op.call.output.tensor.type].kind == "f"
        axes = []
        for position, count in ((1, height), (3, width)):
            weights = table(op, position + 1, np.float32 if is_float else np.int32).reshape(
                count, -1
            )
            indices = table(op, position, np.int32).reshape(count, -1)
            axes.append(
                _runs(indices, weights if is_float else weights / weights.sum(1, keepdims=True))
            )

    def moved(at: Strided, starts: Sequence[int], steps: Sequence[int]) -> Strided:
        *outer, down, across, inner = at.strides
        offset = at.offset + starts[0] * down + starts[1] * across
        return Strided(at.buffer, offset, (*outer, down * steps[0], across * steps[1], inner))

    for rows, columns in product(*axes):
        taps = list(product(rows.taps, columns.taps))
        operands = [moved(source, (y, x), (rows.step, columns.step)) for (y, _), (x, _) in taps]
        outputs = rows.outputs, columns.outputs
        operands.append(moved(result, [r.start for r in outputs], [r.step for r in outputs]))
        shape = (*walk.shape[:-3], *map(len, outputs), channels)
        yield Job(
            op, Walk(shape, tuple(operands)).squeezed(), tuple(a * b for (_, a), (_, b) in taps)
        )


def _runs(indices: Array, weights: Array) -> list[_Run]:
    """As few as any period gives."""
    taps = []
    for row, factors in zip(indices.tolist(), weights.tolist(), strict=True):
        merged = {at: sum(w for i, w in zip(row, factors, strict=True) if i == at) for at in row}
        taps.append(tuple((at, round(w, 6)) for at, w in merged.items() if w) or ((0, 0.0),))

    def with_period(period: int) -> list[_Run]:
        runs: list[_Run] = []
        for output in (n for phase in range(period) for n in range(phase, len(taps), period)):
            if (
                runs
                and (count := len((run := runs[-1]).outputs))
                and run.outputs[-1] + period == output
            ):
                step = run.step if count > 1 else taps[output][0][0] - run.taps[0][0]
                if step >= 0 and taps[output] == tuple(
                    (at + count * step, w) for at, w in run.taps
                ):
                    runs[-1] = _Run(range(run.outputs.start, output + 1, period), run.taps, step)
                    continue
            runs.append(_Run(range(output, output + 1), taps[output], 0))
        return runs

    return min(map(with_period, range(1, min(len(taps), LONGEST_PERIOD) + 1)), key=len)
