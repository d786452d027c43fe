"""Turns placed npu IR into the runtime's commands."""
