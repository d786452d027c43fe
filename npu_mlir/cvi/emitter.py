"""Writes a cvi function as a .cvimodel file, for the board's stock runtime."""

import math
from collections.abc import Iterable
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.backend import lowered
from npu_mlir.cvi import container
from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.container import Record
from npu_mlir.cvi.isa.descriptors import DESCRIPTORS
from npu_mlir.cvi.isa.encoding import fields_of
from npu_mlir.cvi.isa.races import segments
from npu_mlir.cvi.isa.views import View, address_of, aligned
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at, layer_name
from npu_mlir.ir.types import Type, Value, type_of

ALIGNMENT = 64  # of buffers in main memory: a line of the CPU's cache, and a burst
CAST_TYPES = {"f32": "float32", "bf16": "bf16", "i8": "int8"}
_QUANT_KINDS = {"bf16": 1, "int8": 2, "uint8": 2}


def emit(module: ModuleOp, path: Path) -> dict[Path, bytes]:
    cvi.lanes_of(function := Function.main(module))
    return {path: _Writer(lowered(function)).serialize(path.stem)}


def ends_of(function: Function) -> tuple[dict[str, Value], dict[str, Value]]:
    """The buffers of the inputs, and of the outputs."""
    users = {name: value.get_user_of_unique_use() for name, value in function.inputs.items()}
    owners = {name: value.owner for name, value in function.outputs.items()}
    return (
        {name: op.result for name, op in users.items() if isinstance(op, cmd.Input)},
        {name: op.buffer for name, op in owners.items() if isinstance(op, cmd.Output)},
    )


