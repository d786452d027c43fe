"""Calls with any parameters and addresses at all, as programs that no check has seen."""

from dataclasses import dataclass
from functools import reduce

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block

from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import kernels, tensors
from npu_mlir.ir.function import Function
from npu_mlir.ir.types import U8, Type
from npu_mlir.program import Program


@dataclass(frozen=True)
class Address:
    """Bytes of the arena, or else of one of the constants."""

    offset: int
    size: int
    constant: int | None = None


@dataclass(frozen=True)
class Call:
    """`parameters` is the whole C struct, with its tensors."""

    kernel: str
    parameters: tuple
    output: Address
    inputs: tuple
    rows: range
    channels: range


def program_of_calls(arena_bytes, constants, calls):
    """The whole arena is the one input and the one output."""
    type = Type((arena_bytes,), U8).to_attribute()
    b = cmd.Builder(body := Block(arg_types=[type]))
    whole = cmd.buffer_type(cmd.Buffer("main", arena_bytes))
    arena = b.insert(cmd.Input.make(body.args[0], result=whole, offset=0)).result
    stored = [b.constant(array) for array in constants]

    def access(call, position, at):
        path = kernels.tensor_fields(call.parameters.__class__).get(position)
        tensor = (
            reduce(getattr, path.split("."), call.parameters) if path else tensors.table(at.size)
        )
        if at.constant is None:
            return cmd.Access(b.alloc("main", at.size, at.offset), tensor)
        return cmd.Access(stored[at.constant], tensor, cmd.Affine(at.offset))

    for call in calls:
        inputs = tuple(at and access(call, index, at) for index, at in enumerate(call.inputs))
        output = access(call, kernels.OUTPUT, call.output)
        rows = cmd.calls.Rows(cmd.Affine(call.rows.start), len(call.rows))
        part = {"rows": rows, "channels": call.channels}
        b.call(cmd.calls.Call(call.kernel, call.parameters, output, inputs, **part))
    result = b.insert(cmd.Output.make(arena, result=type)).result
    function = Function.main(Function.build(body, ["arena"], [("arena", result)], {}))
    function.op.attributes["npu.target"] = StringAttr("host")
    return Program(function)
