"""Builds the instructions, temporaries and constants of steps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike

from npu_mlir.cvi import dialect as cvi
from npu_mlir.cvi.isa import bf16
from npu_mlir.cvi.isa.instructions import Instruction, Operand
from npu_mlir.cvi.isa.views import Scalar, View
from npu_mlir.dialects import cmd
from npu_mlir.ir.arrays import FrozenArray
from npu_mlir.ir.types import Value
from npu_mlir.numerics.quantization import Array
from npu_mlir.numerics.reach import Reach
from npu_mlir.runtime.parameters import Bounds
from npu_mlir.targets import Npu

Source = View | Array
"""An operand as selection first sees it. A constant has three axes, which may broadcast."""


class StepWriter:
    def __init__(self, builder: cmd.Builder, chip: Npu, is_exact: bool) -> None:
        self.is_exact = is_exact
        self.lanes, self.lane_bytes = chip.matrix_channels, cvi.lane_bytes(chip)
        self._builder, self._constants = builder, dict[FrozenArray, Value]()
        self._layer: Value | None = None

    @contextmanager
    def step(self, result: View, layer: Value | None) -> Iterator[None]:
        step, outside = self._builder.insert(cvi.Step.of(result, layer)), self._builder.at
        self._builder.at, self._layer = step.body, layer
        yield
        self._builder.at = outside

    def add(self, name: str, result: View, *inputs: Operand, **fields: int) -> View:
        return self.put(Instruction.of(name, result, *inputs, **fields))

    def put(self, instruction: Instruction) -> View:
        self._builder.insert(cvi.Command.of(instruction._replace(layer=self._layer)))
        return instruction.result

    def put_window(
        self, instruction: Instruction, reaches: Sequence[Reach], pad_value: int
    ) -> None:
        instruction = instruction.over(*reaches)
        pads = instruction.name == "max_pool" or any(
            map(instruction.get, ("top", "bottom", "left", "right"))
        )
        self.put(instruction.with_(pad_value=(pad_value & 0xFFFF) * pads))

    def temporary(self, like: View, dtype: str = "bf16", planes: int = 1) -> View:
        view = View.dense(None, like.shape[1:], dtype)
        buffer = self._builder.alloc("main", view.nbytes * planes)
        return view._replace(buffer=buffer, planes=planes, plane_stride=view.nbytes * (planes > 1))

    def constant(self, values: ArrayLike, dtype: str, shape: Sequence[int] | None = None) -> View:
        """Of three axes, broadcast to `shape`."""
        stored = bf16.bits(values) if dtype == "bf16" else np.asarray(values).astype(np.uint8)
        return self.planes(stored[None], dtype, shape)

    def planes(self, stored: Array, dtype: str, shape: Sequence[int] | None = None) -> View:
        if (
            frozen := FrozenArray(np.ascontiguousarray(stored).view(f"i{stored.itemsize}"))
        ) not in self._constants:
            self._constants[frozen] = self._builder.constant(frozen.array)
        view = View.dense(self._constants[frozen], stored.shape[1:], dtype)
        shape = (1, *(shape or stored.shape[1:]))
        axes = zip(view.shape, view.strides, shape, strict=True)
        strides = tuple(stride * (own == length) for own, stride, length in axes)
        planes = len(stored), view.nbytes * (len(stored) > 1)
        return View(view.buffer, 0, shape, strides, dtype, *planes)

    def view(self, source: Source, shape: Sequence[int], dtype: str) -> View:
        return source if isinstance(source, View) else self.constant(source, dtype, shape[-3:])

    def real(self, source: Source | float, like: View) -> Operand:
        """A float as the second input of an instruction."""
        if isinstance(source, View):
            return source
        if np.size(source) == 1:
            return Scalar(float(bf16.nearest(source).item()), "bf16")
        return self.constant(source, "bf16", like.shape[1:])

    def clamp(self, source: View, result: View, bounds: Bounds) -> None:
        """Bounds that the type itself keeps cost nothing."""
        is_float = result.dtype == "bf16"
        low, high = bounds[2:] if is_float else bounds[:2]
        least, most = (
            (-np.inf, np.inf) if is_float else (-128, 127) if result.dtype == "i8" else (0, 255)
        )
        for name, bound, matters in (("max", low, low > least), ("min", high, high < most)):
            if matters:
                limit = self.real(bound, result) if is_float else Scalar(bound, result.dtype)
                source = self.add(name, result, source, limit)
        if source != result:
            self.add("copy", result, source)
