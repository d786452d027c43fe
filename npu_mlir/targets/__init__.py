"""Machine descriptions. A target is a data file, and no pass asks for a chip by name."""

from npu_mlir.targets.target import Target, builtin_targets, load_target, target_of

__all__ = ["Target", "builtin_targets", "load_target", "target_of"]
