"""Arithmetic on plain numpy arrays. Nothing here knows the IR."""
