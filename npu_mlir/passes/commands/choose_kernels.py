"""The `choose-kernels` pass."""

from dataclasses import dataclass

from npu_mlir.diagnostics import note
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value
from npu_mlir.passes.commands import mcu_calls
from npu_mlir.passes.commands.vector_kernels import NARROW_FORMS, vector_calls
from npu_mlir.program import Program
from npu_mlir.runtime.build import NotNative
from npu_mlir.runtime.parameters import ImageProduct, Product
from npu_mlir.targets import mcu

# Any other kernel that would pack its weights keeps their smaller form, and stays portable.
_PACKING = (
    "conv_int",
    "conv_real",
    "depthwise_int",
    "depthwise_real",
    "token_conv",
    *NARROW_FORMS,
)
_SMALLEST_TABLE = 1024  # bytes; less is not worth a slower kernel


@dataclass(frozen=True)
class ChooseKernels(Pass):
    """Names the `variant` of each call for which the target has a quicker kernel than the portable.

    For `host` that is this machine's instruction set. It is for emitted C, since the runtime
    chooses for itself when it opens a file. A layer whose weights are also a table, such as a tied
    embedding, stays portable, since a packed copy would store them twice.
    """

    name = "choose-kernels"

    def run(self, function: Function) -> None:
        program = Program(function)
        if program.target.is_vector:
            _choose_vector_kernels(program)
        elif variant := mcu.variant_of(program.target):
            _choose_mcu_kernels(program, variant)


def _choose_mcu_kernels(program: Program, variant: str) -> None:
    tables, slow = _tables(program), dict[str, list[str]]()
    for op in program.commands:
        if (reason := mcu_calls.objection(op, mcu.LAYOUTS[variant])) is None:
            _choose(op, variant, tables)
        elif isinstance(op.call.parameters, Product | ImageProduct):
            slow.setdefault(reason, []).append(layer_name(op.layer or op))
    for reason, (name, *others) in slow.items():
        more = f"; so do {count} more" if (count := len(set(others) - {name})) else ""
        note(f"layer '{name}' gets a slower kernel, since {reason}{more}")


def _choose_vector_kernels(program: Program) -> None:
    try:
        variant, offered = vector_calls(program)
    except NotNative as missing:
        note(f"the C source gets the portable kernels, since {missing}")
        return
    tables = _tables(program)
    for op, found in offered.items():
        if found.packs and op.call.kernel not in _PACKING:
            continue
        if found.scratch > _scratch_bytes(op):
            name = layer_name(op.layer or op)
            note(f"layer '{name}' gets a portable kernel, since it has too little scratch")
        else:
            _choose(op, variant, tables)


def _tables(program: Program) -> set[Value]:
    """The sizeable constants that some call will read as they are."""
    plain = (op for op in program.commands if op.call.kernel not in _PACKING)
    read = {at.buffer for op in plain for at in op.call.inputs if at}
    sizes = ((value, op.value.nbytes) for value, op in program.constants.items())
    return {value for value, size in sizes if value in read and size >= _SMALLEST_TABLE}


def _choose(op: cmd.Command, variant: str, tables: set[Value]) -> None:
    weights = op.call.inputs[1] if op.call.kernel in _PACKING else None
    if weights and weights.buffer in tables:
        name = layer_name(op.layer or op)
        note(f"layer '{name}' gets a portable kernel, so that its tied weights are stored once")
    else:
        op.call = op.call._replace(variant=variant)


def _scratch_bytes(op: cmd.Command) -> int:
    return op.call.scratch.tensor.channels if op.call.scratch else 0
