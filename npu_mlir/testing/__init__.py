"""Tools for the tests of passes, ours and others'."""

from npu_mlir.testing.numerics import NumericsChanged, check_numerics
from npu_mlir.testing.random_graphs import random_inputs, random_module
from npu_mlir.testing.reduction import reduce_module

__all__ = ["NumericsChanged", "check_numerics", "random_inputs", "random_module", "reduce_module"]
