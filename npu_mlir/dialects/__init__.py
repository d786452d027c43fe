"""The tf, quant and npu dialects."""
