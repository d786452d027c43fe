"""How long an instruction takes if it never waits. The TIU's rules are the vendor's."""

import math

from npu_mlir.cvi.isa.instructions import Instruction
from npu_mlir.cvi.isa.views import VECTOR, View, aligned
from npu_mlir.targets import Npu

BURST = 64  # the fewest bytes that main memory moves at once
# Cycles for each vector of an elementwise result.
_LOOPS = {"mul": 5.5, "mac": 9, "add": 5, "sub": 5, "copy": 2, "lookup": 19}
_UNALIGNED = 30 / 16
_LEAST_LOOP = 16  # the cycles in which a vector of sums is rescaled


def cycles(instruction: Instruction, chip: Npu) -> float:
    if instruction.engine == "tdma":
        views = instruction.views()
        return chip.copy_latency + max(transfer_cycles(view, chip) for view in views)
    start, each = tiu_cycles(instruction)
    is_unaligned = not instruction.slides and instruction.result.strides[1] % VECTOR
    count = vectors(instruction.result, chip.matrix_channels)
    return (start + count * each * (_UNALIGNED if is_unaligned else 1)) / chip.matrix_efficiency


def vectors(view: View, lanes: int) -> int:
    n, _, h, w = view.shape
    return n * view.rows(lanes) * aligned(h * w * view.itemsize) // VECTOR


def tiu_cycles(instruction: Instruction) -> tuple[float, float]:
    """To start, and then for each vector of the result."""
    name, source = instruction.name, instruction.source
    if name == "matmul":
        return 72, source.shape[1] * source.shape[3] + 1
    if not instruction.slides:
        return 38, _LOOPS.get(name, 3)
    taps, stride = math.prod(instruction.kernel), instruction.get("stride_x", 1)
    reads = -(-((VECTOR - 1) * stride + 1) // VECTOR)  # to gather a vector of one tap
    if name == "conv":
        stall = taps * max(0, reads + 1 - instruction.depth)
        products = taps * -(-instruction.depth // (1 + instruction.get("double")))
        return 72, max(
            _LEAST_LOOP, products + stall + 1 + 4 * instruction.get("partial").bit_count()
        )
    gathers = taps * reads if taps > 1 else 1
    if name == "depthwise":
        return 31, max(_LEAST_LOOP, gathers) + 3
    return (12, gathers + 4) if name == "avg_pool" else (0, gathers + 2)


def transfer_cycles(view: View, chip: Npu) -> float:
    """Of one side. Each run of adjacent bytes takes whole bursts, or whole vectors in a lane."""
    run, is_local = view.itemsize, view.is_local
    axes = sorted(zip(view.strides, view.shape, range(4), strict=True))
    for stride, length, axis in axes:
        run *= length if stride == run and not (is_local and axis == 1) else 1
    runs = view.nbytes // run
    return runs * (
        aligned(run) / chip.copy_rate if is_local else aligned(run, BURST) / chip.main_rate
    )
