"""How far a module has come."""

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.api.goal import Goal
from npu_mlir.dialects import cmd
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.dialects.npu import placement
from npu_mlir.dialects.registry import DIALECTS
from npu_mlir.ir.function import Function
from npu_mlir.passes.commands.lowering import LowerToCmd
from npu_mlir.passes.pipeline.edits import EDITS, Edits, runs_of
from npu_mlir.passes.pipeline.options import Options
from npu_mlir.program.backend import backend_of
from npu_mlir.targets import target_of

_OURS = {"builtin", "func", *(dialect.name for dialect in DIALECTS)}


def is_placed(function: Function) -> bool:
    """Whether it has a memory plan, whole or not, or is commands already."""
    return placement.ARENA in function.op.attributes or cmd.is_lowered(function)


def options_against_plan(function: Function, options: Options, goal: Goal) -> list[str]:
    """The options that placed IR is past: all but its own target, and those for its commands."""
    edits, left = Edits.of(options), [] if cmd.is_lowered(function) else LowerToCmd().expand()
    if backend := backend_of(function):
        left = [*left[:1], *backend.lowering()]
    fitting = {edit for edit in EDITS if all(runs_of(key, left) for key in getattr(edits, edit))}
    if options.machine == target_of(function):
        fitting.add("target")
    aims = [name for name, value in vars(goal).items() if value is not None]
    return [name for name in options.given() if name not in (*fitting, "stop_after")] + aims


def has_foreign_ops(module: ModuleOp) -> bool:
    """A back end's ops are commands, and so keep our rules."""
    return any(
        op.dialect_name() not in _OURS and not isinstance(op, CustomOp | cmd.CmdOp)
        for op in module.walk()
    )
