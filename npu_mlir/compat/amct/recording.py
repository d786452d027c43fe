"""Makes a record from a model's weights, and from what its layers were seen to read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from npu_mlir.compat.amct.config import LayerConfig
from npu_mlir.data.record_file import LayerRecord
from npu_mlir.diagnostics import CompileError, silenced, suggest
from npu_mlir.dialects import quant
from npu_mlir.ir.function import Function
from npu_mlir.ir.locations import layer_name
from npu_mlir.numerics.ascend import min_max_scales
from npu_mlir.numerics.histogram import Extremes
from npu_mlir.numerics.quantization import Quant
from npu_mlir.passes.pipeline.pipelines import Simplify
from npu_mlir.passes.quantize.apply_record import (
    RecordInputs,
    quantizable_layers,
    recorded_products,
)
from npu_mlir.passes.quantize.gather import gather, samples_for

Configs = Mapping[str, LayerConfig]


def layer_types(module: ModuleOp) -> dict[str, str]:
    layers = quantizable_layers(Function.main(module))
    return {layer_name(op): op.name.removeprefix("tf.") for op in layers}


def record_weights(module: ModuleOp, configs: Configs) -> dict[str, LayerRecord]:
    """Each layer's record but for its input, with the weights as a compilation will fold them."""
    known = layer_types(module)
    for name in configs:
        if name not in known:
            raise CompileError(f"the config's '{name}' cannot be quantized; {suggest(name, known)}")
    function = Function.main(module.clone())
    record = {name: LayerRecord(1, 0) for name in configs}

    def measure(skip_fusion: bool) -> None:
        for name, op in recorded_products(function, configs):
            weights, config = quant.real_constant(op.filter), configs[name]
            if weights is not None and config.skip_fusion == skip_fusion:
                scales = min_max_scales(weights, config.channel_wise and weights.ndim == 4)
                record[name] = LayerRecord(1, 0, tuple(scales.tolist()), skip_fusion)

    measure(skip_fusion=True)
    with silenced():
        RecordInputs(record).run(function)
        Simplify().run(function)
    measure(skip_fusion=False)
    return record


def record_input(name: str, layer: LayerRecord, config: LayerConfig, seen: Extremes) -> LayerRecord:
    if not np.isfinite([seen.least, seen.most]).all():
        raise CompileError("its input is not finite; check the data's preprocessing", layer=name)
    seen.settle()
    span = config.estimator.estimate(seen)
    if span.low == span.high:
        return layer
    element = Quant.covering(span.low, span.high, "int8", config.estimator.symmetric)
    return replace(layer, scale_d=element.scale, offset_d=element.zero_point)


def calibrate(module: ModuleOp, configs: Configs, data: Any) -> dict[str, LayerRecord]:
    """The whole record, from samples that our own engine runs."""
    record, function = record_weights(module, configs), Function.main(module)
    inputs = {layer_name(op): op.input for op in quantizable_layers(function)}
    watched = [(inputs[name], config.estimator.statistic()) for name, config in configs.items()]
    seen = gather(function, samples_for(function, data), watched, label="calibrating")
    return {
        name: record_input(name, record[name], config, own)
        for (name, config), own in zip(configs.items(), seen, strict=True)
    }
