"""Layers that `model.quantize` has changed, traced as float layers with rounded weights."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from npu_mlir.diagnostics import CompileError
from npu_mlir.frontends.stored_weights import IN_BLOCKS, UNROUNDED
from npu_mlir.numerics.quantization import Array

_WAY_OUT = (
    "use model.quantize('int8'), or save the float model and compile it with calibration data"
)


def unround_activations(tensorflow: Any, model: Any) -> list[str]:
    """Keras rounds a layer's input as it runs, and here only its weights are. Gives the notes."""
    notes = []
    for layer in model._flatten_layers():
        mode, kind = getattr(layer, "quantization_mode", None), type(layer).__name__
        if mode is None or (mode, kind) == ("int8", "Embedding"):
            continue
        if getattr(layer, "inputs_quantizer", None):
            layer.inputs_quantizer = None
            notes.append(UNROUNDED)
        if mode in ("int8", "int4") and kind in ("Dense", "EinsumDense", "Embedding"):
            weights = layer._quantized_weight()
            real = np.asarray(weights.dequantize("float32"))
            scales = None if kind == "Embedding" else _scales(np.asarray(weights.unpack()), real)
            notes += [IN_BLOCKS] if scales is None else []
            layer.quantized_call = _float_call(tensorflow, layer, real, scales)
        elif mode == "int8":
            notes.append(f"the weights that '{layer.name}' multiplies by are held as float32")
        else:
            problem = f"a {kind} layer in {mode} is not supported; {_WAY_OUT}"
            raise CompileError(problem, layer=layer.name)
    return list(dict.fromkeys(notes))


def _scales(steps: Array, real: Array) -> Array | None:
    """One for each channel, if the weights have such. The last few axes give the channel."""
    for axis in reversed(range(1, real.ndim)):
        counted, weights = (x.reshape(-1, math.prod(real.shape[axis:])) for x in (steps, real))
        peaks = np.abs(counted.astype(np.float32)).max(0)
        scales = np.where(peaks > 0, np.abs(weights).max(0), 1) / np.maximum(peaks, 1)
        if np.all(scales > 0) and np.allclose(counted * scales, weights, 1e-5, 0):
            return np.asarray(scales)
    return None


def _float_call(
    tensorflow: Any, layer: Any, real: Array, scales: Array | None
) -> Callable[..., Any]:
    stored = tensorflow.Variable(real if scales is None else real.reshape(-1, len(scales)))

    def call(inputs: Any, **_: Any) -> Any:
        weights = stored
        if scales is not None:  # the importer reads the integers back out of this
            rounding = tensorflow.quantization.fake_quant_with_min_max_vars_per_channel
            weights = tensorflow.reshape(rounding(stored, -128 * scales, 127 * scales), real.shape)
        if not hasattr(layer, "activation"):
            return tensorflow.gather(weights, tensorflow.cast(inputs, "int32"))
        equation = getattr(layer, "equation", "...a,ab->...b")
        result = tensorflow.einsum(equation, tensorflow.cast(inputs, "float32"), weights)
        result = result if layer.bias is None else result + tensorflow.cast(layer.bias, "float32")
        result = tensorflow.cast(result, layer.compute_dtype)
        return result if layer.activation is None else layer.activation(result)

    return call
