"""Allocators over plain buffers. Nothing here knows the IR."""

from npu_mlir.memory.allocator import allocate
from npu_mlir.memory.problem import Buffer, find_overlap, lower_bound

__all__ = ["Buffer", "allocate", "find_overlap", "lower_bound"]
