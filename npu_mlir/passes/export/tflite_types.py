"""The types of data that both TFLite Micro and LiteRT take, for each operator."""

from typing import Any

import numpy as np

from npu_mlir.ir.types import BOOL, F32, I8, I16, I32, U8

# Other operators take only int8.
_TYPES = {
    **dict.fromkeys(("BROADCAST_TO", "RESHAPE"), (BOOL, U8, I8, I16, I32, F32)),
    **dict.fromkeys(("CAST", "CONCATENATION", "SLICE", "STRIDED_SLICE"), (BOOL, I8, I16, I32)),
    **dict.fromkeys(("MAXIMUM", "MINIMUM", "PAD", "PADV2"), (I8, I16, I32)),
    **dict.fromkeys(("SELECT_V2", "TRANSPOSE"), (I8, I16)),
    **dict.fromkeys(("ADD", "MUL", "SUB"), (I8, I32)),
    **dict.fromkeys(("DIV", "GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL"), (I32,)),
    **dict.fromkeys(("EQUAL", "NOT_EQUAL"), (BOOL, I32)),
    **dict.fromkeys(("LOGICAL_AND", "LOGICAL_NOT", "LOGICAL_OR"), (BOOL,)),
    "DEQUANTIZE": (U8, I8),
    "QUANTIZE": (U8, I8, I16, I32, F32),
}


def takes(kind: str, dtype: np.dtype[Any]) -> bool:
    return dtype in _TYPES.get(kind, (I8,))
