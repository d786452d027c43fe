"""Which constants are embedding tables, and so count as weights."""

from collections.abc import Iterator

import numpy as np

from npu_mlir.dialects import movement
from npu_mlir.ir.function import Function
from npu_mlir.ir.loop import Loop
from npu_mlir.ir.op import TensorOp, constant_value
from npu_mlir.ir.reachability import reachable
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array

SHORTEST_ENTRY = 16
LEAST_SIZE = 4096
LARGEST_WEIGHT = 1000  # beyond it, a table holds masks or positions


def embeddings(function: Function) -> dict[movement.Gather, Array]:
    """The gathers that look up floats by data for a product to read, each with its table."""
    tables = {
        op: table
        for op in function.walk()
        if isinstance(op, movement.Gather)
        if (table := _table(op)) is not None
    }
    return {op: table for op, table in tables.items() if _feeds_products(op.result)}


def _table(op: movement.Gather) -> Array | None:
    table = constant_value(op.input)
    if table is None or table.dtype != np.float32 or constant_value(op.indices) is not None:
        return None
    is_large = table.size >= max(LEAST_SIZE, SHORTEST_ENTRY * table.shape[op.axis])
    return (
        table
        if is_large and -LARGEST_WEIGHT < table.min() <= table.max() < LARGEST_WEIGHT
        else None
    )


def _feeds_products(value: Value) -> bool:
    def results(source: Value) -> Iterator[Value]:
        for reader in (use.operation for use in source.uses):
            yield from reader.results if not _is_product(source) else ()
            yield from reader.body.args if isinstance(reader, Loop) else ()

    return any(map(_is_product, reachable([value], results)))


def _is_product(value: Value) -> bool:
    return isinstance(value.owner, TensorOp) and value.owner.macs > 0
