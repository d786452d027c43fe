"""The `tie-tables` pass."""

from dataclasses import dataclass

import numpy as np

from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.rewrite import rewrite
from npu_mlir.ir.types import Value, shape_of
from npu_mlir.passes.simplify.matching import float_constant


@dataclass(frozen=True)
class TieTables(Pass):
    """Makes an embedding read the weights of the dense layer that has the same ones.

    No later pass rescales, prunes or compensates such weights, so they are stored once.
    """

    name = "tie-tables"

    def run(self, function: Function) -> None:
        def tie(op: tf.GatherV2, b: tf.Builder) -> Value | None:
            table = float_constant(op.input)
            if table is None or op.axis or constant_value(op.indices) is not None:
                return None
            for dense in function.walk():
                if not isinstance(dense, tf.MatMul) or shape_of(dense.filter) != table.T.shape:
                    continue
                weights = float_constant(dense.filter)
                if weights is not None and np.array_equal(weights, table.T):
                    filter = tf.Builder(function.body.first_op or op).constant(weights)
                    dense.filter.replace_all_uses_with(filter)
                    return b.move_axis(b.gather(filter, op.indices, 1), 0, -1)
            return None

        rewrite(function, tie)


def is_tied(op: tf.Linear) -> bool:
    return any(isinstance(use.operation, tf.GatherV2) for use in op.filter.uses)
