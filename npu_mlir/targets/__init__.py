"""Machine descriptions. A target is a data file, and no pass asks for a chip by name."""

from npu_mlir.targets.npu import Npu
from npu_mlir.targets.target import Target
from npu_mlir.targets.target_file import builtin_targets, load_target, target_of

__all__ = ["Npu", "Target", "builtin_targets", "load_target", "target_of"]
