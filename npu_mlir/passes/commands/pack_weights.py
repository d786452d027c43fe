"""The `pack-weights` pass."""

import math
from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import tensors
from npu_mlir.dialects.cmd.kernels import BIAS, RESIDUAL
from npu_mlir.ir.arrays import FrozenArray
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands.vector_kernels import has_fixed_weights, vector_calls
from npu_mlir.program import Program
from npu_mlir.runtime.parameters import TYPES
from npu_mlir.targets import cortex_m

VECTOR_ALIGNMENT = 64

_WAY_OUT = "remove its variant, and run choose-kernels"


@dataclass(frozen=True)
class PackWeights(Pass):
    """Puts the weights of each call that has a `variant` into the form which that kernel reads.

    Only emitted C can run the result.
    """

    name = "pack-weights"

    def run(self, function: Function) -> None:
        program = Program(function)
        packer, waiting = _Packer(), [op for op in program.commands if _waits(op)]
        for op in (op for op in waiting if op.call.variant in cortex_m.BLOCKS):
            packer.for_cortex_m(op, cortex_m.BLOCKS[op.call.variant])
        if waiting := [op for op in waiting if _waits(op)]:
            variant, offered = vector_calls(program := Program(function))
            for op in waiting:
                if op.call.variant != variant or op not in offered:
                    raise op.error(
                        f"this machine has no {op.call.variant} kernel for it; {_WAY_OUT}"
                    )
                if offered[op].packs:
                    packer.for_vectors(op, offered[op].packed)
        for constant in [op for op in function.body.ops if isinstance(op, cmd.Constant)]:
            if constant.result.first_use is None:
                function.body.erase_op(constant)


def _waits(op: cmd.Command) -> bool:
    return bool(op.call.variant) and not op.call.packed


class _Packer:
    def __init__(self) -> None:
        self._stored: dict[FrozenArray, Value] = {}

    def for_vectors(self, op: cmd.Command, packed: Array) -> None:
        """The bias and the factors are packed too, but long sums of int16 finish portably."""
        source, _, *factors = (*op.call.inputs, None, None, None)[:RESIDUAL]
        assert source is not None
        is_wide = TYPES[source.tensor.type] == np.int16
        weights = self._store(op, packed.view("<i4"), VECTOR_ALIGNMENT)
        inputs = (
            source,
            weights,
            *(factors if is_wide else [None] * 3),
            *op.call.inputs[RESIDUAL:],
        )
        op.call = op.call._replace(inputs=inputs, packed=True)

    def for_cortex_m(self, op: cmd.Command, block: cortex_m.Block) -> None:
        """The bias takes over the input's zero point."""
        source, weights, bias, *others = op.call.inputs + (None,) * (BIAS + 1 - len(op.call.inputs))
        is_served = op.call.kernel in cortex_m.KERNELS and op.call.scratch and has_fixed_weights(op)
        if not (is_served and source and weights and bias):
            raise op.error(f"there is no {op.call.variant} kernel for it; {_WAY_OUT}")
        channels, values = op.call.output.tensor.channels, _values(weights, np.int8)
        if op.call.kernel == "depthwise_int":
            filters = values.reshape(-1, channels).T
        else:
            weights = self._store(op, _in_blocks(filters := values.reshape(channels, -1), block))
        excess = source.tensor.zero_point * filters.sum(1, dtype=np.int64)
        bias = self._store(op, (_values(bias, np.int32) - excess).astype(np.int32))
        op.call = op.call._replace(inputs=(source, weights, bias, *others), packed=True)

    def _store(self, op: cmd.Command, array: Array, alignment: int = 0) -> cmd.Access:
        if (frozen := FrozenArray(array)) not in self._stored:
            self._stored[frozen] = cmd.Builder(op).constant(frozen.array, alignment)
        return cmd.Access(self._stored[frozen], tensors.table(array.nbytes))


def _values(table: cmd.Access, dtype: type[np.generic]) -> Array:
    content = table.buffer.owner.value.reshape(-1).view(np.uint8)
    return np.asarray(content[table.offset.start :][: table.tensor.channels].view(dtype))


def _in_blocks(filters: Array, block: cortex_m.Block) -> Array:
    """As words, so that C aligns them."""
    counts = [math.ceil(n / step) for n, step in zip(filters.shape, block[:2], strict=True)]
    padded = np.zeros((counts[0] * block.channels, counts[1] * block.depth), np.int8)
    padded[: filters.shape[0], : filters.shape[1]] = filters
    blocks = padded.reshape(counts[0], block.channels, counts[1], block.depth).swapaxes(1, 2)
    return np.ascontiguousarray(blocks).view("<i4")
