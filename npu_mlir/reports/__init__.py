"""Reports on a compiled model."""
