"""What the Cortex-M kernels take, as in runtime/c/cortex_m."""

import math
from typing import NamedTuple

from xdsl.ir import Operation

from npu_mlir.dialects import npu
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import I8, type_of

KERNELS = ("conv_int", "depthwise_int")
MOST_TAPS = 49


class Block(NamedTuple):
    """Weights come `depth` at a time for each of `channels` outputs. Staged inputs are wider."""

    channels: int
    depth: int
    staged_bytes: int


BLOCKS = {"dsp": Block(2, 4, staged_bytes=4), "helium": Block(4, 16, staged_bytes=0)}


def scratch_bytes(op: Operation, block: Block) -> int:
    """Zero for an op that gets a portable kernel."""
    if not isinstance(op, npu.Conv) or type(op) not in (npu.Conv, npu.Depthwise):
        return 0
    if not op.on_integers or type_of(op.input).dtype != I8 or op.weight_zero_point:
        return 0
    if constant_value(op.weights) is None or constant_value(op.bias) is None:
        return 0
    if isinstance(op, npu.Depthwise):
        return op.type.shape[-1] if math.prod(op.window.kernel) <= MOST_TAPS else 0
    size = math.prod(op.filter_shape[:3])
    return (size + -size % block.depth) * (1 + block.staged_bytes) if op.groups == 1 else 0
