"""The npu dialect: a small set of fused ops, each of which is one kernel of the runtime.

An op is float or integer by its types. Integer ops state their multipliers and shifts.
"""

from npu_mlir.dialects.npu.attention import Attention
from npu_mlir.dialects.npu.camera import Aipp, AippConv, ReadsCamera
from npu_mlir.dialects.npu.compute import Compute
from npu_mlir.dialects.npu.elementwise import Binary, Convert, Lookup, Select, Sigmoid, Unary
from npu_mlir.dialects.npu.packed import CompressedConv, CompressedDepthwise, Int4Conv, SparseConv
from npu_mlir.dialects.npu.products import Conv, Depthwise, Matmul
from npu_mlir.dialects.npu.reductions import AlongAxes, Normalize, Pool, Reduce, Resize, Softmax
from npu_mlir.dialects.npu.routines import (
    FixedFft,
    Hadamard,
    Mfcc,
    NonMaxSuppression,
    Rfft,
    RoiAlign,
    Routine,
    Scatter,
    ScatterReduce,
    TopK,
)
from npu_mlir.dialects.npu.structure import (
    Bitcast,
    Broadcast,
    Builder,
    Concat,
    Constant,
    Copy,
    For,
    Gather,
    Pad,
    Reshape,
    Slice,
    Stream,
    Transpose,
    View,
    Yield,
)
from npu_mlir.dialects.npu.tokens import TokenConv, TokenInt4Conv, TokenSparseConv, Tokenwise
from npu_mlir.dialects.rules import dialect_of

__all__ = [
    "DIALECT",
    "Aipp",
    "AippConv",
    "AlongAxes",
    "Attention",
    "Binary",
    "Bitcast",
    "Broadcast",
    "Builder",
    "CompressedConv",
    "CompressedDepthwise",
    "Compute",
    "Concat",
    "Constant",
    "Conv",
    "Convert",
    "Copy",
    "Depthwise",
    "FixedFft",
    "For",
    "Gather",
    "Hadamard",
    "Int4Conv",
    "Lookup",
    "Matmul",
    "Mfcc",
    "NonMaxSuppression",
    "Normalize",
    "Pad",
    "Pool",
    "ReadsCamera",
    "Reduce",
    "Reshape",
    "Resize",
    "Rfft",
    "RoiAlign",
    "Routine",
    "Scatter",
    "ScatterReduce",
    "Select",
    "Sigmoid",
    "Slice",
    "Softmax",
    "SparseConv",
    "Stream",
    "TokenConv",
    "TokenInt4Conv",
    "TokenSparseConv",
    "Tokenwise",
    "TopK",
    "Transpose",
    "Unary",
    "View",
    "Yield",
]

DIALECT = dialect_of(__name__)
