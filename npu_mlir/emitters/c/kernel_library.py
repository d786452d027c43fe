"""The kernels of an emitted model: their sources, their parameters, and the call of each."""

from collections.abc import Iterator, Mapping, Sequence

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.emitters.c import custom, syntax
from npu_mlir.runtime import sources
from npu_mlir.runtime.native import PORTABLE
from npu_mlir.targets import cortex_m


class KernelLibrary:
    """`isa` is the instruction set that a host must be asked for, or else `portable`.

    `shared` goes before the name of each entry point, which another file then defines. A call in
    `carried` finds its parameters at that address, so nothing may be specialized on them.
    """

    def __init__(
        self,
        commands: Sequence[cmd.Command],
        shared: str = "",
        carried: Mapping[cmd.Command, str] | None = None,
    ) -> None:
        self._shared, self._carried = shared, carried or {}
        self._steps = {op: f"step_{number}" for number, op in enumerate(commands)}
        if len(variants := {op.call.variant for op in commands} - {""}) > 1:
            raise CompileError(
                f"the calls mix the variants {', '.join(sorted(variants))}; keep one"
            )
        self._variant = next(iter(variants), PORTABLE)
        self.isa = PORTABLE if self._variant in cortex_m.BLOCKS else self._variant
        self._custom = custom.CustomKernels()

    def files(self) -> Iterator[str]:
        if self.isa != PORTABLE:
            yield from (f"vector/{self._variant}.h", "emitted/require_isa.h")
        for folder, kernel in sorted({(_folder(op.call), op.call.kernel) for op in self._steps}):
            if folder == "cortex_m":
                yield f"cortex_m/{self._variant}.h"
            yield custom.HEADER if kernel == kernels.CUSTOM else f"{folder}/{kernel}.c"

    def definitions(self) -> Iterator[str]:
        """What the statements name, beside the kernels themselves."""
        for op, step in self._steps.items():
            if layer := _custom_of(op):
                yield from self._custom.definitions(layer, op.call, step)
            elif op not in self._carried:
                struct = syntax.initializer(kernels.c_struct(op.call))
                yield f"static const {_struct(op.call)} {step} = {struct};"

    def entry_points(self) -> dict[str, str]:
        """The kernels that any model could call, each with the type of its parameters."""
        calls = (op.call for op in self._steps if not _custom_of(op))
        return {_entry_point(call): _struct(call) for call in calls}

    def statement(self, op: cmd.Command) -> str:
        """Runs the kernel on the variable `call`."""
        if layer := _custom_of(op):
            return self._custom.statement(layer, self._steps[op])
        step = f"&{self._steps[op]}"
        if op in self._carried:
            step = f"(const {_struct(op.call)} *){self._carried[op]}"
        return f"{self._shared}{_entry_point(op.call)}({step}, &call);"


def _entry_point(call: Call) -> str:
    family = "" if (folder := _folder(call)) == "kernels" else f"{folder}_"
    return f"npu_{family}{call.kernel}"


def _struct(call: Call) -> str:
    return sources.kernels()[call.kernel].struct


def _folder(call: Call) -> str:
    """Where its kernel's source lies."""
    return (
        "cortex_m" if call.variant in cortex_m.BLOCKS else "vector" if call.variant else "kernels"
    )


def _custom_of(op: cmd.Command) -> CustomOp | None:
    return op.layer.custom if op.layer and op.call.kernel == kernels.CUSTOM else None
