"""The C of custom operators: one function for each kernel, however many calls it has."""

import inspect
import textwrap
from collections.abc import Iterator

from npu_mlir.dialects.cmd.calls import Call
from npu_mlir.dialects.custom import CustomOp
from npu_mlir.emitters.c import syntax
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import Value, type_of

HEADER = "emitted/custom.h"
# These may alias, as they must where one block of memory holds tensors of many types.
_TYPES = {
    "float32": "npu_f32",
    "float16": "npu_f16",
    "int16": "npu_i16",
    "int32": "npu_i32",
    "int64": "npu_i64",
}


class CustomKernels:
    def __init__(self) -> None:
        self._by_body: dict[str, str] = {}
        self._names: dict[CustomOp, str] = {}

    def definitions(self, op: CustomOp, call: Call, step: str) -> Iterator[str]:
        """The op's function if it is new, and what the call needs under the name `step`."""
        if op not in self._names:
            if (body := _body(op)) not in self._by_body:
                name = self._by_body[body] = f"custom_{len(self._by_body)}"
                count = ", int32_t count" * op.elementwise
                head = f"{name}(const void *const *npu_inputs, void *npu_output{count})"
                yield f"NPU_KERNEL void {head} {{\n{body}\n}}"
            self._names[op] = self._by_body[body]
        if op.elementwise:
            accesses = (*filter(None, call.inputs), call.output)
            tensors = ", ".join(syntax.initializer(at.tensor) for at in accesses)
            fields = f"{self._names[op]}, {len(call.inputs)}, {{{tensors}}}"
            yield f"static const npu_custom {step} = {{{fields}}};"

    def statement(self, op: CustomOp, step: str) -> str:
        if op.elementwise:
            return f"npu_custom_elements(&{step}, &call);"
        return f"{self._names[op]}(call.in, call.out);"


def _body(op: CustomOp) -> str:
    if objection := op.objection(in_c=True):
        raise error_at(op, objection)
    if not isinstance(source := op.c_kernel(), str):
        raise error_at(op, f"c_kernel gave {source!r}; return C statements for {op.type}")
    lines = [
        f"const {type} *in{index} = (const {type} *)npu_inputs[{index}];\n(void)in{index};"
        for index, type in enumerate(map(_type, op.operands))
    ]
    lines.append(f"{_type(op.result)} *out = ({_type(op.result)} *)npu_output;")
    return textwrap.indent("\n".join([*lines, inspect.cleandoc(source)]), "    ")


def _type(value: Value) -> str:
    dtype = type_of(value).dtype
    return _TYPES.get(dtype.name) or syntax.type_name(dtype)
