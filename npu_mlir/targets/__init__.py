"""Machine descriptions. A target is data, and no pass asks for a chip by name."""

from npu_mlir.targets.npu import Npu
from npu_mlir.targets.target import Target, TargetLike
from npu_mlir.targets.target_file import (
    builtin_targets,
    load_target,
    named_target,
    record_target,
    target_of,
)

__all__ = [
    "Npu",
    "Target",
    "TargetLike",
    "builtin_targets",
    "load_target",
    "named_target",
    "record_target",
    "target_of",
]
