"""A cmd function as a machine takes it: its layout, checks, timing, bytes and evaluation."""

from npu_mlir.program.layout import Memories, Program

__all__ = ["Memories", "Program"]
