"""How accurate the user wants a model to be."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

from npu_mlir.api.model import Model
from npu_mlir.diagnostics import CompileError

Metric = Callable[[Model], float]


@dataclass(frozen=True)
class Goal:
    """A least SQNR for every output, a least value of the user's metric, or both."""

    target_sqnr: float | None = None
    metric: Metric | None = None
    target_metric: float | None = None

    def __post_init__(self) -> None:
        for name in ("target_sqnr", "target_metric"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
                raise CompileError(f"{name} cannot be {value!r}; give a finite number")
        if (self.metric is None) != (self.target_metric is None):
            raise CompileError("metric and target_metric go together; give both")
        if self.metric is not None and not callable(self.metric):
            raise CompileError("metric must be a function from a compiled model to a number")

    def __bool__(self) -> bool:
        return self.target_sqnr is not None or self.metric is not None
