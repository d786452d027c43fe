"""Emitted C as firmware: packaged as a library, or built for its core and run under QEMU."""

from npu_mlir.firmware.emulation import Measurement, run
from npu_mlir.firmware.packaging import package, update_weights

__all__ = ["Measurement", "package", "run", "update_weights"]
