"""Passes that lower the RAM that a model needs, without changing a byte of its results."""
