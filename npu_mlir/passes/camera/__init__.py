"""Inputs that are a camera's bytes: AIPP, the pyramid and the resizer."""
