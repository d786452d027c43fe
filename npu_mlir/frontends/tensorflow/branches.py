"""Conditions, of which only the branch that is taken is imported, unless a count decides."""

from collections.abc import Sequence

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.frontends import extents
from npu_mlir.frontends.counts import is_counted
from npu_mlir.frontends.tensorflow.call import DEAD, Call, Operand, converts, tensor_of
from npu_mlir.frontends.tensorflow.nodes import CALLS
from npu_mlir.ir.op import constant_value


def _holds(call: Call, index: int) -> bool:
    if (known := constant_value(call[index])) is None:
        raise CompileError(
            f"its condition '{call.node.inputs[index]}' depends on the model's inputs, "
            "which is not supported; make it a constant, or compute both branches and use tf.where"
        )
    return bool(known.size if known.ndim else known)


@converts("Switch")
def switch(b: tf.Builder, call: Call) -> list[Operand]:
    return [DEAD, call.operands[0]] if _holds(call, 1) else [call.operands[0], DEAD]


@converts("Merge")
def merge(b: tf.Builder, call: Call) -> Operand:
    """It is given its live operands only."""
    return call.operands[0]


@converts("If", "StatelessIf")
def if_else(b: tf.Builder, call: Call) -> Sequence[Operand]:
    if is_counted(call[0]):
        names = "then_branch", "else_branch"
        both = (map(tensor_of, call.run(b, call.attribute(n), call.operands[1:])) for n in names)
        return [extents.either(b, call[0], *pair) for pair in zip(*both, strict=True)]
    branch = call.attribute("then_branch" if _holds(call, 0) else "else_branch")
    return call.run(b, branch, call.operands[1:])


@converts("Case", "StatelessCase")
def case(b: tf.Builder, call: Call) -> Sequence[Operand]:
    branches, index = call.attribute("branches"), call.integer(0)
    return call.run(b, branches[index if 0 <= index < len(branches) else -1], call.operands[1:])


@converts("Enter", "Exit", "LoopCond", "NextIteration", *CALLS)
def stray(b: tf.Builder, call: Call) -> Operand:
    """Loops are collapsed and calls are inlined on loading, so these remain only by damage."""
    raise CompileError("belongs to no complete loop or function; export the model again")
