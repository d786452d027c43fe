"""Asks the runtime which calls this machine's vector kernels can serve, and with what weights."""

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.program import Program
from npu_mlir.program.checks.bounds import check_bounds
from npu_mlir.program.encoding import encode_executions, plan_file
from npu_mlir.runtime.native import NativeEngine, VectorCall

# The kernel that runs each of these once its weights are packed.
NARROW_FORMS = {
    "int4_conv": "conv_int",
    "sparse_conv_int": "conv_int",
    "sparse_conv_real": "conv_real",
}


def vector_calls(program: Program) -> tuple[str, dict[cmd.Command, VectorCall]]:
    """The name of the instruction set, and what it has for each call of the run."""
    check_bounds(program)
    ops = [
        op
        for top in program.run
        for op in cmd.commands_in(top)
        if op.call.kernel != kernels.CUSTOM and not op.call.packed
    ]
    plan = encode_executions(program, ((op, (0,) * len(op.loops)) for op in ops))
    engine = NativeEngine(plan_file(program, plan), {}, {})
    engine.drop_file()
    answers = {op: found for index, op in enumerate(ops) if (found := engine.vector_call(index))}
    return engine.variant, {
        op: found for op, found in answers.items() if not found.packs or has_fixed_weights(op)
    }


def has_fixed_weights(op: cmd.Command) -> bool:
    """Whether they are constants that no loop moves, and so can be packed ahead."""
    tensors = (0, kernels.RESIDUAL, *[kernels.CHROMA] * (op.call.kernel == "aipp_conv"))
    tables = (at for i, at in enumerate(op.call.inputs) if at and i not in tensors)
    return all(cmd.memory_of(at.buffer) == "weights" and not at.offset.steps for at in tables)
