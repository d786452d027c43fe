"""Tools for the tests of passes, ours and others'."""

from npu_mlir.testing.random_graphs import random_inputs, random_module

__all__ = ["random_inputs", "random_module"]
