"""Emitted C as firmware: built for its core, and run under QEMU."""

from npu_mlir.firmware.emulation import Measurement, run

__all__ = ["Measurement", "run"]
