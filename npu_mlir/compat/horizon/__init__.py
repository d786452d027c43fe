"""The five calls of horizon_plugin_pytorch.quantization, on PyTorch modules."""

from npu_mlir.compat.horizon.calls import (
    check_model,
    compile_model,
    export_hbir,
    perf_model,
    visualize_model,
)
from npu_mlir.compat.horizon.march import March, get_march, set_march

__all__ = [
    "March",
    "check_model",
    "compile_model",
    "export_hbir",
    "get_march",
    "perf_model",
    "set_march",
    "visualize_model",
]
