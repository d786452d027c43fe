"""The checks of commands, on real programs with one thing taken away."""

from dataclasses import replace

import pytest
from npu_support import checked_program, compiled, conv_chain
from xdsl.rewriter import Rewriter

from npu_mlir import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.ir.function import Function
from npu_mlir.program import Program
from npu_mlir.program.checks import check_program


@pytest.fixture(scope="module")
def lowered():
    """Two layers on two cores, double-buffered."""
    graph, samples = conv_chain(side=16, channels=(8, 8, 8))
    module = compiled(graph, calibration=samples, integer_io=True, cores=2)
    return checked_program(module).function.module


def check_without(module, is_unwanted):
    function = Function.main(module.clone())
    unwanted = [op for index, op in enumerate(function.walk()) if is_unwanted(index, op)]
    assert unwanted
    for op in unwanted:
        Rewriter.erase_op(op)
    check_program(Program(function))


def test_removing_any_one_signal_or_wait_fails(lowered):
    ops = enumerate(Function.main(lowered).walk())
    indices = [index for index, op in ops if isinstance(op, cmd.Synchronization)]
    assert len(indices) > 40
    for gone in indices[::11]:
        with pytest.raises(CompileError, match=r"deadlock|never waits"):
            check_without(lowered, lambda index, _, gone=gone: index == gone)


@pytest.mark.parametrize(
    "pair",
    ["load matrix", "matrix load", "matrix store", "store matrix", "host load", "store host"],
)
def test_removing_both_halves_of_a_synchronization_shows_the_race(lowered, pair):
    def is_a_half(_, op):
        kinds = (
            [engine.kind for engine in op.engines] if isinstance(op, cmd.Synchronization) else []
        )
        return kinds[:: 1 if isinstance(op, cmd.Signal) else -1] == pair.split()

    with pytest.raises(CompileError, match=r"layer 'conv\d': npu.conv: \w+ on \S+ races with"):
        check_without(lowered, is_a_half)


@pytest.mark.parametrize("figure", ["local", "shared"])
def test_a_smaller_memory_fails(lowered, figure):
    size = getattr((program := Program(Function.main(lowered))).memories, figure)
    npu = replace(program.target.npu, **{f"{figure}_bytes": size - 1})
    program.target = replace(program.target, npu=npu)
    with pytest.raises(CompileError, match=f"take {size} bytes of .*{figure}"):
        check_program(program)


def test_a_missing_load_fails(lowered):
    first = next(
        i for i, op in enumerate(Function.main(lowered).walk()) if isinstance(op, cmd.Copy)
    )
    with pytest.raises(CompileError, match=r"reads bytes of .* that nothing has written"):
        check_without(lowered, lambda index, _: index == first)
