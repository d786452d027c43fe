"""Which layers can be made 2:4, and which of them are worth it."""

from collections import defaultdict

from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import tf
from npu_mlir.ir.function import Function
from npu_mlir.ir.op import constant_value
from npu_mlir.ir.types import Value, shape_of, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.sparsity import group_count, is_2of4
from npu_mlir.passes.simplify.tie_tables import is_tied


def has_plain_weights(op: tf.Linear) -> bool:
    """Whether it is a convolution or a dense layer with float constants of its own."""
    is_known = all(constant_value(value) is not None for value in op.operands[1:])
    return isinstance(op, tf.Conv2D | tf.MatMul) and is_known and op.macs > 0 and not is_tied(op)


def filter_of(op: tf.Linear) -> Array:
    filter = constant_value(op.filter)
    assert filter is not None
    return filter


def is_sparse(op: tf.Linear) -> bool:
    return is_2of4(filter_of(op).swapaxes(-1, -2))


def layers_to_prune(function: Function, dense_share: float, dense_work: float) -> list[tf.Linear]:
    """All that can be, but for the smallest, until so much of the weights or work is dense.

    Pruning a small layer costs about as much accuracy as pruning a large one, and saves far less.
    """
    if not isinstance(dense_share, int | float) or not 0 <= dense_share < 1:
        raise CompileError(
            f"dense_share cannot be {dense_share!r}; give a number from 0 to below 1"
        )
    users: dict[Value, list[tf.Linear]] = defaultdict(list)
    for op in function.walk():
        if isinstance(op, tf.Linear):
            users[op.filter].append(op)
    size = {filter: type_of(filter).size for filter in users}
    work = {filter: sum(op.macs for op in ops) for filter, ops in users.items()}
    spare_size, spare_work = dense_share * sum(size.values()), dense_work * sum(work.values())
    pruned = []
    for filter in sorted(users, key=lambda filter: (_can_shrink(users[filter]), size[filter])):
        can_shrink = _can_shrink(users[filter])
        if can_shrink and is_sparse(users[filter][0]):
            continue
        if can_shrink and (size[filter] > spare_size or work[filter] > spare_work):
            pruned += users[filter]
        else:
            spare_size, spare_work = spare_size - size[filter], spare_work - work[filter]
    return pruned


def _can_shrink(users: list[tf.Linear]) -> bool:
    """Below four input channels, as in the first layer of an image model, there is no group."""
    depth = shape_of(users[0].filter)[-2]
    return all(map(has_plain_weights, users)) and depth >= 4 and 2.5 * group_count(depth) < depth
