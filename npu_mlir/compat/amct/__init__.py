"""The post-training calls of Ascend's AMCT for TensorFlow. docs/ascend.md has the differences."""

from npu_mlir.compat.amct.calls import (
    convert_model,
    create_quant_config,
    create_quant_config_ascend,
    quantize_model,
    quantize_model_ascend,
    save_model,
    save_model_ascend,
)

__all__ = [
    "convert_model",
    "create_quant_config",
    "create_quant_config_ascend",
    "quantize_model",
    "quantize_model_ascend",
    "save_model",
    "save_model_ascend",
]
