"""From placed npu ops to the cmd dialect, and the passes on that."""
