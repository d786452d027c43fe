"""Instruction selection: from whole calls to steps."""
