"""Checks that a program fits its target, and that every command stays inside its buffers."""

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.dialects.cmd import tensors
from npu_mlir.ir.locations import error_at
from npu_mlir.program.layout import Program

LARGEST_ARENA = (1 << 31) - 2


def check_bounds(program: Program) -> None:
    for command in program.commands:
        _check_command(command, program)
    for op in (inner for top in program.reset for inner in top.walk()):
        if isinstance(op, cmd.Synchronization) or _is_on_a_core(op):
            raise error_at(op, "cannot stand in cmd.reset, which the host runs alone")
    if (size := program.memories.size_with_streams) > LARGEST_ARENA:
        raise CompileError(f"the commands take {size} bytes of RAM, over 2 GB")
    function = program.function
    for argument, result in function.states.items():
        if program.arguments[argument] != program.results[result]:
            raise error_at(function.terminator, "leaves a state away from the buffer of its input")
    reset = {op.call.output.buffer for top in program.reset for op in cmd.commands_in(top)}
    states = {function.arguments[index] for index in function.states}
    for op in program.run:
        is_state = isinstance(op, cmd.Input) and op.argument in states
        if is_state and op.results[0] not in reset and cmd.buffer_of(op.results[0]).size:
            raise error_at(op, "is a state that no cmd.reset writes")


def _is_on_a_core(op: object) -> bool:
    return isinstance(op, cmd.Command) and op.call.engine != cmd.HOST


def check_capacities(program: Program) -> None:
    memories, npu = program.memories, program.target.npu
    for what, size, capacity in (
        ("bytes of shared memory", memories.shared, npu.shared_bytes if npu else 0),
        ("bytes of each local buffer", memories.local, npu.local_bytes if npu else 0),
        ("cores", memories.cores, npu.cores if npu else 1),
    ):
        if size > capacity:
            raise CompileError(
                f"the commands take {size} {what}, but {program.target.name} has {capacity}; "
                "run the schedule pass again, or choose another target"
            )


def _check_command(op: cmd.Command, program: Program) -> None:
    call, loops = op.call, op.loops
    if call.engine != cmd.HOST and program.target.npu is None:
        raise op.error(f"runs on {call.engine.kind}, but {program.target.name} has no NPU")
    if call.engine.core.extremes(loops)[0] < 0:
        raise op.error("runs on a core below 0")
    if call.rows and max(map(abs, call.rows.first.extremes(loops))) + call.rows.length > 1 << 30:
        raise op.error("its rows are out of range")
    for access in call.accesses():
        buffer, size = cmd.buffer_of(access.buffer), tensors.itemsize(access.tensor)
        (first, last), (low, high) = access.offset.extremes(loops), tensors.extent(access.tensor)
        low, high = first + low, last + high
        if low < 0 or high > buffer.size:
            raise op.error(f"touches bytes {low} to {high} of a buffer that has {buffer.size}")
        if buffer.memory == "local" and call.engine == cmd.HOST:
            raise op.error("runs on the host, which has no local memory")
        start, steps = program.address(access, call.engine.core)
        if any(number % size for number in (start, *steps, buffer.size * (buffer.places > 1))):
            raise op.error(f"its elements of {size} bytes are not aligned; run plan-memory again")
    if isinstance(op, cmd.Alias) and len({_places(at, program) for at in call.accesses()}) > 1:
        raise op.error("leaves a carried value away from its place; run plan-memory again")


def _places(access: cmd.Access, program: Program) -> object:
    """Equal for two accesses whose elements lie on one another."""
    tensor, start = access.tensor, program.address(access, cmd.Affine())
    axes = zip(tensors.shape(tensor), tensors.strides(tensor), strict=True)
    home = access.buffer if cmd.memory_of(access.buffer) == "weights" else None
    layout = tuple((length, stride) for length, stride in axes if length > 1)
    return home, start, access.place, tensors.itemsize(tensor), tensor.ring, layout
