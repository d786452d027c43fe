"""The `set-target` pass, and how other passes come by their target."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from xdsl.passes import ModulePass

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import cmd
from npu_mlir.dialects.npu import placement, schedule
from npu_mlir.ir.function import Function
from npu_mlir.ir.passes import Pass
from npu_mlir.targets import Target, TargetLike, load_target, named_target, record_target, target_of


@dataclass(frozen=True)
class SetTarget(Pass):
    """Names the function's target, which later passes read. A function without one is for `host`.

    A memory plan or a schedule that was made for another target is dropped. The `target` option of
    any other pass does the same, before that pass runs.
    """

    name = "set-target"
    target: TargetLike

    def run(self, function: Function) -> None:
        old, new = named_target(function), load_target(self.target)
        if old is not None and old != new:
            if cmd.is_lowered(function):
                raise CompileError(
                    f"these commands were made for {old.name}, and cannot change their target; "
                    "start from the npu ops or the source model"
                )
            placement.forget(function.op, *schedule.MARKS)
        record_target(function, new)


def use_target(function: Function, given: TargetLike | None) -> Target:
    """The function's target, once a pass's `target` option has had its say."""
    if given is not None:
        SetTarget(given).run(function)
    return target_of(function)


def with_targets(passes: Iterable[Any], target: TargetLike | None) -> Iterator[ModulePass]:
    """A `compile` chooses its passes by the target that a function will have when it starts."""
    for stage in passes:
        if type(stage).__module__.startswith("npu_mlir."):
            target = getattr(stage, "target", None) or target
        yield replace(stage, target=target) if stage.name == "compile" else stage
