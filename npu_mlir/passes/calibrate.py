"""The `calibrate` pass."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npu_mlir.data import open_samples, progress
from npu_mlir.diagnostics import CompileError
from npu_mlir.dialects import quant
from npu_mlir.files import write_files
from npu_mlir.ir.function import Function
from npu_mlir.ir.interpreter import Interpreter
from npu_mlir.ir.passes import Pass
from npu_mlir.ir.types import Value, type_of
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.ranges import Range
from npu_mlir.passes.calibration_table import format_table


@dataclass(frozen=True)
class Calibrate(Pass):
    """Runs `data` through the model, one sample at a time, and records each tensor's range.

    The ranges stay on the function for `insert-quant`, and also go to the file `table` if given.
    """

    name = "calibrate"
    data: str | Any
    table: str | None = None

    def run(self, function: Function) -> None:
        names = function.value_names()
        ranges: dict[Value, Range] = {}

        def observe(value: Value, array: Array) -> None:
            if array.dtype.kind != "f" or not array.size:
                return
            if not np.isfinite(ends := (array.min(), array.max())).all():
                raise CompileError(
                    "is not finite on the calibration data; check its preprocessing",
                    layer=names[value],
                )
            seen = Range.from_numbers([float(str(end)) for end in ends])
            ranges[value] = ranges.get(value, seen).union(seen)

        types = {name: type_of(value) for name, value in function.inputs.items()}
        samples = open_samples(self.data, {n: (t.shape, t.dtype) for n, t in types.items()})
        interpreter = Interpreter(function)
        for sample in progress(samples, "calibrating"):
            interpreter.run(sample, observe)
        rows = {name: ranges[value] for value, name in names.items() if value in ranges}
        function.op.attributes[quant.RANGES] = quant.Ranges(tuple(rows.items()))
        if self.table:
            write_files({Path(self.table): format_table(rows).encode()})
