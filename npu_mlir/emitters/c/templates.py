"""Copies of the microcontroller kernels: one for each layer, or for each set of traits."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.runtime import sources

_LEAST_SHARERS = 5  # fewer layers' own copies take less flash than one for any shape


def template_of(call: Call) -> str:
    """The form of the weights is a trait, and so needs no template of its own."""
    return "conv_int" if call.kernel in ("sparse_conv_int", "int4_conv") else call.kernel


def layer_copies(steps: Mapping[str, Call]) -> Iterator[str]:
    """Defines `run_STEP(call)` for each. The C compiler's flags choose between speed and flash."""
    counts = Counter(map(generic_name, steps.values()))
    many = {s: call for s, call in steps.items() if counts[generic_name(call)] >= _LEAST_SHARERS}
    yield from (_own_copy(step, call) for step, call in steps.items() if step not in many)
    if many:
        yield from ("#if NPU_SPECIALIZE", *map(_own_copy, many, many.values()), "#else")
        yield from generic_copies(many.values())
        for step, call in many.items():
            yield f"#define run_{step}(call) {generic_name(call)}(&{step}, call)"
        yield "#endif"


def generic_name(call: Call) -> str:
    bits = sum(1 << sources.traits().index(trait) for trait in set(call.traits))
    return f"npu_{call.variant}_{template_of(call)}_{bits:x}"


def generic_copies(calls: Iterable[Call]) -> Iterator[str]:
    for name, call in {generic_name(call): call for call in calls}.items():
        struct = sources.kernels()[call.kernel].struct
        yield f"NPU_KERNEL void {name}(const {struct} *p, const npu_call *call) {{"
        yield f"    {_invocation(call, 'p')}\n}}"


def _own_copy(step: str, call: Call) -> str:
    body = _invocation(call, f"&{step}")
    return f"NPU_LAYER void run_{step}(const npu_call *call) {{\n    {body}\n}}"


def _invocation(call: Call, parameters: str) -> str:
    traits = " | ".join(f"NPU_{trait.upper()}" for trait in call.traits) or "0"
    return f"npu_mcu_{template_of(call)}({parameters}, call, {traits});"
