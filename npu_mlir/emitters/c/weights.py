"""Where a source finds its weights: in arrays of its own, or in a blob that the firmware loads."""

from collections.abc import Iterator, Sequence

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.emitters.c import syntax
from npu_mlir.ir.types import Value
from npu_mlir.program import Program
from npu_mlir.runtime import parameters

# The pieces with which every blob starts.
MODEL_HASH, QUANTIZATION, KNOWN_ANSWERS, FIRST_OF_THE_CALLS = range(4)
_LEAST_ALIGNMENT = 16

_SECTION = """\
#undef NPU_PLACED
#ifdef {macro}_WEIGHTS_SECTION
#define NPU_PLACED __attribute__((section({macro}_WEIGHTS_SECTION)))
#else
#define NPU_PLACED
#endif"""

_LOAD = """\
#ifdef {macro}_WEIGHTS_SECTION
#error "the weights are in a blob, which lies wherever the firmware puts it"
#endif

npu_blob_status {prefix}_load({prefix}_model *model, const void *blob, size_t room) {{
    const npu_blob_status status =
        npu_check_blob(blob, room, {macro}_WEIGHTS_ALIGNMENT, {macro}_CODE_HASH);
    if (status != NPU_BLOB_OK) return status;
    model->weights.blob = (const uint8_t *)blob;
    return {prefix}_reset(model);
}}"""


class Weights:
    """`result` is the type of a run. `carried` has the addresses of parameters held elsewhere."""

    result = "void"

    def __init__(self, prefix: str, program: Program, commands: Sequence[cmd.Command]) -> None:
        self._prefix, self._program = prefix, program
        self._reads = {
            (op, access.buffer): program.constants[access.buffer]
            for op in commands
            for access in op.call.accesses()
            if access.buffer in program.constants
        }
        self.alignment = max([_LEAST_ALIGNMENT, *(op.alignment for op in self._reads.values())])
        self.carried: dict[cmd.Command, str] = {}

    def guarded(self, body: Iterator[str]) -> Iterator[str]:
        """The whole body of a run or a reset."""
        return body


class LinkedWeights(Weights):
    """`scope` starts the name of each array."""

    def __init__(
        self, prefix: str, program: Program, commands: Sequence[cmd.Command], scope: str
    ) -> None:
        super().__init__(prefix, program, commands)
        read = {buffer for _, buffer in self._reads}
        used = (value for value in program.constants if value in read)
        self._names = {value: f"{scope}constant_{index}" for index, value in enumerate(used)}

    def pointer(self, op: cmd.Command, buffer: Value) -> str:
        return self._names[buffer]

    def definitions(self) -> Iterator[str]:
        yield _SECTION.format(macro=self._prefix.upper())
        for value, name in self._names.items():
            constant = self._program.constants[value]
            aligned = f" __attribute__((aligned({constant.alignment})))"
            yield f"NPU_PLACED{aligned if constant.alignment else ''}"
            yield from syntax.array(name, constant.value)


class BlobWeights(Weights):
    """Training changes zero points, multipliers and clamps, so the calls' parameters go along.

    Each use of a constant is a piece of its own, since which constants are equal is chance.
    """

    result = "npu_blob_status"

    def __init__(self, prefix: str, program: Program, commands: Sequence[cmd.Command]) -> None:
        super().__init__(prefix, program, commands)
        self._steps = [op for op in commands if op.call.kernel != kernels.CUSTOM]
        keys = enumerate([*self._steps, *self._reads], FIRST_OF_THE_CALLS)
        self._pointers = {key: f"{prefix}_piece(model, {index})" for index, key in keys}
        self.carried = {op: self._pointers[op] for op in self._steps}

    def pointer(self, op: cmd.Command, buffer: Value) -> str:
        return self._pointers[op, buffer]

    def definitions(self) -> Iterator[str]:
        yield _LOAD.format(prefix=self._prefix, macro=self._prefix.upper())

    def guarded(self, body: Iterator[str]) -> Iterator[str]:
        yield "    if (!model->weights.blob) return NPU_BLOB_MISSING;"
        yield from body
        yield "    return NPU_BLOB_OK;"

    def pieces(self) -> Iterator[tuple[bytes, int]]:
        """Those of the calls, each with its alignment."""
        for op in self._steps:
            yield parameters.pack(kernels.c_struct(op.call)), 4
        for constant in self._reads.values():
            yield constant.value.tobytes(), max(constant.alignment, constant.value.itemsize, 4)
