"""Sample data for calibration and evaluation, streamed from memory, files or image folders."""

from npu_mlir.data.images import ImageFolder
from npu_mlir.data.progress_bar import progress
from npu_mlir.data.samples import Replay, Samples, open_samples

__all__ = ["ImageFolder", "Replay", "Samples", "open_samples", "progress"]