class _Writer:
    def __init__(self, function: Function) -> None:
        self._function, self._lanes = function, cvi.lanes_of(function)
        self._inputs, self._outputs = ends_of(function)
        if shared := self._inputs.keys() & self._outputs.keys():
            raise CompileError(f"'{shared.pop()}' names an input and an output; rename one of them")
        self._places: dict[Value, tuple[int, int]] = {}
        self._weights = self._place_constants()
        self._shared, self._private = self._place_buffers()
        self._names = {buffer: name for name, buffer in (self._inputs | self._outputs).items()}
        ends = function.inputs | function.outputs
        self._tensors = [
            self._end(name, buffer, type_of(ends[name])) for buffer, name in self._names.items()
        ]
        self._layers = [op.result for op in function.body.ops if isinstance(op, cmd.Layer)]

    def serialize(self, name: str) -> bytes:
        sections, routines = {"weight": (container.WEIGHTS, self._weights)}, []
        for op in self._function.body.ops:
            if isinstance(op, cvi.Cpu):
                raise error_at(op, "only the vendor's compiler writes this routine")
            if isinstance(op, cvi.Cast):
                self._name_casts_buffers(op)
        for op in self._function.body.ops:
            if isinstance(op, cvi.Cast):
                routines.append(self._cast(op))
            elif isinstance(op, cvi.Routine):
                sections[section := f"commands_{len(sections)}"] = (
                    container.COMMANDS,
                    self._stream(op),
                )
                routines.append(self._routine(op, section))
        program = {"batch": 1, "inputs": [*self._inputs], "outputs": [*self._outputs]}
        program |= {"tensors": self._tensors, "routines": routines}
        program |= {"shared": self._shared, "private": self._private}
        model = {"name": name, "time": "", "weights": [], "programs": [program]}
        return container.write(
            model | {"chip": cvi.CHIPS[self._lanes][0], "compiler": "npu-mlir"}, sections
        )

    def _place_constants(self) -> bytes:
        """The runtime needs a section of weights, though a model may have none."""
        content = bytearray()
        for op in self._function.body.ops:
            if isinstance(op, cmd.Constant) and op.result.first_use:
                self._places[op.result] = container.WEIGHTS_BASE, len(content)
                content += op.value.tobytes().ljust(aligned(op.value.nbytes), b"\0")
        return bytes(content.ljust(ALIGNMENT, b"\0"))

    def _place_buffers(self) -> tuple[int, int]:
        """Ends get a base register while those last, so that callers may point them elsewhere."""
        allocs = {
            op.result: op.offset or 0 for op in self._function.body.ops if isinstance(op, cmd.Alloc)
        }
        ends = dict.fromkeys([*self._inputs.values(), *self._outputs.values()])
        sizes = {buffer: cmd.buffer_of(buffer).size for buffer in allocs}
        shared = max(
            (at + sizes[buffer] for buffer, at in allocs.items() if buffer not in ends), default=0
        )
        self._places |= {
            b: (container.SHARED_BASE, at)
            for b, at in allocs.items()
            if at < shared or b not in ends
        }
        on_tpu = {b for b in ends if any(isinstance(use.operation, cvi.Command) for use in b.uses)}
        bases, private = iter(container.END_BASES), 0
        for buffer in sorted(
            ends.keys() - self._places, key=lambda b: (b not in on_tpu, allocs[b])
        ):
            if (base := next(bases, None)) is not None:
                self._places[buffer] = base, 0
            elif buffer in on_tpu:
                self._places[buffer] = container.PRIVATE_BASE, private
                private += aligned(sizes[buffer], ALIGNMENT)
        return aligned(shared, ALIGNMENT), private

    def _end(self, name: str, buffer: Value, type: Type) -> Record:
        shape = (math.prod(type.shape[:-3]), *type.shape[-3:]) if type.rank > 4 else type.shape
        tensor = self._tensor(name, buffer, type.dtype.name, (*shape, 1, 1, 1, 1)[:4])
        if type.quant:
            tensor["quant"] |= {"gain": 1 / type.quant.scale, "zero_point": type.quant.zero_point}
        return tensor

    def _tensor(self, name: str, buffer: Value, dtype: str, shape: Iterable[int]) -> Record:
        base, offset = self._places.get(buffer, (None, 0))
        return {
            "name": name,
            "address": container.ON_THE_HEAP
            if base is None
            else base << container.BASE_SHIFT | offset,
            "dtype": container.DTYPES.index(dtype),
            "shape": {"lengths": list(shape)},
            "quant": {"kind": _QUANT_KINDS.get(dtype, 0), "gain": 1.0},
            "pixels": "",
            "size": cmd.buffer_of(buffer).size,
        }

    def _name_casts_buffers(self, op: cvi.Cast) -> None:
        for buffer, type in zip(op.buffers, (op.source_type, op.destination_type), strict=True):
            if buffer not in self._names:
                name = f"{layer_name(op) or 'cast'}_{type}"
                while name in self._names.values():
                    name += "_"
                self._names[buffer] = name
                count = cmd.buffer_of(buffer).size // cvi.CAST_SIZES[type]
                self._tensors.append(self._tensor(name, buffer, CAST_TYPES[type], (1, 1, 1, count)))

    def _cast(self, op: cvi.Cast) -> Record:
        """The runtime's word for float32 is NONE."""
        source, destination = (
            "NONE" if type == "f32" else CAST_TYPES[type].upper()
            for type in (op.source_type, op.destination_type)
        )
        arguments = container.pack_arguments(
            {"from": source, "to": destination, "scale": float(op.scale)}
        )
        ends = {"inputs": [self._names[op.source]], "outputs": [self._names[op.destination]]}
        return ends | {
            "kind": container.ON_CPU,
            "cpu": {"function": "quant", "arguments": arguments},
        }

    def _routine(self, routine: cvi.Routine, section: str) -> Record:
        """The runtime keeps the CPU's cache right for the tensors that a routine lists."""
        instructions = [op.instruction for op in cvi.commands_in(routine)]
        read = {view.buffer for instruction in instructions for view in instruction.reads()}
        written = {instruction.result.buffer for instruction in instructions}
        inputs, outputs = (
            [n for b, n in self._names.items() if b in own] for own in (read - written, written)
        )
        return {
            "kind": container.ON_TPU,
            "inputs": inputs,
            "outputs": outputs,
            "tpu": {"section": section},
        }

    def _stream(self, routine: cvi.Routine) -> bytes:
        instructions, records = [op.instruction for op in cvi.commands_in(routine)], []
        labels = {layer: index & 0xFFFF for index, layer in enumerate(self._layers, 1)}
        for segment in segments(instructions):
            numbers, waited = dict.fromkeys(DESCRIPTORS, 0), 0
            for instruction in map(instructions.__getitem__, segment):
                descriptor = DESCRIPTORS[instruction.engine]
                numbers[instruction.engine] += 1
                fields = {
                    "id": numbers[instruction.engine],
                    "label": labels.get(instruction.layer, 0),
                }
                fields |= fields_of(instruction, self._lanes, self._locate)
                if instruction.engine == "tdma":  # as the vendor's assembler has it
                    fields["wait"] = waited = max(waited, instruction.get("wait"))
                header = bytes(
                    [cvi.CHIPS[self._lanes][1], descriptor.size, descriptor.number, *[0] * 5]
                )
                records.append(header + descriptor.pack(fields))
        return b"".join(records)

    def _locate(self, view: View) -> tuple[int, int]:
        if view.is_local:
            return 0, address_of(view) or 0
        base, offset = self._places[view.buffer]
        return base, offset + view.offset
