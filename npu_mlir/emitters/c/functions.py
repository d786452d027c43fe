"""The functions of an emitted model: the calls of a run and of a reset."""

from collections.abc import Iterable, Iterator, Sequence

from xdsl.ir import Operation

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels
from npu_mlir.dialects.cmd.syntax import INDICES, spell_affine, spell_engine
from npu_mlir.emitters.c import syntax
from npu_mlir.emitters.c.kernel_library import KernelLibrary
from npu_mlir.emitters.c.kernel_text import commands_of, has_floats
from npu_mlir.emitters.c.streams import Streams
from npu_mlir.emitters.c.weights import BlobWeights, LinkedWeights
from npu_mlir.ir.locations import layer_name
from npu_mlir.program import Program
from npu_mlir.runtime.native import PORTABLE


class Functions:
    def __init__(
        self,
        prefix: str,
        program: Program,
        weights: BlobWeights | LinkedWeights,
        streams: Streams,
        library: KernelLibrary,
    ) -> None:
        self._prefix, self._program, self._weights = prefix, program, weights
        self._streams, self._kernels = streams, library
        self._has_floats = has_floats(commands_of(program))
        self._needs_isa = library.isa != PORTABLE
        self._layers = {op: i for i, op in enumerate(op for op in program.layers if op.precision)}

    def __iter__(self) -> Iterator[str]:
        if self._program.target.is_vector:
            answer = "npu_isa_supported()" if self._needs_isa else "1"
            yield f"\nint {self._prefix}_supported(void) {{\n    return {answer};\n}}"
        yield from self._function("reset", self._body(self._program.reset))
        yield from self._function("run", self._run(), self._streams.parameters)

    def _function(self, name: str, body: Iterator[str], parameters: str = "") -> Iterator[str]:
        parameters = f"{self._prefix}_model *model{parameters}"
        yield f"\n{self._weights.result} {self._prefix}_{name}({parameters}) {{"
        yield from self._weights.guarded(body)
        yield "}"

    def _run(self) -> Iterator[str]:
        if self._needs_isa:
            yield "    npu_require_isa(__func__);"
        if self._has_floats:
            yield "    const npu_float_mode mode = npu_keep_subnormals();"
        yield from self._body(self._program.run)
        if self._has_floats:
            yield "    npu_restore_float_mode(mode);"

    def _body(self, ops: Sequence[Operation]) -> Iterator[str]:
        if any(next(cmd.commands_in(op), None) for op in ops):
            # One variable serves every call, or the stack would grow with the layers.
            yield "    uint8_t *const ram = model->bytes;\n    npu_call call;"
        else:
            yield "    (void)model;"
        yield from self._statements(ops, 0)

    def _statements(self, ops: Iterable[Operation], depth: int) -> Iterator[str]:
        indent = "    " * (depth + 1)
        for op in ops:
            if isinstance(op, cmd.For):
                i = INDICES[depth]
                yield f"{indent}for (int32_t {i} = 0; {i} < {op.count}; {i}++) {{"
                yield from self._statements(op.body.ops, depth + 1)
                yield f"{indent}}}"
            elif isinstance(op, cmd.Launch):
                yield from self._statements(op.body.ops, depth)
            elif isinstance(op, cmd.Synchronization):  # one processor runs all the engines in order
                verb = " signals " if isinstance(op, cmd.Signal) else " waits for "
                yield f"{indent}/* {verb.join(map(spell_engine, op.engines))} */"
            elif isinstance(op, cmd.Call | cmd.Copy):
                yield from (indent + line for line in self._timed(op))

    def _timed(self, op: cmd.Call | cmd.Copy) -> Iterator[str]:
        if name := layer_name(op.layer or op):
            yield f"/* {syntax.quoted(name)} */"
        if op.layer not in self._layers or isinstance(op.parent_op(), cmd.Reset):
            yield from self._command(op)
            return
        yield f"NPU_HOOK(begin, {self._layers[op.layer]});"
        yield from self._command(op)
        yield f"NPU_HOOK(end, {self._layers[op.layer]});"

    def _command(self, op: cmd.Call | cmd.Copy) -> Iterator[str]:
        if isinstance(op, cmd.Pull):
            yield from self._streams.statement(op)
            return
        call = op.call
        height, channels = kernels.height_of(call), kernels.box_of(call)[kernels.CHANNELS]
        first, length = call.rows or (cmd.Affine(), height)
        output, scratch, *inputs = (
            self._pointer(at, op) for at in (call.output, call.scratch, *call.inputs)
        )
        rows = f"{spell_affine(first)}, {spell_affine(first.plus(length))}"
        fields = [f"{{{rows}}}", f"{{{channels.start}, {channels.stop}}}", output]
        fields += (
            f"{{{', '.join(inputs)}}}",
            scratch,
            str(call.scratch.tensor.channels if call.scratch else 0),
        )
        yield f"call = (npu_call){{{', '.join(fields)}}};"
        if call.rows:
            yield f"if (npu_clip_rows(&call, {height}))"
        yield f"{'    ' * bool(call.rows)}{self._kernels.statement(op)}"

    def _pointer(self, access: cmd.Access | None, op: cmd.Command) -> str:
        if access is None:
            return "NULL"
        buffer = cmd.buffer_of(access.buffer)
        address = self._program.address(access, op.call.engine.core)
        offset = f"({spell_affine(address)})" if address.steps else spell_affine(address)
        if buffer.places > 1:
            start, steps = access.place  # C's remainder of a negative number would be negative
            place = cmd.Affine.of(start % buffer.places, [step % buffer.places for step in steps])
            offset += f" + ({spell_affine(place)}) % {buffer.places} * {buffer.size}"
        if buffer.memory != "weights":
            return f"ram + {offset}"
        name = self._weights.pointer(op, access.buffer)
        return name if offset == "0" else f"(const uint8_t *){name} + {offset}"
