"""Checks that each row of a streamed input is pulled once, in order, and is otherwise unseen."""

from npu_mlir.dialects import cmd
from npu_mlir.ir.locations import error_at
from npu_mlir.program.layout import Program


def check_streams(program: Program) -> None:
    for command in program.commands:
        touched = [at for at in command.call.accesses() if cmd.memory_of(at.buffer) == "stream"]
        if touched and not isinstance(command, cmd.Pull):
            raise command.error("touches a streamed input, which only cmd.pull can read")
    for op in (inner for top in program.reset for inner in top.walk()):
        if isinstance(op, cmd.Pull):
            raise op.error("cannot stand in cmd.reset")
    streams = [op for op in program.run if isinstance(op, cmd.Input) and op.is_streamed]
    pulled = dict.fromkeys((op.result for op in streams), 0)
    for pull, indices in cmd.unroll(program.run) if streams else ():
        if isinstance(pull, cmd.Pull) and (row := pull.row_at(indices)) is not None:
            if row != (due := pulled[pull.source.buffer]):
                raise pull.error(f"pulls row {row} when row {due} is next; run roll-rows again")
            pulled[pull.source.buffer] += 1
    for op in streams:
        sizes = {pull.row_bytes for pull in cmd.pulls_of(op.result)}
        if [size * pulled[op.result] for size in sizes] != [cmd.buffer_of(op.result).size]:
            raise error_at(op, "is not pulled whole, in rows of one size; run roll-rows again")
