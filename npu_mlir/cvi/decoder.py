"""Reads a .cvimodel file, ours or the vendor's, as a cvi function."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Block
from xdsl.utils.exceptions import VerifyException

from npu_mlir.cvi import container
from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.container import Record
from npu_mlir.cvi.emitter import ALIGNMENT, CAST_TYPES
from npu_mlir.cvi.isa.descriptors import DESCRIPTORS
from npu_mlir.cvi.isa.encoding import instruction_of
from npu_mlir.cvi.isa.instructions import Instruction
from npu_mlir.cvi.isa.races import find_race
from npu_mlir.cvi.isa.views import LANE_BYTES, View, aligned
from npu_mlir.diagnostics import CompileError, note
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import named
from npu_mlir.ir.types import Element, Type, Value
from npu_mlir.numerics.quantization import Quant
from npu_mlir.targets import load_target, record_target

DECODED = "cvi.decoded"  # on a function whose buffers are whole memories, and so overlap
_ENGINES = {descriptor.number: name for name, descriptor in DESCRIPTORS.items()}
# The IR has none of these, and shows their bits as the signed type.
_STAND_INS = {"bf16": "int16", "uint16": "int16", "uint32": "int32"}


def decode(content: bytes, name: str) -> ModuleOp:
    try:
        model, payload = container.read(content)
        lanes = {chip: lanes for lanes, (chip, _) in cvi.CHIPS.items()}
        if model["chip"] not in lanes:
            raise CompileError(
                f"{name}: is for {model['chip']}; only {' and '.join(lanes)} are known"
            )
        if len(model["programs"]) > 1:
            note(f"{name}: only the first of its {len(model['programs'])} programs is read")
        return _Reader(model, _sections(model, payload, name), lanes[model["chip"]], name).module
    except (ValueError, LookupError, TypeError, VerifyException) as error:
        raise CompileError(
            f"{name}: cannot be read, since {error}; copy or compile it again"
        ) from None


def _sections(model: Record, payload: bytes, name: str) -> dict[str | None, bytes]:
    """The weights are under None."""
    found = {}
    for section in model["sections"]:
        kind, start = section["kind"], section["offset"]
        if section["encrypted"] or section["packed"] or kind > container.COMMANDS:
            raise CompileError(
                f"{name}: section '{section['name']}' is encrypted, compressed or prelinked; "
                "give the file that the vendor's model_deploy wrote"
            )
        found[section["name"] if kind else None] = payload[start : start + section["size"]]
    return found


class _Reader:
    """Main memory is the shared and the private memory, and then the ends that lie apart."""

    def __init__(
        self, model: Record, sections: dict[str | None, bytes], lanes: int, name: str
    ) -> None:
        program, self._lanes, self._name = model["programs"][0], lanes, name
        self._tensors = {tensor["name"]: tensor for tensor in program["tensors"]}
        types = [_type(self._tensors[name]) for name in program["inputs"]]
        self._b = b = cmd.Builder(body := Block(arg_types=[t.to_attribute() for t in types]))
        weights = b.constant(np.frombuffer(sections.get(None, b""), np.uint8))
        self._bases, self._end = {container.WEIGHTS_BASE: _hinted(weights, "weights")}, 0
        self._memory(container.SHARED_BASE, "shared", program["neurons"] or program["shared"])
        self._memory(container.PRIVATE_BASE, "private", program["private"])
        if program["neurons"]:
            self._bases[container.PRIVATE_BASE] = self._bases[container.SHARED_BASE]
        self._buffers: dict[str, Value] = {}
        self._layers: dict[int, Value] = {}
        for name, argument in zip(program["inputs"], body.args, strict=True):
            self._buffer(name, argument)
        for name in program["outputs"]:
            self._buffer(name)
        for routine in program["routines"]:
            if routine["kind"] == container.ON_CPU:
                self._on_cpu(routine)
            else:
                self._on_tpu(sections[routine["tpu"]["section"]])
        outputs = [(name, self._output(name)) for name in program["outputs"]]
        self.module = Function.build(body, program["inputs"], outputs, {})
        record_target(function := Function.main(self.module), load_target(model["chip"]))
        function.op.attributes[DECODED] = UnitAttr()

    def _memory(self, base: int, hint: str, size: int) -> None:
        if size:
            self._bases[base] = _hinted(self._b.alloc("main", size, self._take(size)), hint)

    def _take(self, size: int) -> int:
        start, self._end = self._end, self._end + aligned(size, ALIGNMENT)
        return start

    def _buffer(self, name: str, argument: Value | None = None) -> Value:
        if name not in self._buffers:
            size, address = _type(self._tensors[name]).nbytes, self._tensors[name]["address"]
            base, offset = divmod(address, 1 << container.BASE_SHIFT)
            home: Any = self._bases.get(base)
            offset = self._take(size) if home is None else home.owner.offset + offset
            type = cmd.buffer_type(cmd.Buffer("main", size))
            kind, operands = (cmd.Alloc, ()) if argument is None else (cmd.Input, (argument,))
            op = self._b.insert(kind.make(*operands, result=type, offset=offset))
            op.location, self._buffers[name] = named(name), op.result
            self._bases.setdefault(base, op.result)
        return self._buffers[name]

    def _output(self, name: str) -> Value:
        type = _type(self._tensors[name]).to_attribute()
        return self._b.insert(cmd.Output.make(self._buffers[name], result=type)).result

    def _on_cpu(self, routine: Record) -> None:
        names = [name for name in routine["inputs"] + routine["outputs"] if name in self._tensors]
        function, buffers = routine["cpu"]["function"], [self._buffer(name) for name in names]
        arguments = container.unpack_arguments(routine["cpu"]["arguments"])
        words = {dtype: word for word, dtype in CAST_TYPES.items()}
        types = [words.get(container.DTYPES[self._tensors[name]["dtype"]]) for name in names]
        layer = cmd.Layer.make(result=cmd.LayerType(), op="cvi.cpu", precision="fp32")
        self._b.insert(layer).location = named(names[-1])
        op: cmd.CmdOp
        if (
            function == "quant"
            and all(types)
            and types.count("f32") == 1
            and "threshold" not in arguments
        ):
            fields: dict[str, Any] = {"source_type": types[0], "destination_type": types[1]}
            layer.set("op", cvi.Cast.name)
            op = cvi.Cast.make(*buffers, layer.result, **fields, scale=arguments.get("scale", 1.0))
        else:
            fields = {"function": function, "arguments": json.dumps(arguments)}
            op = cvi.Cpu.make(layer.result, *buffers, **fields, outputs=len(routine["outputs"]))
        self._b.insert(op).location = named(names[-1])

    def _on_tpu(self, stream: bytes) -> None:
        with self._b.inside(cvi.Routine) as routine:
            self._local = _hinted(self._b.alloc("local", LANE_BYTES, 0), "local")
            for engine, content in _records(stream):
                fields = DESCRIPTORS[engine].unpack(content)
                label, fields["id"], fields["label"] = fields["label"], 0, 0
                instruction = instruction_of(engine, fields, self._lanes, self._find, self._locate)
                self._b.insert(cvi.Command.of(self._labelled(instruction, label, routine)))

        commands = cvi.commands_in(routine)
        if race := find_race([op.instruction for op in commands], self._lanes):
            # The vendor's dense layers load an input again while it is read, with the same bytes.
            note(
                f"{self._name}: {commands[race[0]].error(race[1])}, unless the bytes stay the same"
            )
            routine.set("may_race", True)

    def _labelled(self, instruction: Instruction, label: int, routine: cmd.Holder) -> Instruction:
        """A file keeps only the numbers of its layers."""
        if label not in self._layers:
            op = cmd.Builder(routine).insert(cmd.Layer.make(result=cmd.LayerType(), op="cvi"))
            op.location, self._layers[label] = named(f"#{label}"), _hinted(op.result, "layer")
        layer: Any = self._layers[label].owner
        if instruction.engine == "tiu" and not layer.macs:
            layer.set("op", f"cvi.{instruction.name}")
        if instruction.engine == "tiu" or not layer.precision:
            layer.set("precision", "bf16" if instruction.result.dtype == "bf16" else "int8")
        layer.set("macs", layer.macs + instruction.macs)
        return instruction._replace(layer=layer.result)

    def _find(self, base: int | None, address: int) -> tuple[Value, int]:
        if base is not None and base not in self._bases:
            raise ValueError(f"a command uses the base register {base}, which nothing sets")
        return self._local if base is None else self._bases[base], address

    def _locate(self, view: View) -> tuple[int, int]:
        bases = (base for base, buffer in self._bases.items() if buffer is view.buffer)
        return next(bases, 0), view.offset


def _records(stream: bytes) -> Iterator[tuple[str, bytes]]:
    at = 0
    while at < len(stream):
        _, size, number = stream[at : at + 3]
        engine, content = _ENGINES.get(number & 15), stream[at + 8 : at + 8 + size]
        if engine is None or len(content) != DESCRIPTORS[engine].size:
            raise ValueError(f"there is no command at byte {at} of its stream")
        yield engine, content
        at += 8 + size


def _type(tensor: Record) -> Type:
    name, quant = container.DTYPES[tensor["dtype"]], tensor["quant"]
    element: Element = np.dtype(_STAND_INS.get(name, name))
    if name in ("int8", "uint8") and quant and 0 < quant["gain"] < math.inf:
        element = Quant.of(name, 1 / quant["gain"], quant["zero_point"])
    return Type(tuple(tensor["shape"]["lengths"]), element)


def _hinted(value: Value, hint: str) -> Value:
    value.name_hint = hint
    return value
