"""The working memory that kernels need from their caller."""

from xdsl.ir import Operation

from npu_mlir.targets.target import Target


def scratch_bytes(op: Operation, target: Target) -> int:
    """The portable kernels need none."""
    return 0
