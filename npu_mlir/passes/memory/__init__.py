"""Passes that lower the RAM that a model needs, without changing a byte of its results."""

from npu_mlir.passes.memory.arena import Arena
from npu_mlir.passes.memory.lifetimes import Lifetimes

__all__ = ["Arena", "Lifetimes"]
