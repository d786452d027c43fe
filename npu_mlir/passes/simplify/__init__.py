"""The rewrites that `canonicalize` is made of, and which other passes borrow."""
