"""The kernels' own C, with which an emitted source begins."""

from collections.abc import Iterable

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.emitters.c.kernel_library import KernelLibrary
from npu_mlir.program import Program
from npu_mlir.runtime import sources
from npu_mlir.runtime.parameters import TYPES, Matmul, Product


def commands_of(program: Program) -> list[cmd.Command]:
    """Those that call a kernel."""
    ops = (op for top in (*program.reset, *program.run) for op in cmd.commands_in(top))
    return [op for op in ops if not isinstance(op, cmd.Pull)]


def has_floats(commands: Iterable[cmd.Command]) -> bool:
    return any(_needs_floats(op.call) for op in commands)


def _needs_floats(call: Call) -> bool:
    """A product of integers may be rescaled by a float."""
    own = getattr(call.parameters, "product", call.parameters)
    return (
        call.kernel == kernels.CUSTOM
        or any(TYPES[access.tensor.type].kind == "f" for access in call.accesses())
        or (isinstance(own, Product) and own.rounding != 0)
        or (isinstance(own, Matmul) and own.scale != 0)
    )


def kernel_text(library: KernelLibrary, with_floats: bool) -> str:
    """A source that holds it ends with emitted/end.h."""
    files = ["emitted/begin.h", *["npu_subnormals.h"] * with_floats, *library.files()]
    text = sources.without_checks(sources.amalgamate(files))
    return text if with_floats else f"#define NPU_INTEGERS_ONLY\n{text}"
