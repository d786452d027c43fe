"""The int8 settings of NNCF and ONNX Runtime. Each writes a network's quantized file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import nncf
import onnx
from accuracy_peers import fold_onnx, quantize_onnx
from modern_networks import Network
from onnxruntime.quantization import quantize_dynamic

Setting = Callable[[Network, Path], Path]

PRODUCTS = ["Conv", "Gemm", "MatMul"]
ONLY_PRODUCTS = {
    "op_types_to_quantize": PRODUCTS,
    "extra_options": {"OpTypesToExcludeOutputQuantization": PRODUCTS},
}


def _nncf(network: Network, folder: Path, **options: object) -> Path:
    model = onnx.load(fold_onnx(network.path, network.calibration[0], folder))
    data, path = nncf.Dataset(network.calibration), folder / "nncf.onnx"
    onnx.save(nncf.quantize(model, data, subset_size=len(network.calibration), **options), path)
    return path


def _dynamic(network: Network, folder: Path) -> Path:
    """Convolutions stay in floats, as is usual for a transformer, unless they are the network."""
    model = onnx.load(fold_onnx(network.path, network.calibration[0], folder))
    is_transformer = any(node.op_type == "MatMul" for node in model.graph.node)
    del model.graph.value_info[:]  # it transposes a Gemm's weights, but not their declared shape
    kinds, path = ["MatMul"] if is_transformer else PRODUCTS, folder / "dynamic.onnx"
    quantize_dynamic(model, path, kinds, per_channel=True)
    return path


def _static(network: Network, folder: Path, **options: object) -> Path:
    return quantize_onnx(network.path, network.calibration, folder, **options)


NNCF: dict[str, Setting] = {
    "default": _nncf,
    "mixed": partial(_nncf, preset=nncf.QuantizationPreset.MIXED),
    "transformer": partial(_nncf, model_type=nncf.ModelType.TRANSFORMER),
}
ONNX_RUNTIME: dict[str, Setting] = {
    "dynamic": _dynamic,
    "min-max": _static,
    "percentile": partial(_static, method="Percentile"),
    "min-max, products": partial(_static, **ONLY_PRODUCTS),
    "percentile, products": partial(_static, method="Percentile", **ONLY_PRODUCTS),
}
