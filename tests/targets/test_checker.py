from dataclasses import replace

import pytest
from npu_support import TINY, checked_program, compiled, conv_chain

from npu_mlir import CompileError
from npu_mlir.codegen.checker import check_program
from npu_mlir.runtime.commands import HOST, Call, Engine, Signal, Wait, unroll
from npu_mlir.targets import load_target

NPU = load_target(TINY).npu


@pytest.fixture(scope="module")
def program():
    """Two layers on two cores, double-buffered, with no loops left."""
    graph, samples = conv_chain(side=8, channels=(8, 8, 8), kernel=1)
    rolled = checked_program(compiled(graph, calibration=samples, integer_io=True, cores=2))
    return replace(rolled, run=list(unroll(rolled.run)))


def changed(program, index, *steps):
    return replace(program, run=[*program.run[:index], *steps, *program.run[index + 1 :]])


def first(program, kind):
    return next(
        (i, s) for i, s in enumerate(program.run) if isinstance(s, Call) and s.engine.kind == kind
    )


def test_removing_any_one_signal_or_wait_fails(program):
    indices = [index for index, step in enumerate(program.run) if not isinstance(step, Call)]
    assert len(indices) > 40
    for index in indices[::2]:
        with pytest.raises(CompileError, match=r"deadlock|never waits"):
            check_program(changed(program, index), NPU)


@pytest.mark.parametrize(
    ("source", "to"),
    [
        (Engine("load"), Engine("matrix")),
        (Engine("matrix"), Engine("load")),
        (Engine("matrix"), Engine("store")),
        (Engine("store"), Engine("matrix")),
        (HOST, Engine("load", 1)),
        (Engine("store", 1), HOST),
    ],
    ids=str,
)
def test_removing_both_halves_of_a_synchronization_shows_the_race(source, to):
    graph, samples = conv_chain(side=16, channels=(8, 8, 8))
    program = checked_program(compiled(graph, calibration=samples, integer_io=True, cores=2))
    steps = [
        step for step in unroll(program.run) if step not in (Signal(source, to), Wait(to, source))
    ]
    with pytest.raises(CompileError, match=r"layer 'conv\d': \w+ on \w+ races with"):
        check_program(replace(program, run=steps), NPU)


def test_waiting_before_signalling_is_a_deadlock(program):
    with pytest.raises(CompileError, match="in turn waits"):
        check_program(replace(program, run=[program.run[-1], *program.run[:-1]]), NPU)


@pytest.mark.parametrize("figure", ["local", "shared"])
def test_a_smaller_buffer_fails(program, figure):
    size = getattr(program.memories, figure)
    with pytest.raises(CompileError, match=f"takes {size} bytes of .*{figure}"):
        check_program(program, replace(NPU, **{f"{figure}_bytes": size - 1}))
    with pytest.raises(CompileError, match=r"leave its buffer|another core"):
        check_program(
            replace(program, memories=program.memories._replace(**{figure: size - 8})), NPU
        )


def test_a_slot_that_is_a_byte_short_fails(program):
    index, call = first(program, "matrix")
    short = replace(call, output=replace(call.output, size=call.output.size - 1))
    with pytest.raises(CompileError, match="leave its buffer in local0"):
        check_program(changed(program, index, short), NPU)


def test_a_missing_load_fails(program):
    with pytest.raises(CompileError, match="reads on-chip bytes that nothing has written"):
        check_program(changed(program, first(program, "load")[0]), NPU)
