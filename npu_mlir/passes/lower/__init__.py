"""From tf ops to fused npu ops, in the number formats that they will run in."""
