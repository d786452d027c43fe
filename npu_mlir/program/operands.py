"""The C runtime's checks of each kernel's tables and parameters, made without running the model."""

from bisect import bisect_left
from collections.abc import Sequence

from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.program.encoding import encode_executions, encode_plan, plan_file
from npu_mlir.program.layout import Program
from npu_mlir.runtime.build import NotNative
from npu_mlir.runtime.native import NativeEngine

_MISFIT = "does not fit its operands"


def check_operands(program: Program) -> None:
    """For commands that may have been edited. A note says what could not be checked."""
    if program.target.backend:  # it calls no kernels
        return
    ops = _checkable(program)
    is_whole = len(ops) == len(program.commands)
    try:
        open_plan(program, encode_plan(program) if is_whole else _plan_of(program, ops))
    except NotNative as missing:
        note(f"the kernels' tables and parameters were not checked, since {missing}")
        return
    if any(op.call.packed for op in program.commands):
        note("the tables and parameters of packed calls were not checked; leave out pack-weights")


def open_plan(program: Program, plan: bytes) -> NativeEngine:
    """With the portable kernels. A refusal names the command at fault."""
    try:
        return _open(program, plan)
    except CompileError as error:
        if _MISFIT in error.message and (op := _first_misfit(program)):
            way_out = "mend its tables, types or parameters"
            raise op.error(f"a call of {op.call.kernel} {_MISFIT}; {way_out}") from None
        raise


def _first_misfit(program: Program) -> cmd.Command | None:
    """The runtime names only the kernel, so it is shown fewer and fewer of the commands."""
    ops = _checkable(program)

    def is_refused(last: int) -> bool:
        try:
            _open(program, _plan_of(program, ops[: last + 1]))
        except CompileError:
            return True
        return False

    index = bisect_left(range(len(ops)), True, key=is_refused)
    return ops[index] if index < len(ops) else None


def _checkable(program: Program) -> list[cmd.Command]:
    """A file holds neither custom code nor packed weights."""
    return [
        op for op in program.commands if op.call.kernel != kernels.CUSTOM and not op.call.packed
    ]


def _plan_of(program: Program, ops: Sequence[cmd.Command]) -> bytes:
    chosen, executions = set(ops), cmd.unroll([*program.reset, *program.run])
    return encode_executions(program, (each for each in executions if each[0] in chosen))


def _open(program: Program, plan: bytes) -> NativeEngine:
    return NativeEngine(plan_file(program, plan), {}, {}, vector=False)
