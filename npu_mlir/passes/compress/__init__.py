"""Passes that make a model smaller: float16, compressed weights and 2:4 sparsity."""
