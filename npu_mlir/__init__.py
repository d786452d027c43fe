"""npu-mlir."""
