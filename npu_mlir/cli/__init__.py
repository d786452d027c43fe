"""The npu-opt, npu-translate and npuc commands."""
