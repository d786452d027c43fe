"""Proves that a program gives the results that its commands say, however its engines are timed.

The checks see only the commands, and nothing of the lifetimes and schedules that made them.
"""

from npu_mlir.diagnostics import CompileError
from npu_mlir.program.checks.bounds import check_bounds, check_capacities
from npu_mlir.program.checks.overlap import check_overlap
from npu_mlir.program.checks.races import check_races
from npu_mlir.program.checks.streams import check_streams
from npu_mlir.program.checks.trace import Trace
from npu_mlir.program.layout import Program


def check_program(program: Program) -> None:
    """Raises a CompileError that names the first fault found."""
    check_capacities(program)
    check_bounds(program)
    check_streams(program)
    try:
        _check(trace := Trace(program, abridges=True))
    except CompileError:  # an abridged loop can show a fault that the real one does not have
        if not trace.can_be_unabridged:
            raise
        _check(Trace(program, abridges=False))


def _check(trace: Trace) -> None:
    check_races(trace)
    check_overlap(trace)
