"""The `quantize` pipeline: which of the accuracy passes run at each effort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from npu_mlir.data import Replay
from npu_mlir.diagnostics import note
from npu_mlir.ir.passes import Pass, Pipeline
from npu_mlir.passes.export.expand_for_tflite import ExpandForTflite
from npu_mlir.passes.pipeline.io_types import IoType, names_bytes
from npu_mlir.passes.pipeline.per_layer import PerLayer
from npu_mlir.passes.quantize.calibrate import Calibrate
from npu_mlir.passes.quantize.choose_weights import ChooseWeights
from npu_mlir.passes.quantize.clip_inputs import ClipInputs
from npu_mlir.passes.quantize.deepen_masks import DeepenMasks
from npu_mlir.passes.quantize.equalize import Equalize
from npu_mlir.passes.quantize.gather import Jobs
from npu_mlir.passes.quantize.insert_quant import InsertQuant
from npu_mlir.passes.quantize.prepare_softmax import PrepareSoftmax
from npu_mlir.passes.quantize.quantize_tables import QuantizeTables
from npu_mlir.passes.quantize.reconstruct import Reconstruct
from npu_mlir.passes.quantize.rotate_tokens import RotateTokens
from npu_mlir.passes.quantize.round_weights import RoundWeights
from npu_mlir.passes.quantize.scale_tokens import ScaleTokens
from npu_mlir.passes.quantize.split_inputs import SplitInputs

# Billions of multiply-accumulates for each reading of the data but that for the ranges.
NORMAL_BUDGET = 150.0


@dataclass(frozen=True)
class Quantize(Pipeline):
    """From a simplified float model to one with casts. The options are those of `compile`.

    With `keep_inputs`, nothing is put between an input and its first layer, as camera bytes need.
    `wide` and `float_ends` are those of `insert-quant`. With `tokens`, a transformer gets the
    passes that need a CPU's floats. Without `reconstruct`, the effort high trains nothing.
    """

    name = "quantize"
    data: str | Any = None
    table: str | None = None
    precision: Literal["int8", "int16", "fp32"] = "int8"
    layer_precision: PerLayer = None
    integer_io: bool = False
    effort: Literal["quick", "normal", "high"] = "normal"
    estimator: str | None = None
    layer_estimator: PerLayer = None
    equalize: bool | None = None
    weight_rounding: Literal["nearest", "bias", "compensate"] | None = None
    keep_inputs: bool = False
    jobs: Jobs = 1
    wide: bool = True
    float_ends: bool = True
    tokens: bool = False
    weight_bits: int = 8
    weight_limit: int | None = None
    weight_scales: Literal["block", "channel"] | None = None
    wide_share: float = 0.1
    compress_layers: str | Sequence[str] = "all"
    reconstruct: bool = True
    io_type: IoType = None

    def stages(self) -> Iterator[Pass]:
        if self.integer_io and self.precision == "int8":
            yield ExpandForTflite()
        data = None if self.data is None else Replay(self.data)
        table = self.table if data is None else None
        yield PrepareSoftmax(self.integer_io, data, table, NORMAL_BUDGET, self.jobs)
        if data is not None:
            yield from self._from_data(data)
        elif self.table is not None and self.effort != "quick":
            note(
                f"{self.table} holds only ranges, so equalization, compensated rounding and bias "
                "correction are off; give calibration data to have them"
            )
        yield InsertQuant(
            table,
            self.precision,
            self.integer_io,
            self.wide,
            self.layer_precision,
            self.float_ends,
            io_type=self.io_type,
        )
        if data is not None and self._scales_tokens:
            yield DeepenMasks()
        if self.float_ends and not self.integer_io and self.precision != "fp32":
            yield QuantizeTables(self.layer_precision)

    @property
    def _equalizes(self) -> bool:
        return self.effort != "quick" if self.equalize is None else self.equalize

    @property
    def _scales_tokens(self) -> bool:
        return self._equalizes and self.tokens and self.precision == "int8" and not self.integer_io

    def _from_data(self, data: Replay) -> Iterator[Pass]:
        is_quick, is_high = self.effort == "quick", self.effort == "high"
        budget = None if is_high else NORMAL_BUDGET
        estimator = self.estimator or ("minmax" if is_quick else "mse:4")
        calibrate = Calibrate(data, self.table, estimator, self.layer_estimator, jobs=self.jobs)
        has_free_inputs = self.estimator is None and not self.keep_inputs
        # The scale of an integer input is part of the model's interface.
        calibrate = replace(
            calibrate, headroom=has_free_inputs and not self.integer_io, io_type=self.io_type
        )
        narrows = self.weight_bits == 4 or self.weight_limit is not None
        # Splitting needs floats before the first layer, and doubles that layer's weights.
        splits = not (self.integer_io or narrows)
        if self._equalizes:
            if self.table:  # it must fit the model as a later compile will find it
                yield calibrate
            clips_floats = not splits and self.precision == "int8"
            if has_free_inputs and (clips_floats or names_bytes(self.io_type)):
                yield ClipInputs(
                    data,
                    layer_estimator=self.layer_estimator,
                    budget=budget,
                    layer_precision=self.layer_precision,
                    integer_io=self.integer_io,
                    io_type=self.io_type,
                    floats=clips_floats,
                )
            if self._scales_tokens:
                yield RotateTokens(
                    data, layer_precision=self.layer_precision, budget=budget, jobs=self.jobs
                )
                yield ScaleTokens(self.layer_precision, self.layer_estimator)
            precision: Literal["int8", "int16"] = "int16" if self.precision == "int16" else "int8"
            yield Equalize(
                data,
                precision,
                self.integer_io,
                self.keep_inputs,
                budget=budget,
                jobs=self.jobs,
                io_type=self.io_type,
            )
            calibrate = replace(calibrate, table=None)
        yield calibrate
        if self._equalizes and self.precision == "int8" and splits and not self.keep_inputs:
            yield SplitInputs(
                data,
                layer_precision=self.layer_precision,
                budget=budget,
                jobs=self.jobs,
                io_type=self.io_type,
            )
        rounding = self.weight_rounding or ("nearest" if is_quick else "compensate")
        if narrows:
            scales = self.weight_scales or ("channel" if self.integer_io else "block")
            shares = self.weight_limit, self.wide_share
            yield ChooseWeights(data, *shares, scales, self.compress_layers, self.layer_precision)
        if narrows or rounding != "nearest":
            trains = is_high and self.reconstruct and rounding == "compensate"
            weights = (Reconstruct if trains else RoundWeights)(
                data,
                rounding == "compensate",
                rounding != "nearest",
                precision=self.precision,
                layer_precision=self.layer_precision,
                budget=budget,
                jobs=self.jobs,
                exact_inputs=self.keep_inputs,
            )
            if isinstance(weights, Reconstruct):
                weights = replace(
                    weights, estimator=self.estimator, layer_estimator=self.layer_estimator
                )
            yield replace(weights, rows=32768, widest=2400, tries=64) if is_high else weights
