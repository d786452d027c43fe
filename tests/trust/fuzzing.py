"""How many seeded cases the tests in this folder try, and which."""

import os


def seeds(count):
    """NPU_MLIR_FUZZ multiplies the count, and NPU_MLIR_SEED is the first seed."""
    first = int(os.environ.get("NPU_MLIR_SEED", 0))
    return range(first, first + count * int(os.environ.get("NPU_MLIR_FUZZ", 1)))
