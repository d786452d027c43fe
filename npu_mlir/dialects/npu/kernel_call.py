"""How an op names its kernel and that kernel's parameters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from npu_mlir.numerics.quantization import Array
from npu_mlir.runtime import parameters


class KernelCall(NamedTuple):
    """The kernel's inputs are the op's operands, and then the `tables`."""

    kernel: str
    parameters: Any
    tables: Sequence[Array] = ()

    @classmethod
    def of(cls, kernel: str, tables: Sequence[Array] = (), **fields: Any) -> "KernelCall":
        """With the fields of the kernel's C struct by name, less its tensors."""
        return cls(kernel, parameters.of_kernel(kernel)(**fields), tables)
