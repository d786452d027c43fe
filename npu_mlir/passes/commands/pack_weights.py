"""The `pack-weights` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import tensors
from npu_mlir.dialects.cmd.kernels import RESIDUAL, WEIGHT_TABLE, WEIGHTS, struct_of, tensor_fields
from npu_mlir.ir.arrays import FrozenArray
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array
from npu_mlir.passes.commands import mcu_calls, mcu_weights
from npu_mlir.passes.commands.vector_kernels import NARROW_FORMS, vector_calls
from npu_mlir.program import Program
from npu_mlir.runtime.parameters import TYPES, Image, ImageProduct, Product
from npu_mlir.targets import mcu

VECTOR_ALIGNMENT = 64

_WAY_OUT = "remove its variant, and run choose-kernels"


@dataclass(frozen=True)
class PackWeights(Pass):
    """Puts the weights of each call that has a `variant` into the form which that kernel reads.

    A microcontroller's call also gets its `traits`. Only emitted C can run the result. With
    `replaceable`, no trait is assumed that training the model again would be likely to change.
    """

    name = "pack-weights"
    replaceable: bool = False

    def run(self, function: Function) -> None:
        program = Program(function)
        packer, waiting = _Packer(), [op for op in program.commands if _waits(op)]
        for op in (op for op in waiting if op.call.variant in mcu.LAYOUTS):
            packer.for_mcu(op)
            if self.replaceable:
                op.call = op.call._replace(traits=mcu_calls.lasting_traits(op.call))
        if waiting := [op for op in waiting if op.call.variant not in mcu.LAYOUTS]:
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
        self._stored: dict[tuple[FrozenArray, int], Value] = {}

    def for_vectors(self, op: cmd.Command, packed: Array) -> None:
        """The bias and the factors are packed too, but long sums of int16 finish portably."""
        source, _, *factors = (*op.call.inputs, None, None, None)[:RESIDUAL]
        assert source is not None
        is_wide = TYPES[source.tensor.type] == np.int16
        weights = self._store(op, packed.view("<i4"), VECTOR_ALIGNMENT)
        later = list(op.call.inputs[RESIDUAL:])
        if len(later) > (table := WEIGHT_TABLE - RESIDUAL):
            later[table] = None
        inputs = (source, weights, *(factors if is_wide else [None] * 3), *later)
        kernel = NARROW_FORMS.get(op.call.kernel, op.call.kernel)
        op.call = op.call._replace(kernel=kernel, inputs=inputs, packed=True)

    def for_mcu(self, op: cmd.Command) -> None:
        call, layout = op.call, mcu.LAYOUTS[op.call.variant]
        if reason := mcu_calls.objection(op, layout):
            raise op.error(f"it can have no {call.variant} kernel, since {reason}; {_WAY_OUT}")
        op.call = call = call._replace(traits=tuple(mcu_calls.traits_of(call, layout)))
        inputs = [mcu_calls.operand(call, position) for position in range(WEIGHT_TABLE + 1)]
        if isinstance(call.parameters, Product | ImageProduct):
            tables, traits = mcu_weights.pack(call, layout)
            kept = tensor_fields(struct_of(call.kernel))
            inputs = [at if position in kept else None for position, at in enumerate(inputs)]
        elif isinstance(call.parameters, Image):
            tables, traits = {mcu_weights.LEVEL_TABLE: mcu_weights.level_table(call)}, []
        else:
            return
        for position, table in sorted(tables.items()):
            is_read_as_words = position == WEIGHTS and call.variant in ("dsp", "helium")
            inputs[position] = self._store(op, table, 4 * is_read_as_words)
        while inputs[-1] is None:
            inputs.pop()
        op.call = call._replace(inputs=tuple(inputs), packed=True, traits=(*call.traits, *traits))

    def _store(self, op: cmd.Command, array: Array, alignment: int = 0) -> cmd.Access:
        if (key := (FrozenArray(array), alignment)) not in self._stored:
            self._stored[key] = cmd.Builder(op).constant(key[0].array, alignment)
        return cmd.Access(self._stored[key], tensors.table(array.nbytes))
