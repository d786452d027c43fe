"""The `assign-engines` pass."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.ir import Block, Operation

from npu_mlir.diagnostics import CompileError, note, warn
from npu_mlir.dialects import npu
from npu_mlir.dialects.npu import schedule
from npu_mlir.dialects.npu.placement import viewed
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.ir.op import TensorOp
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import shape_of
from npu_mlir.passes.pipeline.set_target import use_target
from npu_mlir.targets import Target, TargetLike
from npu_mlir.targets.limits import engine_for

NAMES_SHOWN = 4


@dataclass(frozen=True)
class AssignEngines(Pass):
    """Gives each npu op to the matrix engine, the vector engine or, failing those, the host CPU.

    Casts of the model's own inputs and outputs may run on the host even without `cpu_fallback`.
    """

    name = "assign-engines"
    target: TargetLike | None = None
    cpu_fallback: bool = True
    small_channel: bool = False

    def run(self, function: Function) -> None:
        target, refused = use_target(function, self.target), []
        if target.npu is None:
            raise CompileError(f"{self.name}: target '{target.name}' has no NPU; name one that has")
        narrow = self.small_channel and "small_channel" in target.features
        if self.small_channel and not narrow:
            warn(f"small_channel has no effect: {target.name} has no such mode")
        for op in function.walk():
            if not isinstance(op, TensorOp) or isinstance(op, npu.Constant | npu.View):
                continue
            objection = target.objection(op) or ""
            engine = "host" if objection else engine_for(op)
            schedule.set_text(op, schedule.ENGINE, engine)
            schedule.set_text(op, schedule.FALLBACK, objection)
            is_small = narrow and engine == "matrix" and _has_few_channels(op)
            schedule.set_text(op, schedule.MODE, schedule.SMALL_CHANNEL if is_small else "")
            if objection and not casts_an_end(op, function):
                refused.append(op)
        is_sparse = any(isinstance(op, npu.Conv) and op.is_sparse for op in function.walk())
        if is_sparse and "sparsity" not in target.features:
            note(f"{target.name} has no 2:4 mode, so sparsity saves bytes but no matrix time")
        report_fallbacks(refused, target, self.cpu_fallback)


def report_fallbacks(ops: Sequence[Operation], target: Target, allowed: bool) -> None:
    """One line for each reason, as notes, or all together as an error."""
    layers = defaultdict(list)
    for op in ops:
        layers[op.name, schedule.text(op, schedule.FALLBACK)].append(layer_name(op) or op.name)
    lines = [f"{_some(names)} ({kind}): {reason}" for (kind, reason), names in layers.items()]
    if lines and not allowed:
        raise CompileError(
            f"the NPU of {target.name} cannot run {'; '.join(lines)}; allow cpu_fallback, "
            "or change the model",
            location=ops[0].location,
        )
    for line in lines:
        note(f"the host CPU of {target.name} runs {line}")


def _some(layers: Sequence[str]) -> str:
    names = list(dict.fromkeys(layers))
    shown = ", ".join(f"'{name}'" for name in names[:NAMES_SHOWN])
    return shown + (f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else "")


def _has_few_channels(op: TensorOp) -> bool:
    if isinstance(op, npu.AippConv):
        return True
    is_dense = isinstance(op, npu.Conv) and not isinstance(op, npu.Depthwise) and op.groups == 1
    return is_dense and shape_of(op.operands[0])[-1] <= schedule.SMALL_CHANNELS


def casts_an_end(op: TensorOp, function: Function) -> bool:
    if not isinstance(op, npu.Convert):
        return False
    source = viewed(op.input).owner
    is_first = isinstance(source, Block) and source is function.body
    return is_first or any(viewed(value) is op.result for value in function.returned)
