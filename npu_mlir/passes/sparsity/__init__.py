"""2:4 sparsity: which weights go, and how the rest are stored."""
