"""Every operator that the frontend converts."""

from collections.abc import Mapping

from npu_mlir.frontends.onnx.call import Operator
from npu_mlir.frontends.onnx.operators import (
    ascend,
    blocks,
    constants,
    control,
    convolution,
    detection,
    elementwise,
    fused,
    indexing,
    integers,
    matrices,
    normalization,
    quantized,
    recurrent,
    reductions,
    resize,
    sampling,
    sequences,
    shapes,
    spectra,
)

OPERATORS: Mapping[str, Operator] = {
    **ascend.TABLE,
    **blocks.TABLE,
    **constants.TABLE,
    **control.TABLE,
    **convolution.TABLE,
    **detection.TABLE,
    **elementwise.TABLE,
    **fused.TABLE,
    **indexing.TABLE,
    **integers.TABLE,
    **matrices.TABLE,
    **normalization.TABLE,
    **quantized.TABLE,
    **recurrent.TABLE,
    **reductions.TABLE,
    **resize.TABLE,
    **sampling.TABLE,
    **sequences.TABLE,
    **shapes.TABLE,
    **spectra.TABLE,
}


def way_around(kind: str) -> str:
    """What to do about an operator that is not listed."""
    if kind in ("com.microsoft.QAttention", "com.microsoft.QEmbedLayerNormalization"):
        return "quantize the model from before its layers were fused"
    if kind.startswith("com.microsoft.nchwc."):
        return "save the model from ONNX Runtime at a level below ORT_ENABLE_ALL"
    return "cut the graph before it with outputs, or after it with inputs"
