"""Ops that one kernel computes on whole tensors. The tf and npu dialects each have them."""

from npu_mlir.dialects.routines.detection import NonMaxSuppression, RoiAlign
from npu_mlir.dialects.routines.indices import Scatter, ScatterReduce, TopK
from npu_mlir.dialects.routines.routine import Routine
from npu_mlir.dialects.routines.spectra import FixedFft, Hadamard, Mfcc, Rfft

__all__ = [
    "FixedFft",
    "Hadamard",
    "Mfcc",
    "NonMaxSuppression",
    "Rfft",
    "RoiAlign",
    "Routine",
    "Scatter",
    "ScatterReduce",
    "TopK",
]
