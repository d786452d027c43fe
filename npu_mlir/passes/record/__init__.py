"""Quantization by the scales of an AMCT record file."""
