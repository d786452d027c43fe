"""The `lower-to-cmd` pipeline, and the way from IR of either level to a checked program."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass, Pipeline
from npu_mlir.ir.verifier import verify
from npu_mlir.passes.commands.assign_addresses import AssignAddresses
from npu_mlir.passes.commands.bufferize import Bufferize, bufferized
from npu_mlir.passes.commands.choose_kernels import ChooseKernels
from npu_mlir.passes.commands.double_buffer import DoubleBuffer
from npu_mlir.passes.commands.hoist_loads import HoistLoads
from npu_mlir.passes.commands.pack_weights import PackWeights
from npu_mlir.passes.commands.synchronize import Synchronize
from npu_mlir.passes.commands.tile_loops import TileLoops
from npu_mlir.program import Program
from npu_mlir.program.backend import Backend, backend_of
from npu_mlir.program.checks import check_program
from npu_mlir.targets import target_of


@dataclass(frozen=True)
class LowerToCmd(Pipeline):
    """From placed npu ops to commands. It has no options, since the marks hold every decision."""

    name = "lower-to-cmd"

    def stages(self) -> Iterator[Pass]:
        yield from (Bufferize(), TileLoops(), DoubleBuffer(), HoistLoads())
        yield from (Synchronize(), AssignAddresses())


def program_of(function: Function) -> Program:
    """Commands are taken as they stand. Placed npu ops are lowered, into a module of its own."""
    if backend := backend_of(function):
        return _instructions(function, backend)
    if not cmd.is_lowered(function):
        function = Function.main(ModuleOp([bufferized(function)]))
        LowerToCmd().run(function)
        verify(function.module)
    check_program(program := Program(function))
    return program


def _instructions(function: Function, backend: Backend) -> Program:
    if not (cmd.is_lowered(function) and backend.is_finished(function)):
        function = Function.main(function.module.clone())
        for stage in (Bufferize(), *backend.lowering()):
            stage.run(function)
        verify(function.module)
    backend.check(function)
    return Program(function)


def program_for_c(function: Function, replaceable: bool = False) -> Program:
    """A copy with its kernels chosen, unless some are, and with their weights packed."""
    if backend := backend_of(function):
        raise CompileError(
            f"{target_of(function).name} runs instructions of its own, not C; emit "
            f"{' or '.join(backend.formats)}, or compile for the target portable"
        )
    own = Function.main(function.module.clone()) if cmd.is_lowered(function) else function
    program = program_of(own)
    if not any(op.call.variant for op in program.commands):
        ChooseKernels().run(program.function)
    PackWeights(replaceable).run(program.function)
    return Program(program.function)
