"""The kernels of an emitted model: their sources, their parameters, and the call of each."""

from collections.abc import Iterator, Mapping, Sequence

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.emitters.c import custom, syntax, templates
from npu_mlir.runtime import parameters, sources
from npu_mlir.runtime.native import PORTABLE
from npu_mlir.targets import mcu


class KernelLibrary:
    """`isa` is the instruction set that a host must be asked for, or else `portable`.

    A call in `carried` finds its parameters at that address, so nothing may be specialized on them.
    """

    def __init__(
        self,
        commands: Sequence[cmd.Command],
        carried: Mapping[cmd.Command, str] | None = None,
    ) -> None:
        self._carried = carried or {}
        if len(variants := {op.call.variant for op in commands} - {""}) > 1:
            raise CompileError(
                f"the calls mix the variants {', '.join(sorted(variants))}; keep one"
            )
        self._variant = next(iter(variants), PORTABLE)
        self.isa = PORTABLE if self._variant in mcu.LAYOUTS else self._variant
        self._custom = custom.CustomKernels()
        self._specializes = not carried
        firsts: dict[object, str] = {}
        self._steps = {
            op: firsts.setdefault(_likeness(op), f"step_{number}")
            for number, op in enumerate(commands)
        }

    def files(self) -> Iterator[str]:
        if self.isa != PORTABLE:
            yield from (f"vector/{self._variant}.h", "emitted/require_isa.h")
        if self._variant in mcu.LAYOUTS:
            yield f"mcu/{self._variant}.h"
        yield from sorted({_file(op.call) for op in self._steps})

    def definitions(self) -> Iterator[str]:
        """What the statements name, beside the kernels themselves."""
        distinct = {step: op for op, step in self._steps.items()}
        for step, op in distinct.items():
            if layer := _custom_of(op):
                yield from self._custom.definitions(layer, op.call, step)
            elif op not in self._carried:
                struct = syntax.initializer(kernels.c_struct(op.call))
                yield f"static const {_struct(op.call)} {step} = {struct};"
        if self._specializes:
            calls = {step: op.call for step, op in distinct.items() if _is_template(op.call)}
            yield from templates.layer_copies(calls)
        else:
            yield from templates.generic_copies(
                op.call for op in self._steps if _is_template(op.call)
            )

    def statement(self, op: cmd.Command) -> str:
        """Runs the kernel on the variable `call`."""
        call, step = op.call, self._steps[op]
        if layer := _custom_of(op):
            return self._custom.statement(layer, step)
        if self._specializes and _is_template(call):
            return f"run_{step}(&call);"
        at = f"(const {_struct(call)} *){self._carried[op]}" if op in self._carried else f"&{step}"
        return f"{_entry_point(call)}({at}, &call);"


def _likeness(op: cmd.Command) -> object:
    """Calls that differ only in their addresses share a step."""
    if (call := op.call).kernel == kernels.CUSTOM:
        return op
    return call.kernel, call.variant, call.traits, parameters.pack(kernels.c_struct(call))


def _is_template(call: Call) -> bool:
    return call.variant in mcu.LAYOUTS


def _entry_point(call: Call) -> str:
    if _is_template(call):
        return templates.generic_name(call)
    return f"npu_{'vector_' * bool(call.variant)}{call.kernel}"


def _struct(call: Call) -> str:
    return sources.kernels()[call.kernel].struct


def _file(call: Call) -> str:
    if call.kernel == kernels.CUSTOM:
        return custom.HEADER
    if _is_template(call):
        return f"mcu/{templates.template_of(call)}.c"
    return f"{'vector' if call.variant else 'kernels'}/{call.kernel}.c"


def _custom_of(op: cmd.Command) -> CustomOp | None:
    return op.layer.custom if op.layer and op.call.kernel == kernels.CUSTOM else None
