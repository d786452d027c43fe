"""Where the buffers of a cmd function lie in the one block of memory that it runs in."""

from typing import NamedTuple

from xdsl.ir import Operation

from npu_mlir.dialects import cmd
from npu_mlir.dialects.npu import placement
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import error_at
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array
from npu_mlir.targets import target_of

LARGEST_ELEMENT = 8  # bytes


class Memories(NamedTuple):
    """The bytes of the arena's parts, in order. Each core of an NPU has a `local` buffer.

    A `stream` is no part of the `size`. Only an engine that is handed whole inputs holds it.
    """

    main: int = 0
    shared: int = 0
    local: int = 0
    cores: int = 1
    stream: int = 0

    @property
    def size(self) -> int:
        return self.main + self.shared + self.cores * self.local

    @property
    def size_with_streams(self) -> int:
        return self.start("stream") + self.stream if self.stream else self.size

    def start(self, memory: str) -> int:
        """For local memory, that of the first core."""
        if memory == "stream":
            return self.size + -self.size % LARGEST_ELEMENT
        return sum(self[: self._fields.index(memory)])


class Region(NamedTuple):
    offset: int
    size: int


class Program:
    """`run` and `reset` are its ops. `offsets` count from the start of each buffer's memory.

    A buffer with no offset is an error, unless `is_draft` lets it have bytes of its own.
    """

    def __init__(self, function: Function, is_draft: bool = False) -> None:
        self.function, self.target = function, target_of(function)
        ops = list(function.walk())
        self.commands = [op for op in ops if isinstance(op, cmd.Command)]
        self.layers = [op for op in ops if isinstance(op, cmd.Layer)]
        self.constants = {
            op.result: op for op in ops if isinstance(op, cmd.Constant) and op.result.first_use
        }
        self.run: list[Operation] = []
        self.reset: list[Operation] = []
        for op in list(function.body.ops)[:-1]:
            self.reset += op.body.ops if isinstance(op, cmd.Reset) else ()
            self.run += [] if isinstance(op, cmd.Reset) else [op]
        _require_commands(self.run + self.reset)
        self.offsets: dict[Value, int] = {}
        self.memories = self._lay_out([op for op in ops if isinstance(op, cmd.Alloc)], is_draft)
        self.arguments = [self._argument(value) for value in function.arguments]
        self.results = [self._result(value) for value in function.returned]

    @property
    def arrays(self) -> list[Array]:
        return [op.value for op in self.constants.values()]

    @property
    def inputs(self) -> list[Region]:
        states = self.function.states
        return [region for i, region in enumerate(self.arguments) if i not in states]

    @property
    def outputs(self) -> list[Region]:
        fed = self.function.states.values()
        return [region for i, region in enumerate(self.results) if i not in fed]

    def address(self, access: cmd.Access, core: cmd.Affine) -> cmd.Affine:
        """Where an access starts at place 0: in the arena, or else in its constant."""
        if (memory := cmd.memory_of(access.buffer)) == "weights":
            return access.offset
        start = access.offset.plus(self.memories.start(memory) + self.offsets[access.buffer])
        if memory != "local":
            return start
        depths, pitch = range(max(len(start.steps), len(core.steps))), self.memories.local
        steps = [start.step(depth) + core.step(depth) * pitch for depth in depths]
        return cmd.Affine.of(start.start + core.start * pitch, steps)

    def region(self, buffer: Value) -> Region:
        """Where a buffer lies in the arena."""
        memory, size, _ = cmd.buffer_of(buffer)
        return Region(self.memories.start(memory) + self.offsets[buffer], size)

    def _lay_out(self, allocs: list[cmd.Alloc], is_draft: bool) -> Memories:
        planned = placement.read(self.function.op, placement.ARENA) or (0,)
        ends = {"main": planned[0], "shared": 0, "local": 0, "stream": 0}
        alignment = self.target.alignment
        for op in sorted(allocs, key=lambda op: op.offset is None):
            if op.offset is None and not is_draft:
                raise error_at(op, "has no offset; run assign-addresses")
            buffer = cmd.buffer_of(op.result)
            end = ends[buffer.memory]
            self.offsets[op.result] = at = (
                end + -end % alignment if op.offset is None else op.offset
            )
            ends[buffer.memory] = max(end, at + buffer.nbytes)
        cores = [op.call.engine.core.extremes(op.loops)[1] for op in self.commands]
        stream = ends.pop("stream")
        sizes = [end + -end % alignment for end in ends.values()]
        main, shared, local = sizes if any(sizes[1:]) else ends.values()
        return Memories(main, shared, local, max(cores, default=0) + 1, stream)

    def _argument(self, value: Value) -> Region:
        if not isinstance(op := value.get_user_of_unique_use(), cmd.Input):
            raise error_at(self.function.op, "each argument needs one cmd.input")
        return self.region(op.result)

    def _result(self, value: Value) -> Region:
        if not isinstance(value.owner, cmd.Output):
            raise error_at(self.function.terminator, "each result comes from a cmd.output")
        return self.region(value.owner.buffer)


def _require_commands(ops: list[Operation]) -> None:
    for op in ops:
        if not isinstance(op, cmd.CmdOp):
            raise error_at(op, "cannot stand among commands; lower it to cmd ops")
        if isinstance(op, cmd.Holder):
            _require_commands(list(op.body.ops))
